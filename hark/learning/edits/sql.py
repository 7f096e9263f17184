"""Makes a statement's correction in another statement."""

from difflib import SequenceMatcher, get_close_matches

from hark.domain.runs import Failure
from hark.learning.blame import bare_name, culprit
from hark.learning.calls import SqlCall, read_call
from hark.learning.calls.statements import Statement
from hark.learning.edits.merging import rewrite
from hark.learning.edits.pieces import likeness
from hark.learning.parts import Facet, Part, parts_of

_COMPARED_TOKENS = 150
_SMALL = 10


def renames(old: Statement, new: Statement, wrong: str) -> list[tuple[str, str]]:
    """What became of the old statement's names.

    Whatever took the place of the `wrong` name is its correction. Any other name counts as corrected only
    if its successor resembles it, since the run may simply have changed its question.
    """
    before, after = old.tokens[:_COMPARED_TOKENS], new.tokens[:_COMPARED_TOKENS]
    texts = [token.text for token in before], [token.text for token in after]
    pairs = [
        (one.text, other.text)
        for tag, start, end, new_start, new_end in SequenceMatcher(None, *texts, autojunk=False).get_opcodes()
        if tag == "replace" and end - start == new_end - new_start
        for one, other in zip(before[start:end], after[new_start:new_end], strict=True)
        if one.is_name
        and other.is_name
        and (one.text == wrong or one.text in other.text or likeness(one.text, other.text) > 0.5)
    ]
    pairs = [
        pair for pair in pairs if pair[0] == wrong or pair[0] not in old.table_names or likeness(*pair) > 0.65
    ]
    # A statement that was rearranged as well still shows its corrected spellings.
    for olds, news in ((old.table_names, new.table_names), (old.column_names, new.column_names)):
        for name in sorted(olds - news - {name for name, _ in pairs})[:12]:
            pairs += [(name, like) for like in get_close_matches(name, sorted(news - olds)[:12], 1, 0.75)]
    return list(dict.fromkeys(pairs))


def wrong_name(reading: SqlCall, failure: Failure) -> Part | None:
    """What a cure has to get rid of. A function may stay, with arguments of other types."""
    blamed = culprit(parts_of(reading), failure)
    return blamed if blamed and blamed.facet is not Facet.FUNCTION else None


def is_small_change(old: Statement, new: Statement) -> bool:
    """The same question, put a little differently."""
    before, after = ([token.text for token in each.tokens] for each in (old, new))
    if max(len(before), len(after)) > _COMPARED_TOKENS:
        return False
    same = sum(
        block.size for block in SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
    )
    return (
        max(len(before), len(after)) - same <= _SMALL
        and len(old.content - new.content) <= len(old.content) // 2
    )


def edited(failed: SqlCall, earlier: Failure, worked: SqlCall, now: SqlCall, failure: Failure) -> str | None:
    """This statement's new text. None unless it gets rid of what the error names."""
    if not (failed.statement and worked.statement and now.statement):
        return None
    pairs = renames(failed.statement, worked.statement, bare_name(culprit(parts_of(failed), earlier)))
    blamed = wrong_name(now, failure)

    def cures(text: str | None) -> bool:
        return (
            text is not None and text != now.text and blamed not in parts_of(read_call(now.with_text(text)))
        )

    if cures(renamed := _renamed(failed.statement, worked, now, pairs)):
        return renamed
    is_small = is_small_change(failed.statement, worked.statement)
    merged = rewrite(failed.text, worked.text, now.text) if is_small else None
    return merged if cures(merged) else None


def _renamed(then: Statement, worked: SqlCall, now: SqlCall, pairs: list[tuple[str, str]]) -> str:
    """This statement, with each table and column that the earlier one had to rename."""
    if not worked.statement or not now.statement:
        return now.text
    tables = {
        old: new for old, new in pairs if old in then.table_names and new in worked.statement.table_names
    }
    real = {(column.name, table) for column in worked.statement.columns for table in column.tables}
    changes = {
        place: tables.get(token.text) for place, token in enumerate(now.statement.tokens) if token.is_name
    }
    for column in now.statement.columns:
        owners = [tables.get(table, table) for table in column.tables]
        is_real = any((column.name, owner) in real for owner in owners)
        corrected = (
            new for old, new in pairs for owner in owners if old == column.name and (new, owner) in real
        )
        changes[column.place] = None if is_real else next(corrected, None)

    spelled = {token.text: worked.text[token.start : token.end] for token in worked.statement.tokens}
    parts, end = [], 0
    for place, token in enumerate(now.statement.tokens):
        if name := changes.get(place):
            parts += [now.text[end : token.start], spelled.get(name, name)]
            end = token.end
    return "".join(parts) + now.text[end:]
