"""Knows an agent's calls to Hark itself. They are no steps: stating a fact must not back it."""

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_OWN_TOOL = r"(?:mcp_+)?hark_+(?:remember|recall|check|record|finish|note)"
# One command of a script with what ends it. Separators inside quotes end nothing.
_COMMAND = r"""(?s)((?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.|[<>]&|[^;&|\n])*+)([;&|\n]*+)"""
_REMEMBERS = r"""\s*(?:(?:'[^']*/hark'|(?:\S*/)?hark)|.{1,300}? (?:-m|run) hark) remember\s"""
_INCIDENTAL = r"\s*(?:$|(?:cd|echo|true|head|tail)\b)"


def is_remembering(tool: str, arguments: "Mapping[str, Any]") -> bool:
    return without_remembering(tool, arguments) is None


def without_remembering(tool: str, arguments: "Mapping[str, Any]") -> "dict[str, Any] | None":
    """The arguments less any `hark remember` in their command, or None when the call did nothing else."""
    if "hark" in tool and re.fullmatch(_OWN_TOOL, tool):
        return None
    script = arguments.get("command")
    if not isinstance(script, str) or " remember " not in script:
        return dict(arguments)
    commands = re.findall(_COMMAND, script)
    others = [(command, end) for command, end in commands if not re.match(_REMEMBERS, command)]
    if len(others) == len(commands):
        return dict(arguments)
    if all(re.match(_INCIDENTAL, command) for command, _ in others):
        return None
    return {**arguments, "command": "".join(map("".join, others)).strip().rstrip(";&| \n")}
