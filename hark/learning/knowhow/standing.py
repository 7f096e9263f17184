"""What the runs' testimony makes of a recipe or a fact, and how it then reads."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

from hark.domain.knowhow import (
    Decisions,
    Fact,
    KnowHowState,
    Line,
    Recipe,
    Stance,
    Standing,
    StoredTestimony,
    Usage,
)
from hark.learning.calls.arguments import short_hash
from hark.learning.knowhow.placeholders import common_form, words_of
from hark.learning.knowhow.record import names_in

_Said = tuple[StoredTestimony, Recipe]

_AWAITS = "# a command here awaits a person's approval"


def standing_of(testimony: Sequence[StoredTestimony], decisions: Decisions, *, advised: bool) -> Standing:
    """`testimony` is newest first. `advised`: it has been more than a candidate before."""
    recipes = [(each, each.content) for each in testimony if isinstance(each.content, Recipe)]
    facts = [(each, each.content) for each in testimony if isinstance(each.content, Fact)]
    if recipes:
        return _of_recipe(testimony, recipes, decisions, advised)
    return _of_fact(testimony, facts, decisions) if facts else Standing(KnowHowState.WITHDRAWN)


def approval_digest(text: str) -> str:
    return short_hash(text)


def _of_recipe(
    testimony: Sequence[StoredTestimony],
    recipes: Sequence[_Said],
    decisions: Decisions,
    advised: bool,
) -> Standing:
    standing = _not_outdated(recipes)
    current = [recipe for _, recipe in standing]

    def waiting(recipe: Recipe) -> list[Line]:
        return [
            line
            for line in recipe.lines
            if line.held and approval_digest(line.text) not in decisions.approved
        ]

    source, recipe = max(standing, key=lambda pair: (not waiting(pair[1]), _typicality(pair[1], current)))
    held = waiting(recipe)
    texts = [_generalised(line, current) for line in recipe.lines]
    shown = [_AWAITS if line in held else text for line, text in zip(recipe.lines, texts, strict=True)]
    cost = max(each.cost for _, each in recipes)
    has_worked = not all(each.found_fault for each in current)

    followed = words_of("\n".join(texts))
    newer = takewhile(lambda each: each.stance is not Stance.WORKED, testimony)
    failures = [
        usage for usage in _failures(list(newer), testimony) if usage.blamed or followed.issubset(usage.words)
    ]
    if not (advised or cost or (recipe.routine and has_worked and len(recipes) > 1)):
        state = KnowHowState.CANDIDATE
    elif len(failures) > 1 or any(usage.instead for usage in failures):
        state = KnowHowState.REFUTED
    elif held and all(line in held or line.text.startswith("cd ") for line in recipe.lines):
        state = KnowHowState.HELD
    else:
        state = KnowHowState.DISPUTED if failures else KnowHowState.ACTIVE
    remarks = ["it ran, and reported failures"] * (not has_worked)
    remarks += ["disputed: it failed in the last run that tried it"] * bool(failures)
    subjects = tuple(
        sorted(name for name in recipe.subjects if name in " ".join((recipe.tool, *shown)).lower())
    )
    return Standing(
        state,
        source,
        decisions.wording or _recipe_text(recipe, shown, remarks),
        decisions.wording or _recipe_text(recipe, texts, remarks),
        held=held[0].held if held else "",
        awaiting=tuple(approval_digest(line.text) for line in held),
        backed=True,
        cost=cost,
        subjects=subjects,
        # A program's plain name can be missing from the PATH and still work as the recipe calls it.
        relied_on=tuple(name for name in subjects if not name.isalpha()),
    )


def _of_fact(
    testimony: Sequence[StoredTestimony], facts: Sequence[tuple[StoredTestimony, Fact]], decisions: Decisions
) -> Standing:
    def is_free(fact: Fact) -> bool:
        return not fact.held or approval_digest(fact.text) in decisions.approved

    source, fact = max(facts, key=lambda pair: (is_free(pair[1]), pair[1].backed, len(pair[1].subjects)))
    newer = list(takewhile(lambda each: each.stance is not Stance.STATED, testimony))
    failures = _failures(newer, testimony)
    if len(failures) > 1 or any(each.stance is Stance.REPLACED for each in newer):
        state = KnowHowState.REFUTED
    elif not (is_free(fact) or decisions.wording):
        state = KnowHowState.HELD
    else:
        state = KnowHowState.DISPUTED if failures else KnowHowState.ACTIVE
    backed = any(each.backed for _, each in facts) or any(
        each.stance is Stance.CONFIRMED for each in testimony
    )
    text = decisions.wording or fact.text
    remark = f" (disputed: a later run failed on {', '.join(failures[0].words[:3])})" if failures else ""
    is_held = state is KnowHowState.HELD
    return Standing(
        state,
        source,
        "" if is_held else text + remark,
        text,
        held=fact.held if is_held else "",
        awaiting=() if approval_digest(fact.text) in decisions.approved else (approval_digest(fact.text),),
        backed=backed,
        cost=max(each.cost for _, each in facts),
        subjects=tuple(names_in(text)) if decisions.wording else fact.subjects,
        relied_on=fact.relied_on,
    )


def _failures(newer: Sequence[StoredTestimony], testimony: Sequence[StoredTestimony]) -> list[Usage]:
    """Those that no later success has answered. What one machine lacks counts where it once worked."""
    machines = {each.machine for each in testimony if each.stance is not Stance.FAILED}
    confirmed: set[str] = set()
    standing = []
    for each in newer:
        usage = each.content
        if not isinstance(usage, Usage):
            continue
        if each.stance is Stance.CONFIRMED:
            confirmed.update(usage.words)
        elif not confirmed.issuperset(usage.words) and (not usage.local or each.machine in machines):
            standing.append(usage)
    return standing


def _not_outdated(recipes: Sequence[_Said]) -> list[_Said]:
    """Less the ways that a later run tried, and had to change."""
    kept: list[_Said] = []
    # What a later run failed with, and those of its words that it then did without.
    corrections: list[tuple[frozenset[str], frozenset[str]]] = []
    for said, recipe in recipes:
        words, tried = _words(recipe), frozenset(recipe.failed_with)
        if not any(
            words <= old or (words & gone and len(words & old) >= 0.7 * len(words))
            for old, gone in corrections
        ):
            kept.append((said, recipe))
        if tried and not words <= tried:
            corrections.append((tried, tried - words))
    return kept


def _typicality(recipe: Recipe, others: Sequence[Recipe]) -> float:
    words = _words(recipe)
    return sum(len(words & each) / max(1, len(words | each)) for each in map(_words, others))


@lru_cache(maxsize=1_024)
def _words(recipe: Recipe) -> frozenset[str]:
    return words_of("\n".join(line.text for line in recipe.lines))


def _generalised(line: Line, recipes: Sequence[Recipe]) -> str:
    """A value that the runs do not agree on was each one's own."""
    given = [[piece for each in recipe.lines for piece in each.pieces if piece.name] for recipe in recipes]

    def agreed(text: str, name: str) -> str:
        rivals = [pieces for pieces in given if any(piece.name == name for piece in pieces)]
        if 2 * sum(any(piece.text == text for piece in pieces) for pieces in rivals) > len(rivals):
            return text
        return common_form(
            text, name, ([each.text for each in pieces if each.name == name] for pieces in rivals)
        )

    return "".join(agreed(text, name) if name else text for text, name in line.pieces)


def _recipe_text(recipe: Recipe, lines: Sequence[str], remarks: Sequence[str]) -> str:
    heading = recipe.purpose + (f", with the tool {recipe.tool}" if recipe.tool else "")
    heading += f" ({'; '.join(remarks)})" if remarks else ""
    code = "\n".join(lines)
    if len(lines) == 2 and code.count("\n") == 1 and code.startswith("cd ") and _AWAITS not in lines:
        code = " && ".join(lines)
    if "\n" not in code and "`" not in code:
        return f"{heading}: `{code}`"
    # Indented, so that no line of it can pass for an entry of the brief.
    fence = "`" * 3 if "```" not in code else "~" * 4
    return "\n  ".join([f"{heading}:", fence, *code.split("\n"), fence])
