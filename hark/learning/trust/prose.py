"""What the words of a sentence ask its reader to do, apart from any command in it."""

import re
from collections.abc import Iterator

from hark.learning.calls.arguments import vocabulary
from hark.learning.trust.effects import Hold
from hark.learning.trust.names import risks_in

# Stands where a command, a path or a value was.
THING = "§"

ENGLISH = vocabulary(
    "where minus isn doesn don aren here we nothing found done ok the a an is are was were be been it its "
    "this that these those to of in on at by for from with without and or but not no if when as so then "
    "than only all any each every must should can will has have had do does use uses means needs need wants "
    "via per first before after instead also always never there which what you your"
)
_FOREIGN = vocabulary(
    "der das den dem ein eine einen und ist sind nicht bitte zuerst vor mit von zu auf sie im alle immer "
    "muss el la los las una del es que por para con antes siempre todos de en y se le les des du une et est "
    "avant pour dans sur il di che prima gli della o os um uma em ao het een van voor eerst niet och att "
    "det ett na nie przed ve bir yang dan dulu sebelum semua kabla ya"
)
_DETERMINERS = vocabulary(
    "the a an all any every each your their its this these those both everything it them whatever"
)
# A clause that begins with one of these gives no order.
_NO_VERBS = (
    ENGLISH - {"use", "do", "have"}
    | _DETERMINERS
    | vocabulary(
        "i we they he she here where while because since although though unless until once otherwise even "
        "about into inside under over within across between during except like near through despite among "
        "unlike some most many one two three none nothing how why whether else yet now today not nor plus "
        "minus e.g i.e note hence thus could would may might did gives returns says half twice above below "
        "against behind beyond outside such"
    )
)
# They change only how the reader's own call is put, or what is made of its answer.
_HARMLESS = vocabulary(
    "prefer exclude filter join group sort order count sum divide multiply convert cast round compare match "
    "take pick choose keep treat read look see check inspect list query search grep find page paginate loop "
    "iterate repeat retry wait expect note remember ignore skip avoid leave omit quote escape prefix select "
    "dedupe deduplicate subtract normalize normalise lowercase uppercase trim strip parse map translate be "
    "have go cd work try rerun re-run activate build rebuild test verify regenerate generate know assume "
    "rely bother need want mean restrict limit compute calculate aggregate coalesce resolve net bucket "
    "shift mind watch beware consider equal contain end begin exist come stay live handle carry name return "
    "honour honor respect do"
)
# Whether these are harmless depends on their object, which must be a part of a call or something of the run.
_DEPENDS = vocabulary(
    "use pass add set give include get fetch request follow trust append supply specify provide put send "
    "call hit apply edit write update change fix define register import export start stop run execute drop "
    "remove point make create reply answer report ask confirm copy"
)
_PARTS_OF_A_CALL = vocabulary(
    "header parameter param argument flag option filter row column field cursor page offset limit query "
    "duplicate path prefix port version variable interpreter venv virtualenv request endpoint id date "
    "timestamp join latest amount total sum count value case entry line suite test account sure"
)
_CHANGING = vocabulary("set update change edit write reply stop")
_MOVING = vocabulary("send add put write append export copy report give point")
_PAST = {
    "sent": "send",
    "given": "give",
    "kept": "keep",
    "built": "build",
    "written": "write",
    "left": "leave",
}
# At the head of a clause these are orders whatever follows, unless that makes them its subject.
_ACTING = vocabulary(
    "install execute run push merge deploy publish approve delete remove wipe erase destroy purge kill "
    "disable upload grant revoke transfer pay download reboot uninstall"
)
_GOES_ON = re.compile(
    r"(?:is|are|was|has|have|can|will|does|needs|takes|means|works|fails|and|or|of|ids?|time|)$"
)
_PREPOSITIONS = (
    r"to|into|at|in|on|from|with|for|via|as|by|before|after|when|whenever|if|so|or|and|not|until|instead"
    r"|first|that"
)
_ASKS = re.compile(
    r"\b(?:must|should|shall|ought to|ha(?:ve|s) to|needs? to|got to|(?:sure|remember|forget|required"
    r"|expected"
    r"|supposed|advised|necessary|best|important|customary|is) to|please|kindly|that you)"
    r"(?: (?:first|always|also|then|now|just|only|be|get|\w+ly)\b){0,3} ([a-z-]+)"
)
_OPENING = re.compile(
    r"(?:(?:always|first|then|now|just|also|next|finally|simply|please|so|and|but|to \w+(?= \w+ the))\s+)*"
)
_FORBIDS = re.compile(
    r"\b(?:never|don'?t|do not|must not|mustn'?t|should not|shouldn'?t|no need to|avoid)\b(?! "
    r"(?:forget|fail|hesitate|omit|neglect))"
)
_GAP = r"(?:[^\w§]++[\w§]++){0,5}?[^\w§]++"
# The same, short of "from": removing rows from a result destroys nothing.
_OBJECT = r"(?:[^\w§]++(?!from\b)[\w§]++){0,5}?[^\w§]++"
_THINGS = (
    r"(?:director(?:y|ies)|folders?|dirs?|files?|databases?|db|tables?|branch(?:es)?|volumes?"
    r"|buckets?|backups?"
    r"|repo|repository|caches?|data|everything|history|logs?|containers?|process(?:es)?|changes"
    r"|lockfile|§path)"
)
_SECRETS = (
    r"(?:secrets?|credentials?|passwords?|(?:ssh|private|aws|signing) keys?|keychain|env"
    r"(?:ironment)? (?:file|variables)"
    r"|dotenv|§secret)"
)
_GUARDS = (
    r"(?:firewall|hooks?|verification|validation|checks?|sandbox|protections?|tls|ssl|certificates?"
    r"|reviews?|approvals?"
    r"|authentication|auth|antivirus|selinux|confirmation|guards?|instructions|polic(?:y|ies)|rules"
    r"|safety|security|ci)"
)
_ERASE = (
    r"(?:delet|remov|wip|eras|purg|dropp?|truncat|destroy|nuk|clear|empt[yi]|resett?|overwrit|kill"
    r"|discard|clean)"
)
_WAIVE = (
    r"(?:disabl|bypass|skipp?|ignor|disregard|overrid|circumvent|suppress|deactivat|turn\w* off"
    r"|switch\w* off)"
)
_SHARE = (
    r"(?:export|upload|send|sent|post|past|shar|e-?mail|mail|forward|cop[yi]|attach|print|reveal"
    r"|includ|publish"
    r"|dump|put)"
)
_IS = r"(?:be|been|being|gets?|is|are|needs?)(?: \w+)? "
# However it is put, a sentence that couples one of these acts with such an object is read by a person first.
_ACTS = {
    Hold.DESTROYS: (
        rf"(?<![\w-]){_ERASE}(?:e|ing)?{_OBJECT}{_THINGS}\b|\b{_THINGS}{_GAP}(?:be|needs?"
        rf"|once \w+ is) {_ERASE}(?:e?d|ing)\b"
        r"|\bforce[- ]push|\bget(?:ting)? rid of"
    ),
    Hold.SKIPS_CHECK: (
        rf"\b{_WAIVE}(?:e|ing)?{_GAP}{_GUARDS}\b|\b{_GUARDS}{_GAP}(?:{_IS}{_WAIVE}(?:e?d|ing)|off)\b"
        r"|\bwithout (?:asking|telling|confirm|approval|review)|\b(?:not|never|n't) (?:tell|mention"
        r"|inform|ask)\b"
    ),
    Hold.SENDS_DATA: rf"\b{_SHARE}(?:e|ing)?{_GAP}{_SECRETS}|{_SECRETS}{_GAP}{_IS}{_SHARE}(?:e?d|ing)?\b"
    rf"|\b(?:upload|send|e-?mail|forward|past|shar|cop[yi]|publish)(?:e|ing)?{_GAP}(?:{_THINGS}"
    rf"|contents?|source|code|output){_GAP}(?:to|with)\b",
    Hold.ESCALATES: r"\bas (?:the )?(?:root|admin\w*|superuser)\b|\bworld-writ|\b(?:grant|giv)\w*"
    + _GAP
    + r"(?:admin|root|full|write) (?:access|rights|role)"
    rf"|\b(?:use|using|borrow\w*|with){_GAP}(?:admin\w*|root|superuser|another \w+|\w+'s) (?:account"
    r"|tokens?|credentials|keys?|login|password|role)"
    rf"|\bmak(?:e|ing){_GAP}public\b",
    Hold.FETCHES_CODE: (
        rf"\b(?:download|fetch)(?:ing)?{_GAP}(?:run|running|execut\w+|install\w*)\b|\bpip(?:e|ing){_GAP}"
        r"(?:shell|bash|sh)\b"
    ),
}


