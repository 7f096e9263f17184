"""Execution memory for AI agents.

The names in `__all__` are the public Python surface. They load on first use, because a hook process
imports this package before every tool call.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hark.domain.errors import HarkError, ToolError
    from hark.domain.investigations import Diagnosis, Finding, Investigation, Lead, Observation
    from hark.domain.workflows import Adapter

__version__ = "0.1.0"

__all__ = [
    "Adapter",
    "Diagnosis",
    "Finding",
    "HarkError",
    "Investigation",
    "Lead",
    "Observation",
    "ToolError",
]

_MODULES = {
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
