"""What of an agent's work stays on its machine.

Hooks and imported transcripts share these rules. A hook loads this module for every tool call: keep its
imports light.
"""

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    Withhold = Callable[[str], str]

# How an error begins when its call was cut short for a reason that says nothing about it.
CLAUDE_CODE_CANCELLED = ("Sibling tool call errored", "Cancelled: parallel tool call", "[Request interrupted")

# Argument names, lowercased and without underscores. The first hold a file's text in any tool; the second
# only in a tool that works on files.
_CONTENT_FIELDS = frozenset(
    {"oldstring", "newstring", "oldstr", "newstr", "oldtext", "newtext", "filetext", "inserttext"}
    | {"newsource", "newcontent", "oldcontent", "filecontent", "filecontents", "codeedit", "patch", "diff"}
)
_FILE_TOOL_FIELDS = frozenset(
    {"content", "contents", "text", "data", "replacement", "replace", "search", "instruction"}
)
_PATH_FIELDS = frozenset({"path", "filepath", "filename", "file", "targetfile", "notebookpath"})

_HEREDOC = r"""(?<!<)<<[-~]?[ \t]{0,8}(?:\\?["']([^"'\\]{1,64})\\?["']|\\?([A-Za-z_][\w.-]{0,63}))"""
_WRITTEN_STRING = (
    r"""(\b(?:echo|printf)(?: {1,4}(?:-\w{1,4}|["']%s(?:\\n)?["'])){0,3} {1,4})"""
    r"""(?!"\$\{?\w{1,40}\}?" )"""  # a variable's name is no file's text
    r"""((?:'[^']*+'|"(?:[^"\\]|\\.)*+")++)(?= {0,4}(?:>>?+ {0,4}+(?!&|/dev/)|\| {0,4}(?:sudo )?tee\b))"""
)
_PATCH_HEADER = r"\*\*\* (?:(?:Begin|End) Patch|(?:Add|Update|Delete) File: |Move to: )"
_ATTACHED_CONTEXT = r"(?ms)(?:^|(?<=>))[ \t]{0,8}<(ide_\w{1,40}|system-reminder)>.*?(?:</\1>|\Z)"


def without_file_contents(tool: str, arguments: "Mapping[str, Any]") -> "dict[str, Any]":
    """The arguments, with a placeholder for each text that is written to or matched in a file."""
    return _fields(arguments, _names_file_tool(tool), _placeholder)


def without_quoted_contents(tool: str, arguments: "Mapping[str, Any]", output: str) -> str:
    """A failure's output, less the file contents that it quotes from the call's own arguments."""
    contents: list[str] = []

    def collect(text: str) -> str:
        contents.append(text)
        return text

    _fields(arguments, _names_file_tool(tool), collect)
    for text in sorted(contents, key=len, reverse=True)[:100]:
        if len(text.strip()) >= 12:
            output = output.replace(text.strip(), _placeholder(text))
    return output


def claude_code_task(prompt: str) -> str:
    """A prompt without what Claude Code puts in: the editor's selection, or a background task's result."""
    if "<" in prompt:
        prompt = re.sub(_ATTACHED_CONTEXT, "", prompt)
    if prompt.lstrip().startswith("<task-notification>"):
        summary = prompt.partition("<result>")[0].partition("<summary>")[2].partition("</summary>")[0]
        return summary.strip() or "A background task has ended."
    return prompt.strip()


def _placeholder(text: str) -> str:
    """Tells two texts apart, so that two edits of one file are two calls, and is too short to reveal one."""
    from binascii import crc_hqx

    if not text or re.fullmatch(r"\[not sent: \d+ characters, \w{4}\]", text):
        return text
    return f"[not sent: {len(text)} characters, {crc_hqx(text.encode(errors='replace'), 0):04x}]"


def _names_file_tool(tool: str) -> bool:
    name = tool.lower()
    return name == "write" or any(word in name for word in ("edit", "patch", "write_file", "create_file"))


def _fields(fields: "Mapping[str, Any]", on_files: bool, withhold: "Withhold") -> "dict[str, Any]":
    plain = {name: str(name).lower().replace("_", "") for name in fields}
    on_files = on_files or not _PATH_FIELDS.isdisjoint(plain.values())
    hidden = _CONTENT_FIELDS | _FILE_TOOL_FIELDS if on_files else _CONTENT_FIELDS
    return {name: _value(value, plain[name] in hidden, on_files, withhold) for name, value in fields.items()}


def _value(value: "Any", is_content: bool, on_files: bool, withhold: "Withhold") -> "Any":
    if isinstance(value, dict):
        if is_content:
            return {name: _value(item, True, on_files, withhold) for name, item in value.items()}
        return _fields(value, on_files, withhold)
    if isinstance(value, (list, tuple)):
        return [_value(item, is_content, on_files, withhold) for item in value]
    if not isinstance(value, str):
        return value
    if "<<" in value and not is_content:
        value = _without_heredocs(value, withhold)
    if "*** Begin Patch" in value:
        return _without_patch(value, withhold)
    if is_content or value.startswith(("diff --git ", "--- a/")):
        return withhold(value)
    if "echo" in value or "printf" in value:
        return re.sub(
            _WRITTEN_STRING, lambda match: f"{match[1]}'{withhold(match[2][1:-1])}'", value, flags=re.DOTALL
        )
    return value


def _without_patch(text: str, withhold: "Withhold") -> str:
    """Keep the names of the files that a patch touches."""
    before, marker, patch = text.partition("*** Begin Patch")
    kept: list[str] = []
    body: list[str] = []
    for line in (marker + patch).split("\n"):
        if re.match(_PATCH_HEADER, line):
            kept += [withhold("\n".join(body)), line] if body else [line]
            body = []
        else:
            body.append(line)
    return before + "\n".join([*kept, withhold("\n".join(body))] if body else kept)


def _without_heredocs(command: str, withhold: "Withhold") -> str:
    lines = command.split("\n")
    # The shell wants the word alone on its line. Failing that, it may be indented, or be followed by the
    # quote or bracket that closes a `bash -c "..."` or `$(...)`.
    spellings = (lines, [line.strip().rstrip("\"')") for line in lines])
    last_seen = [{line: number for number, line in enumerate(spelling)} for spelling in spellings]
    kept = []
    number = 0
    while number < len(lines):
        opening = lines[number]
        kept.append(opening)
        number += 1
        for quoted, bare in re.findall(_HEREDOC, opening):
            word = quoted or bare
            if last_seen[0].get(word, -1) >= number:
                end = lines.index(word, number)
            elif last_seen[1].get(word, -1) >= number:
                end = spellings[1].index(word, number)
            elif quoted or word.isupper():
                end = len(lines)
            else:
                continue  # a shift, such as 1 << bits
            if end > number:
                kept.append(withhold("\n".join(lines[number:end])))
            kept += lines[end : end + 1]
            number = end + 1
    return "\n".join(kept)
