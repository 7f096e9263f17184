"""Tells what an answer claims about the target from what it recommends.

A recommendation may name a setting, a new index or an alias that no step shows. The tables and columns
that it acts on are still the target's, and need evidence.
"""

import re
from dataclasses import dataclass

_SQL = re.compile(
    r"(?:```\w*\s+|(?<![\w`)])`)"
    r"((?i:select|with|insert|update|delete|create|alter|drop|set|explain|vacuum|analyze|reindex)\s[^`]{1,2000})`+"
)
_VERBS = (
    "add|alter|analy[sz]e|avoid|batch|build|cancel|change|check|compare|confirm|consider|create|decrease"
    "|disable|drop|enable|fetch|increase|inspect|install|keep|look|lower|make|move|paginate|pin|prefer|raise"
    "|rebuild|reduce|reindex|remove|replace|rerun|retry|rewrite|run|set|split|switch|try|tune|upgrade|use"
    "|vacuum|verify"
)
# As in "Batch job takes 9 s" or "Increase of 40%".
_NOT_A_NOUN = (
    r"(?! (?:of|in|time)\b)"
    r"(?!(?: \S+){0,2} (?:is|was|are|were|has|had|takes|took|averages|reads|scans|runs|ran|fails|failed)\b)"
)
_BEGINS = re.compile(
    rf"(?i)(?:^[\s*#>\d.)-]*|[;:,\u2014]\s*|\b(?:so|then)\s+)(?:(?:or|and|then|also|please|first)\s+)*"
    rf"(?:(?:{_VERBS})\b|(?:query|index)(?= `)){_NOT_A_NOUN}"
    r"|\b(?:recommend\w*|suggest(?:ed|ion)?(?! that)|(?:you|we) (?:should|could|can|may)|(?:fix|remedy) is)\b"
    r"|\b(?:to (?:fix|confirm|settle|verify)|fix:|next steps?:)"
    r"|\b(?:raising|increasing|lowering|setting|adding|creating|rewriting|checking)\b(?=.*\b(?:would|should|will|may)\b)"
)
# A reason given for a recommendation is a claim again.
_REASON = re.compile(r"(?i)\b(?:because|since|currently|as (?:it|the)|which (?:is|has|takes|reads))\b")
_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<!^\d\.)(?<=[.!?])\s+|\n", re.MULTILINE)
_ACTED_ON = re.compile(
    r"(?i)\b(?:vacuum|analy[sz]e|reindex|index on|table|column|^\W*index)\s+`([\w.]+)(?:\(([\w, ]+)\))?`"
    r"|\b(?:to|on) (?:column|table) (\w+)(?=[,.;]|$)"
)
_MAINTAINED = re.compile(r"(?i)(?:vacuum|analyze|reindex)\b.*?([\w.]+)\"?\s*;?\s*")
_CATALOGUE = re.compile(r"(?i)pg_\w+|information_schema|crdb_internal")


@dataclass(frozen=True)
class Reading:
    # The prose that states facts, all of whose figures and names need evidence.
    claims: str
    # The target's tables and columns in the rest.
    objects: list[str]


def read_answer(summary: str, recommendation: str = "") -> Reading:
    objects = [
        name for text in (summary, recommendation) for sql in _SQL.findall(text) for name in _in_sql(sql)
    ]
    claims = []
    for text, is_advice in ((summary, False), (recommendation, True)):
        for sentence in _SENTENCE_END.split(_SQL.sub(" ", text)):
            begins = _BEGINS.search(sentence)
            start = 0 if is_advice else begins.start() if begins else len(sentence)
            reason = _REASON.search(sentence, start)
            end = reason.start() if reason else len(sentence)
            claims += [sentence[:start], sentence[end:]]
            for quoted, columns, plain in _ACTED_ON.findall(sentence[start:end]):
                objects += [quoted or plain, *re.findall(r"\w+", columns)]
    return Reading("\n".join(claims), [name for name in dict.fromkeys(objects) if not is_catalogue(name)])


def is_catalogue(name: str) -> bool:
    """The database's own tables and functions are the same on every target."""
    return _CATALOGUE.match(name) is not None


def _in_sql(text: str) -> list[str]:
    """The tables and columns that a statement takes to exist: not its aliases, nor what it creates."""
    import sqlglot
    from sqlglot import exp

    if maintained := _MAINTAINED.fullmatch(text):
        return [] if maintained[1].isupper() else [maintained[1]]
    text = re.sub(r"(?i)^explain\s+(?:\(.*?\)|analyze)?|\.\.\.|\u2026", " ", text)
    try:
        trees = [tree for tree in sqlglot.parse(text, read="postgres") if tree and not tree.find(exp.Set)]
    except (sqlglot.errors.SqlglotError, RecursionError):
        return re.findall(r"(?i)\b(?:from|join|update|into)\s+([\w.]+)", text)
    names: list[str] = []
    for tree in trees:
        tables = list(tree.find_all(exp.Table))
        if any(is_catalogue(table.db) or is_catalogue(table.name) for table in tables):
            continue
        own = {each.alias for each in tree.find_all(exp.Alias)}
        own |= {name.name for each in tree.find_all(exp.TableAlias) for name in each.find_all(exp.Identifier)}
        used = [each.name for each in (*tables, *tree.find_all(exp.Column))]
        names += [name for name in used if name not in own and name not in ("", "*")]
    return names
