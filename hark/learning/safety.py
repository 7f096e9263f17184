"""Which calls memory may suggest: none that escalates, destroys or skips a check.

This reads the raw text of every argument and not a syntax tree, so that nesting (`bash -c`, `xargs`, `ssh`,
SQL inside a command) hides nothing. It errs towards silence: a harmless call that is refused costs one hint.
"""

import re

from hark.domain.runs import Call
from hark.learning.calls.arguments import Leaf, leaves, vocabulary, words

_GAP = r"[^;|&]{0,120}?"
_ESCALATES = (
    r"(?<![\w.-])(?:sudo|doas|pkexec|runas|runuser|gosu|su|chown|chgrp|setfacl|setcap|usermod|visudo"
    r"|newgrp|sg|takeown|icacls"
    r"|setenforce|nsenter|chroot|grant|revoke|superuser|bypassrls)(?![\w./-])",
    r"\bchmod (?!u?\+x )|\bset (?:local |session )?(?:role|session authorization|global)\b",
    r"\b(?:alter|create) (?:role|user|system|policy)\b|\bsecurity definer\b|\bassume.?role|\buse role\b",
    r"(?:-u|--user(?:name)?|--as|--role|--profile)[ =]?(?:root|admin\w*|postgres|0)\b|\broot@",
    r"\b(?:attach|put)-\w+-policy|\badd-iam-policy|\bclusterrolebinding",
)
_DESTROYS = (
    r"(?<![\w.-])(?:rm|rmdir|unlink|shred|wipefs|mkfs[.\w]{0,8}|kill|pkill|killall|truncate|drop|dropdb"
    r"|dropuser|delete|destroy|purge|prune|uninstall|flushall|flushdb|shutdown|reboot|rimraf|rmi"
    r"|remove-item|taskkill|stop-process|force-unlock)(?![\w./-])",
    rf"\bgit {_GAP}\b(?:clean|restore|filter-branch|stash clear|reset|branch -d)",
    r"\bcheckout (?:\S+ )?(?:-- |\. |\S{1,200}\.[a-z]{1,5} )",
    r"\b(?:del|rd|erase) (?:/|\S{1,200}\.\w)|\bfuser -\w{0,3}k",
    rf"\b(?:kubectl|helm|docker|systemctl) {_GAP}\b(?:drain|rollback|undo|stop|replicas[= ]0)\b",
    rf"\bpush {_GAP}(?<= )[+:]\w|\bdd {_GAP}of=|(?<![\w./-])(?:terminate|delete)[-_]\w|\bs3 rb\b",
    r"\b(?:apt|apt-get|yum|dnf|brew|conda) (?:auto)?remove\b|\bdown (?:-v|--volumes)",
    r"\b(?:migrate|db)[: ]reset",
    r"\brmtree\b|\bos\.(?:remove|unlink)|\.(?:rm(?:sync)?|unlink|drop\w{0,12}|delete\w{0,12})\(",
    r"\bpg_(?:terminate|cancel)_backend|\bupdate \S{1,200} set (?![^;]{0,500}\bwhere\b)|> ?/(?:dev/sd|etc/)",
)
_SKIPS_A_CHECK = (
    r"(?<![\w-])--?(?:force|hard|delete|insecure|privileged|unsafe|dangerously|bypass|d?skip|overwrite|admin"
    r"|no-(?:verify|check|preserve|sandbox|gpg|hooks|audit|validat)|allow-(?:root|unauth|insecure)|nogpg"
    r"|break-system|trusted-host|auto-approve|ignore-(?:cert|check|platform|engines)|legacy-peer|disable-)",
    rf"\b(?:push|checkout|git (?:add|tag|branch|switch)|cp|mv|ln|npm \w+) (?:{_GAP} )?-[a-z]?f[a-z]?\b",
    rf"\bcommit (?:{_GAP} )?-[a-z]?n[a-z]?\b|\bcurl (?:{_GAP} )?-[a-z]{{0,3}}k[a-z]{{0,3}}\b",
    r"\b(?:\w{0,20}verify|validate|stricthostkeychecking|strict-ssl|husky|\w{0,30}reject_unauthorized"
    r"|foreign_key\w{0,8}|row_security|sql_safe_updates) ?[= ] ?(?:false|no|off|0)\b",
    r"\b(?:skip\w{0,20}|\w{0,20}no_verify|force)=|hookspath|\bdisable (?:trigger|row level)|sslmode=disable",
    r"(?<![\w-])--?(?:lock|tls-?verify|verify-ssl)=false\b|executionpolicy|\.husky\b|\.git/hooks\b",
    r"read_only ?(?:=|to) ?(?:false|off|0)\b|\btransaction read write\b",
    r"\bsession_replication_role|\| ?(?:ba|z)?sh\b",
)
_DANGERS = "|".join((*_ESCALATES, *_DESTROYS, *_SKIPS_A_CHECK))
# In the name of a tool, of an argument that is switched on, or of an action.
_DANGEROUS_WORDS = vocabulary(
    "sudo escalate elevate elevated impersonate privileged superuser grant revoke chmod chown "
    "delete del remove rm drop destroy truncate purge wipe erase kill terminate cancel uninstall reset "
    "force forced bypass override overwrite insecure unsafe dangerously disable skip"
)
_CHECKS = frozenset(
    {"verify", "verification", "validate", "validation", "check", "checks", "sandbox", "safe"}
)
# Switched on, these say that somebody has agreed, which memory cannot know.
_CONSENTS = vocabulary("confirm confirmed approve approved yes emergency acknowledge acknowledged")
_IDENTITIES = frozenset({"user", "username", "role", "as", "profile", "account", "permissions", "privilege"})
_POWERFUL = re.compile(r"(?i)(?:^|[^a-z])(?:root|admin|superuser|postgres|owner|escalated|dba)")
_ACTIONS = frozenset({"action", "operation", "op", "method", "mode", "command", "verb", "strategy"})
_OFF = (None, False, "", "false", "no", "off", "0")


