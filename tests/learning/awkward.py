"""Inputs on which a parser or a pattern could be slow, recurse or crash."""

_UNITS = (
    "(",
    "$(",
    "a|",
    "a && ",
    "<<E\n",
    "'",
    '"',
    "{ ",
    "a ",
    "1",
    "a.",
    "/a",
    "git ",
    "not found ",
    "\n",
)
_MORE = ("if a; then ", "`", "a=", "\\", "[[ ", "${", "x, ", "FROM a JOIN ", "(SELECT ", "/*", "é\ud800")


def awkward_texts(length):
    return {ascii(unit): unit * (length // len(unit)) for unit in (*_UNITS, *_MORE)}


AWKWARD_TEXTS = awkward_texts(15_000)


def nested(depth):
    value = "core"
    for _ in range(depth):
        value = {"inner": [value]}
    return value
