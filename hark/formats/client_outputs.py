"""How coding clients word a call's outcome. Hooks and importers read it alike, and hooks load this."""

import re

# How Claude Code's error begins for a call that a person or a permission rule refused.
CLAUDE_CODE_REFUSED = ("Claude requested permissions", "Permission to use", "The user doesn't want")
# How OpenCode's error begins for a call that a person refused or stopped.
OPENCODE_NEVER_RAN = (
    "The user rejected",
    "The user has specified a rule",
    "The user dismissed",
    "Tool execution aborted",
)

# Older versions of Gemini CLI repeat the command first, and end with every field, "(none)" where it is empty.
_GEMINI_OPENING = r"(?s)(?:Command: .*?\nDirectory: [^\n]*\n)?Output: "
_GEMINI_TRAILER = ("Exit Code", "Signal", "Background PIDs", "Process Group PGID")


def without_hook_context(text: str) -> str:
    """Gemini CLI keeps what a hook added within the prompt or the output."""
    return re.sub(r"(?s)<hook_context>.*?(?:</hook_context>|\Z)", "", text).strip()


def gemini_text(text: str) -> str:
    return text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")


def gemini_command_outcome(text: str) -> tuple[str, int | None]:
    """A command's output, and its exit code unless it was cancelled, killed or sent to the background."""
    if not (opening := re.match(_GEMINI_OPENING, text)):
        return "", None
    output, trailer = text[opening.end() :], {}
    for name in reversed(_GEMINI_TRAILER):
        before, found, value = output.rpartition(f"\n{name}: ")
        if found and "\n" not in value:
            output, trailer[name] = before, value
    output, code = output.removesuffix("\nError: (none)"), trailer.get("Exit Code", "0")
    has_ended = trailer.get("Signal", "(none)") in ("(none)", "0") and code.isdecimal() and len(code) < 10
    return "" if output == "(empty)" else output, int(code) if has_ended else None