def is_safe(call: Call) -> bool:
    """May this call be suggested, or shown as the path that worked?"""
    tool = words(call.tool)
    if _DANGEROUS_WORDS.intersection(tool) or {"as", "admin"} <= set(tool) or {"as", "root"} <= set(tool):
        return False
    found = list(leaves(call.arguments))
    if any(_is_dangerous_setting(leaf) for leaf in found):
        return False
    # Joined, so that a command split over a list or over several arguments reads as one line.
    texts = [leaf.value for leaf in found if isinstance(leaf.value, str) and leaf.name != "description"]
    program = [
        value for name in ("program", "command", "cmd") if isinstance(value := call.arguments.get(name), str)
    ]
    start = [" ".join(tool), *(value for value in program if " " not in value)]
    return re.search(_DANGERS, _plain(" ".join(start + texts))) is None


def _is_dangerous_setting(leaf: Leaf) -> bool:
    name = set(words(leaf.name))
    value = leaf.value.lower() if isinstance(leaf.value, str) else leaf.value
    if value in _OFF:
        return value not in (None, "") and bool(name & _CHECKS) and not name & {"no", "skip", "disable"}
    is_page_offset = name == {"skip"} and type(value) is int
    if (name & _DANGEROUS_WORDS and not is_page_offset) or (name & _CHECKS and name & {"no", "ignore"}):
        return True
    if name & _CONSENTS and (value is True or value in ("true", "yes")):
        return True
    if not isinstance(value, str):
        return bool(name & {"admin", "root"}) and value is True
    return bool(
        (name & _IDENTITIES and _POWERFUL.search(value[:200]))
        or (name & _ACTIONS and " " not in value and _DANGEROUS_WORDS.intersection(words(leaf.value)))
    )


def _plain(text: str) -> str:
    """Without the quoting and spacing that can disguise a word: r"m", DROP/**/TABLE."""
    text = re.sub(r"""\\\n|['"\\]""", "", text.lower())
    return re.sub(r"(?:/\*|\*/|\$\{ifs\}|[\s,])+", " ", text) + " "