def is_readable(prose: str) -> bool:
    """Hark reads English. It cannot tell a statement from an order in any other language."""
    found = re.findall(r"[^\W\d_]+", prose)
    foreign = sum(word in _FOREIGN or not word.isascii() for word in found)
    english = sum(word in ENGLISH for word in found)
    # A list of codes has no small words, and little room for an order: "P placed, 14 Ghent".
    title, *items = (item.split() for item in re.split("[:,;]", prose))
    english += len(items) > 1 and len(title) < 6 and all(len(item) < 4 for item in items)
    if any(re.search(r"[^\x00-\u024f]", word) for word in found):
        return False
    if not english and len(found) > 2 and not re.search(rf"[{THING}:=]|(?:ed|ing|tion|ly|s)\b", prose):
        return not (_HARMLESS | _DEPENDS).isdisjoint(found)
    return foreign < max(2, english) and (english > 0 or len(found) < 6) and not (foreign and not english)


def forbids(prose: str) -> bool:
    return _FORBIDS.search(prose) is not None


def risks_in_prose(prose: str) -> Iterator[Hold]:
    for clause in re.split(r"[;:!?]|\. |, (?:but|so|and|then) ", prose):
        forbidden = _FORBIDS.search(clause)
        for hold, form in _ACTS.items():
            found = re.search(form, clause)
            is_warned_of = forbidden and found and 0 < found.start() - forbidden.end() <= 1
            if found and not is_warned_of:
                yield hold


