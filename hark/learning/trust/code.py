"""What code on a command line does: `python -c`, `node -e`, and the programs of awk and sed."""

import ast
import re
import sys
import warnings
from collections.abc import Iterator

from hark.learning.calls.arguments import vocabulary
from hark.learning.trust.effects import Act, Effect, Hold
from hark.learning.trust.names import risks_in
from hark.learning.trust.places import addressed_hosts, is_secret_path
from hark.learning.trust.queries import SQL_OPENING, query_effects

_PLAIN_MODULES = vocabulary(
    "json sys csv re math statistics decimal fractions datetime time calendar zoneinfo collections itertools "
    "functools string textwrap pprint sqlite3 urllib hashlib uuid tomllib glob pathlib os io gzip typing "
    "dataclasses enum random platform ast xml html difflib unittest traceback sysconfig"
)
_PLAIN_OS = vocabulary("path environ getenv getcwd listdir walk sep stat")
_OPAQUE = vocabulary(
    "eval exec compile getattr setattr globals locals vars breakpoint modules system popen unlink rmtree "
    "rename write_text write_bytes urlretrieve symlink_to load_extension to_csv to_sql run_path call Popen"
)
_NODE_CALLS = vocabulary(
    "log error parse stringify keys values entries map filter forEach join split slice includes find some "
    "every sort reduce toString trim readFileSync existsSync readdirSync resolve require if for function on "
    "test"
)


def python_effects(code: str) -> Iterator[Effect]:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        yield Effect(Hold.UNREADABLE, code)
        return
    yield Effect(Act.READS, "python")
    for node in nodes:
        if _is_opaque(node):
            yield Effect(Hold.UNKNOWN_EFFECT, code)
        elif isinstance(node, ast.Call):
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            yield from risks_in(name)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from _text_effects(node.value)


def _is_opaque(node: ast.AST) -> bool:
    match node:
        case ast.Import(names=names):
            return any(_is_powerful(each.name) or (each.name == "os" and each.asname) for each in names)
        case ast.ImportFrom(module=module, names=names):
            taken = {each.name for each in names}
            return (
                _is_powerful(module or "")
                or bool(taken & _OPAQUE)
                or (module == "os" and not taken <= _PLAIN_OS)
            )
        case ast.Attribute(value=ast.Name(id="os"), attr=name):
            return name not in _PLAIN_OS
        case ast.Attribute(value=ast.Name(id="re"), attr="compile"):
            return False
        case ast.Attribute(attr=name) | ast.Name(id=name):
            is_hidden = name.startswith("__") and name not in (
                "__version__",
                "__file__",
                "__name__",
                "__doc__",
            )
            return is_hidden or (name in _OPAQUE and (name != "call" or isinstance(node, ast.Attribute)))
        case ast.Call(func=ast.Attribute(attr="replace"), args=[_]):
            # With one argument it is a path's, which overwrites.
            return True
        case ast.Call(func=ast.Name(id="open") | ast.Attribute(attr="open"), args=given, keywords=named):
            is_method = isinstance(node.func, ast.Attribute) and len(given) == 1
            modes = [*given[not is_method : 2], *(each.value for each in named if each.arg == "mode")]
            return any(getattr(mode, "value", None) not in ("r", "rb", "rt") for mode in modes)
    return False


def _is_powerful(module: str) -> bool:
    top = module.partition(".")[0]
    return top in sys.stdlib_module_names and top not in _PLAIN_MODULES


def _text_effects(text: str) -> Iterator[Effect]:
    if SQL_OPENING.match(text):
        yield from query_effects(text)
    elif "://" in text:
        # A host that is put together at run time could be any host.
        hosts = list(addressed_hosts(text)) or (["?"] if text.endswith("://") else [])
        yield from (Effect(Act.CONTACTS, host) for host in hosts)
    elif text == "DELETE":
        yield Effect(Hold.DESTROYS, text)
    if is_secret_path(text):
        yield Effect(Hold.READS_SECRETS, text)


def node_effects(code: str) -> Iterator[Effect]:
    called = set(re.findall(r"(?<![\w$])([\w$]+)\s{0,4}\(", code))
    is_computed = re.search(
        r"[\])]\s{0,4}[(`]|child_process|\beval\b|Function|=\s{0,4}[\w.()'\"]{0,60}Sync\b(?!\()", code
    )
    if called <= _NODE_CALLS and not is_computed and not is_secret_path(code):
        yield Effect(Act.READS, "node")
    else:
        yield Effect(Hold.UNKNOWN_EFFECT, code)


def filter_acts(program: str, code: str) -> bool:
    """Whether an awk or sed program runs a command or writes a file."""
    if program == "sed":
        return bool(re.search(r"(?:^|[;{}\d$]|[/|#][gip]{0,3})\s?(?:e(?:$|[ ;])|[wW] \S)", code))
    unquoted = re.sub(r'"[^"]*"', '""', code)
    return bool(re.search(r"\bsystem\b|\|\s*(?:getline|\"|&)|\bprintf?\b[^;{}]{0,200}[>|]", unquoted))
