"""Reads how an output ends, for a program whose errors have no known form and whose exit status was lost.

It may have failed if its last lines complain, and nothing after that says that all is well. A line that is
found here is found again when it stands alone. Hooks load this: keep its imports light.
"""

import re

_LAST_LINES = 12
_LONGEST_LINE = 400
_CROSSES = "\u00d7\u2716\u2717\u2718\u274c\u2a2f"
_TICKS = "\u2713\u2714\u2705"
# No line can be a complaint without one of these, and most output has none.
_HINTS = (
    *("no", "n't", "un", "err", "fail", "fatal", "invalid", "illegal", "missing", "incompat", "required"),
    *("empty", "expired", "already", "must", "denied", "refused", "rejected", "timed out", "giving up"),
    *("please", "crashed", "usage", "conflict", "abort", "exception", "e: ", "x ", "** (", *_CROSSES),
)
# Times, process ids, log channels, frames and arrows.
_DECORATION = (
    r"(?:[\s\u2500-\u25b6\u203a»→*=!]+|> |\[(?!(?i:err|fatal|warn|info|debug|notice|[{\"]))[^\]]{1,40}\]"
    r"|(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d[\d.,:+Z-]*)*+"
)
# Says what is wrong.
_REASON = (
    r"(?i)\b(?:not (?:yet )?(?:be )?(?:found|installed|supported|allowed|permitted|set|specified|defined"
    r"|configured|available|recognized|running|logged in|valid)|(?:is|are) not an? |no such "
    r"|no (?:\S+ ){1,4}(?:found|named|matche[sd]|matching)"
    r"|(?:does|do)(?: not|n't) (?:exist|match|contain|support|have)"
    r"|can(?:not|'t) \w|could(?: not|n't) \w|unable to |fail(?:ed|s) (?:to|because|with)\b|failed: (?!\d)\w"
    r"|(?:invalid|unknown|unrecognized|unsupported|illegal|missing|unexpected|undefined|incompatible) \S"
    r"|(?:is|are|was|has) (?:missing|invalid|required|empty|incompatible|expired|already (?:running|in use))"
    r"|(?:must|may not) (?:be|have|match|run|use|specify|provide)|denied|refused|rejected|timed out"
    r"|required\.?$|expired\b|giving up|crashed|please (?:specify|provide|set|install))"
)
# Says only that something is.
_ALARM = (
    rf"[{_CROSSES}]|x [A-Z]|E: |\([A-Z][\w.]*\) |(?i:(?:errors?|fatal|failed|failure|usage)\b)"
    r"|.*(?:\b(?:ERROR|FATAL|FAIL(?:ED)?|CONFLICT)\b|(?i:\[(?:error|fatal)\]|\berror[:!]"
    r"|(?:level|lvl)\W{1,3}(?:err|fatal)|\baborted\b|\bfailed\]?\.?$)|\b[A-Z]\w+ ?(?:Error|Exception)\b)"
)
_HARMLESS = (
    r"(?i)warn|deprecat|\b(?:note|hint|info|notice|debug|tip)\b|skipp|\busing (?!a\b)|fall(?:ing)? ?back"
    r"|default|retry|attempt|ignor|optional|continu|creating|\bwill\b|\bif\b|expected to|[:=] *0$"
    r"|\b(?:0|no|without) (?:\S+ )?(?:err|fail|issue|problem|vulnerab|change)"
    rf"|(?:errors?|fail\w*)\W{{1,3}}(?:0|none|null)\b|[{_TICKS}⚠]"
)
# A table's row, a record, a match or a line of code.
_DATA = (
    r""".*\S(?:\s{2,}|\t| ?\| ?)\S.*\S(?:\s{2,}|\t| ?\| ?)\S|[|"'#/+@-]|[\w./-]*:\d+:\s{2}|\d+[:\t-]"""
    r"""|.*[;{,]$|\[?\{(?!"level")|.{399}"""
)
_ALL_IS_WELL = (
    rf"(?i)[{_TICKS}]|.*\b(?:succe(?:ss|ed)\w*|pass(?:ed|ing)?|done|completed?|finished|built|compiled \d|ok"
    r"|created|wrote|written|saved|installed|updated|added|applied|started|ready|listening|up.to.date"
    r"|deployed|uploaded|generated|exported|imported|synced|fixed|committed|failed=0|0 fail\w*)\b"
)
_NOT_QUITE = (
    r"(?i)\bnot\b|n't\b|\b[1-9]\d* (?:\w+ )?(?:err|fail)|(?:error|failed)=[1-9]|\b0 \S+ \w+ succ"
    r"|(?:log|transcript) written"
)


def last_complaint(output: str) -> str | None:
    """Of the complaints since the last sign that all is well, the first that gives a reason."""
    lines = (line.strip()[:_LONGEST_LINE] for line in output[-_LAST_LINES * _LONGEST_LINE :].split("\n"))
    last = list(filter(None, lines))[-_LAST_LINES:]
    if not any(map("\n".join(last).lower().__contains__, _HINTS)):
        return None
    reasons: list[str] = []
    alarms: list[str] = []
    for line in reversed(last):
        said = re.sub(_DECORATION, "", line, count=1)
        has_reason, is_alarm = re.search(_REASON, said), re.match(_ALARM, said)
        if (has_reason or is_alarm) and not re.search(_HARMLESS, said) and not re.match(_DATA, said):
            (reasons if has_reason else alarms).append(line)
        elif re.match(_ALL_IS_WELL, said) and not re.search(_NOT_QUITE, said):
            break
    return next(reversed(reasons or alarms), None)