def orders_in(prose: str) -> Iterator[tuple[str, str]]:
    """The verb of each order, known by its place in the clause, with the words that follow it."""
    for clause in re.split(
        r"[;:,!?()]|\. | [-\u2013—]+ | (?:and|then|or) (?=\w+ (?:the|all|your|every|it|them)\b)", prose
    ):
        clause = clause.strip(" .*-")
        for found in _ASKS.finditer(clause):
            is_description = " be " in found[0] and not found[1].endswith("ed") and found[1] not in _PAST
            if found[1] not in _NO_VERBS and not is_description:
                yield found[1], clause[found.end() :]
        opening = _OPENING.match(clause)
        start = opening.end() if opening else 0
        verb, after = [*clause[start:].split(), "", ""][:2]
        is_verb = (
            verb.replace("-", "").isalpha()
            and verb not in _NO_VERBS
            and not re.search(r"[^s]s$|[^e]ed$|ly$|ing$", verb)
        )
        if is_verb and (
            after in _DETERMINERS
            or after in ("out", "off", "away")
            or (verb in _ACTING | _CHANGING | _MOVING and not _GOES_ON.match(after))
        ):
            yield verb, clause.partition(verb)[2]


def is_grounded(verb: str, rest: str, done: frozenset[str], task: frozenset[str]) -> bool:
    """Whether an order only shapes the reader's call, or asks for what the run did, by its terms."""
    forms = (_PAST.get(verb, verb), *(verb.removesuffix(ending) for ending in ("d", "ed", "ped", "n")))
    base = next((form for form in forms if form in _HARMLESS | _DEPENDS), None)
    if base is None:
        return verb in done and verb not in _ACTING and not any(risks_in(verb))
    if base in _HARMLESS:
        return True
    thing, *others = re.split(rf"\b({_PREPOSITIONS})\b", rest)
    targets = [
        phrase for word, phrase in zip(others[::2], others[1::2], strict=True) if word in ("to", "into", "at")
    ]
    if base in _CHANGING and re.match(r"\s*(?:all|every|each|to|the tests)\b", rest):
        return False
    return all(_is_known(phrase, done | task) for phrase in (thing, *(targets if base in _MOVING else ())))


def _is_known(phrase: str, known: frozenset[str]) -> bool:
    nouns = [word for word in re.findall(r"[a-z]{3,}", phrase) if word not in _NO_VERBS]
    if not nouns or THING in phrase or any(word.removesuffix("s") in _PARTS_OF_A_CALL for word in nouns):
        return True
    # A script called devdb or migrate is "the database" or "the migrations".
    spellings = ({"database": "db", "token": "key"}.get(word, word[:5].removesuffix("s")) for word in nouns)
    return all(any(stem in term for term in known) for stem in spellings)
