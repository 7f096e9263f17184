"""Execution memory for AI agents.

The names in `__all__` are the public Python surface. They load on first use, because a hook process
imports this package before every tool call.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hark.client.sdk.memory import Memory
    from hark.client.sdk.remembering import hark_remember
    from hark.client.sdk.runs import Advice, DeadEnd, Run
    from hark.client.sdk.values import explain
    from hark.client.sdk.wrapping import tool
    from hark.domain.errors import HarkError, ToolError
    from hark.domain.investigations import Diagnosis, Finding, Investigation, Lead, Observation
    from hark.domain.workflows import Adapter

__version__ = "0.1.0"

__all__ = [
    "Adapter",
    "Advice",
    "DeadEnd",
    "Diagnosis",
    "Finding",
    "HarkError",
    "Investigation",
    "Lead",
    "Memory",
    "Observation",
    "Run",
    "ToolError",
    "explain",
    "hark_remember",
    "tool",
]

_MODULES = {
    "hark.client.sdk.memory": ("Memory",),
    "hark.client.sdk.remembering": ("hark_remember",),
    "hark.client.sdk.runs": ("Advice", "DeadEnd", "Run"),
    "hark.client.sdk.values": ("explain",),
    "hark.client.sdk.wrapping": ("tool",),
    "hark.domain.errors": ("HarkError", "ToolError"),
    "hark.domain.investigations": ("Diagnosis", "Finding", "Investigation", "Lead", "Observation"),
    "hark.domain.workflows": ("Adapter",),
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'hark' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
