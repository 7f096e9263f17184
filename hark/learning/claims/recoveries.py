"""Claims about what cures a failure."""

from collections.abc import Iterator
from dataclasses import replace

from hark.domain.lessons import Claim, LessonKind
from hark.domain.runs import FailureKind
from hark.learning.blame import bare_name
from hark.learning.calls import SqlCall, read_call
from hark.learning.claims.case import Case
from hark.learning.claims.rules import Rule
from hark.learning.edits.pieces import way_of_renaming
from hark.learning.edits.sql import renames
from hark.learning.fixes import Fix
from hark.learning.keys import subject_key, way_key
from hark.learning.parts import parts_of

_MOST_RENAMES = 8


def recoveries(case: Case, *, is_warned_of: bool) -> Iterator[tuple[str, Claim | None]]:
    """By key. A run that tried ways out and found none votes against whatever is advised."""
    cure, keys = case.cure, case.claim.recovery_keys
    if cure is None:
        yield from ((key, None) for key in keys if case.sequel.failed_ways)
        return
    gained = {part.key for part in parts_of(read_call(cure.link.call))} - {part.key for part in case.parts}
    claim = replace(
        case.claim,
        kind=LessonKind.RECOVERY,
        rule=Rule.REPAIR if cure.is_retry else Rule.EDIT,
        sure=cure.sure,
        calls=cure.calls,
        advice=case.advice,
        way=cure.way,
        brings=case.brings,
        failed_ways=tuple(sorted(set(case.sequel.failed_ways) - {cure.way})),
        held=case.held,
        # After a repair, what the cure uses may be a dead end until the repair is made.
        silenced_by=() if cure.repairs else tuple(sorted(gained)),
        recovery_keys=(),
        local=False,
    )
    yield keys[0], claim
    # The cost goes to one lesson, so that the others do not crowd a brief.
    further = replace(claim, sure=False, calls_lost=0)
    if len(keys) > 1 and not case.is_renaming:
        yield keys[1], replace(further, rule=Rule.ACROSS_SUBJECTS)
    if is_warned_of:
        yield way_key(case.reading, cure.way), further
    for wrong, right in _other_renames(case, cure):
        key = subject_key(case.reading, case.failure, wrong, is_sql=True)
        yield (
            key,
            replace(
                claim, calls_lost=0, way=way_of_renaming(wrong, right), brings=(), about=case.about(wrong)
            ),
        )


def _other_renames(case: Case, cure: Fix) -> list[tuple[str, str]]:
    """A database reports one wrong name at a time. The statement that worked corrected them all."""
    old = case.reading.statement if isinstance(case.reading, SqlCall) else None
    new = cure.worked.statement if isinstance(cure.worked, SqlCall) else None
    if not old or not new or cure.is_retry or case.failure.kind is not FailureKind.MISSING:
        return []
    pairs = renames(old, new, bare_name(case.culprit))
    return [pair for pair in pairs if pair[0] in old.column_names | old.table_names][:_MOST_RENAMES]
