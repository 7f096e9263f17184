"""The error is not in English. It may be a refusal, so nothing that works after it is passed on."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

# Common in English errors, and no word of a neighbouring language.
_ENGLISH = (
    "the is are not to of for with be must has have and or at by from this that it too can cannot could "
    "should "
    "would you your need needs only bad wrong use file files code status output unknown found given such "
    "than "
    "more one many few empty out does nothing none value name type key line without after before when which "
    "but if any yet fault match matches exceeds requires input field unable exists already old new"
)

CAUSE = Cause(
    kind=FailureKind.UNKNOWN,
    rank=Rank.LAST,
    says="it failed",
    teaches=Teaches.DEAD_ENDS,
    patterns=(
        # Letters of another alphabet.
        r"(?:[^\W\x00-\u024f][\W\d]{0,3}){4}",
        # Words, of which none looks English. An exception's name or a code shows a program at work.
        rf"^(?:(?:error|fatal): )?+(?!.*(?:\b(?:{'|'.join(_ENGLISH.split())})\b|error|exception"
        rf"|(?-i:[A-Z]_[A-Z]|\bE[A-Z]{{4}})"
        r"|[a-z]{2}(?:ed|ing|ly)\b)).*(?:\b[^\W\d_]{4,} [^\W\d_]{3,}|\b[^\W\d_]{2,} [^\W\d_]{6,})",
    ),
    examples={
        "Zugriff verweigert: Diese Aktion ist nicht erlaubt": None,
        "Error: acceso denegado": None,
        "この操作は許可されていません": None,
    },
)
