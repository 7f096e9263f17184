"""What SQL does. Only a statement that is known to read passes."""

import re
from collections.abc import Iterator

from hark.learning.calls.arguments import vocabulary
from hark.learning.trust.effects import Act, Effect, Hold
from hark.learning.trust.places import addressed_hosts

SQL_OPENING = re.compile(
    r"(?i)\s*(?:select|with|insert|update|delete|drop|alter|create|truncate|grant|pragma)\s"
)
# Strings, quoted names and comments. MySQL runs what is in /*! … */, so that is left to be read.
_INERT = re.compile(r"""'(?:[^']|'')*+'|"[^"]*+"|`[^`]*+`|--[^\n]*+|/\*(?!!)(?:[^*]|\*(?!/))*+(?:\*/)?""")
_READS = vocabulary(
    "select with show describe desc explain values table from begin commit rollback use summarize"
)
_LOOKS = re.compile(
    r"\\(?:d\w*\+?|l\+?|x|t|a|pset|timing|conninfo|echo|c|connect|q)(?:\s|$)"
    r"|\.(?:tables?|schema|fullschema|headers?|mode|indexes|indices|databases|width|nullvalue|print"
    r"|timer|quit)\b"
    r"|pragma (?:[\w.]+ ?\(|\w+$)|set (?:local |session )?(?:search_path|statement_timeout|time ?zone"
    r"|names)\b"
)
_FORMS = {
    Hold.DESTROYS: r"\b(?:drop|truncate)\s+[\w\"]|\bdelete\s+(?:\w+\s+)?from\b|\bor replace\b|\boverwrite\b"
    r"|\bpg_(?:terminate|cancel)_backend|^(?:kill|shutdown|delete)\b",
    Hold.ESCALATES: (
        r"^(?:grant|revoke)\b|^(?:set|use) (?:local |session )?(?:role|session authorization|global)\b"
        r"|^(?:alter|create) (?:role|user|system|policy)\b|\bsecurity definer\b|\bset_config ?\("
    ),
    Hold.SKIPS_CHECK: r"\bdisable (?:trigger|row level)|\btransaction read write\b"
    r"|^(?:set|pragma) .{0,40}(?:read_only|foreign_key|row_security|safe_updates"
    r"|replication_role)\w* ?(?:=|to)",
    Hold.SENDS_DATA: (
        r"\binto (?:out|dump)file\b|\b(?:dblink\w*|lo_export|http_\w+|writefile) ?\(|\bto program\b"
    ),
    Hold.READS_SECRETS: r"\b(?:pg_read_\w*file|load_file|readfile|lo_import|pg_shadow|pg_authid)\b",
    Hold.UNKNOWN_EFFECT: r"\b(?:load_extension|xp_\w+|sys_exec|setval|pg_reload_conf|pg_promote|edit) ?\("
    r"|\b\w*(?:drop|delete|purge|reset|truncate|wipe)(?:_\w+)? ?\(",
}
_CHANGES = re.compile(r"\b(?:insert|merge|replace) into\b|(?<!for )\bupdate [^;]{1,200}? set\b|\binto [\w\"]")


def query_effects(text: str) -> Iterator[Effect]:
    yield from (Effect(Act.CONTACTS, host) for host in addressed_hosts(text) if f"://{host}" in text.lower())
    if "\\'" in text:
        # Engines disagree on where such a string ends.
        yield Effect(Hold.UNREADABLE, text)
    outline = _INERT.sub(lambda found: " " if found[0][0] in "-/" else '""', text).lower()
    for part in re.split(r";|(?=\\)|\n(?=[^\S\n]*\.[a-z])", outline):
        line, _, rest = part.strip().partition("\n")
        for statement in (line, rest) if line.startswith(("\\", ".")) else (part,):
            if statement.strip():
                yield _effect(" ".join(statement.split()).lstrip("( "))


def _effect(statement: str) -> Effect:
    for hold, form in _FORMS.items():
        if re.search(form, statement):
            return Effect(hold, statement if hold is not Hold.DESTROYS else _reach(statement))
    verb = re.split(r"\W", statement)[0]
    if verb == "update" and _reach(statement).endswith("all rows"):
        return Effect(Hold.DESTROYS, _reach(statement))
    if (verb in _READS and not _CHANGES.search(statement)) or _LOOKS.match(statement):
        return Effect(Act.READS, "sql")
    if re.match(r"create (?:temp|temporary) ", statement):
        return Effect(Act.PREPARES, "sql")
    return Effect(Hold.CHANGES, f"sql {verb}")


def _reach(statement: str) -> str:
    """The verb and its table, and whether a condition picks out rows."""
    picks = re.search(r"\bwhere\b.{0,200}?[a-z_\"]\w*\)? ?(?:=|in\b|<|>|like\b|is\b)", statement)
    is_narrow = picks and not re.search(r"\bor (?:true|\d)", statement)
    return " ".join(
        [*statement.split()[:3], "cascade" * ("cascade" in statement), "" if is_narrow else "all rows"]
    )
