"""Takes what an agent says that it learned, and files it as facts."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from hark.domain import limits
from hark.domain.access import Access
from hark.domain.errors import BadInput, Conflict, NotFound, TooLarge
from hark.domain.knowhow import Fact, KnowHowKind, Stance, Statement
from hark.domain.runs import Run
from hark.domain.values import JsonObject, digest
from hark.formats import inputs
from hark.learning import knowhow
from hark.memory.knowhow.standings import know_how_id
from hark.memory.knowhow.testimony import Say, stored_says
from hark.redaction import redact
from hark.redaction.personal import mask_personal
from hark.store.session import Row, Session


def safe_statement(statement: Statement) -> Statement:
    if len(statement.text) > limits.SUMMARY_CHARACTERS:
        raise BadInput(
            f"What was learned has {len(statement.text):,} characters. "
            f"Shorten it to {limits.SUMMARY_CHARACTERS:,}, or send it in parts."
        )
    text = mask_personal(redact(statement.text))
    return Statement(
        text,
        tuple(term.lower() for term in statement.seen),
        statement.replaces,
        inputs.safe_label(statement.id) if statement.id else digest(text)[:16],
        statement.author and inputs.safe_text(statement.author, limits.NAME_CHARACTERS),
    )


def filed(tx: Session, access: Access, run: Run, statements: Sequence[Statement]) -> dict[UUID, Say]:
    """Each fact in the statements, under the id of the known fact that says the same, or else a new one."""
    if not statements:
        return {}
    if run.erased_at or tx.one("run_is_invalidated", workspace_id=run.workspace_id, run_id=run.id):
        raise Conflict(f"Run {run.id} was invalidated or erased, so it teaches nothing. Start a new run.")
    stored = stored_says(tx, run.workspace_id, run.id)
    earlier = {each: say.content for each, say in stored.items() if isinstance(say.content, Fact)}
    known = _known_facts(tx, run, statements)
    key = tx.one("key_name", key_id=access.key_id)
    says: dict[UUID, Say] = {}
    for statement in statements:
        texts = knowhow.facts_in(statement.text)
        if any(fact.statement_id == statement.id and fact.text not in texts for fact in earlier.values()):
            raise Conflict(
                f"id {statement.id!r} already names another statement of this run. Give each its own."
            )
        replaced = _replaced(tx, run, statement)
        for text in texts:
            twins = (
                each for each, said in known.items() if each != replaced and knowhow.say_the_same(text, said)
            )
            each = next(twins, know_how_id(run.scope_id, knowhow.fact_key(text, run.origin.user)))
            known.setdefault(each, text)
            fact = Fact(
                text,
                statement.author or (key["name"] if key else run.scope.skill),
                statement.seen,
                statement.id or "",
                earlier[each].place if each in earlier else len({*earlier, *says}),
                replaces=str(replaced or ""),
            )
            says[each] = Say(Stance.STATED, run.step_count, fact, run.finished_at or run.now)
    if len({*earlier, *says}) > limits.FACTS_PER_RUN:
        raise TooLarge(
            f"A run states {limits.FACTS_PER_RUN} facts at most. Keep those that the next run needs."
        )
    return says


def fact_states(
    tx: Session, workspace_id: UUID, run_id: UUID, statements: Sequence[Statement]
) -> list[JsonObject]:
    """What became of the statements' facts."""
    ids = {statement.id for statement in statements}
    says = stored_says(tx, workspace_id, run_id) if ids else {}
    facts = {each: say.content for each, say in says.items() if isinstance(say.content, Fact)}
    facts = {each: fact for each, fact in facts.items() if fact.statement_id in ids}
    rows = tx.all("get_know_how", workspace_id=workspace_id, ids=list(facts)) if facts else []
    return [
        {"id": row["id"], "text": facts[row["id"]].text, "state": _state(row, facts[row["id"]])}
        for row in sorted(rows, key=lambda row: facts[row["id"]].place)
    ]


def _state(row: Row, fact: Fact) -> str:
    if row["state"] != "active":
        return str(row["state"])
    is_held = fact.held and knowhow.approval_digest(fact.text) not in row["approved"]
    return "held" if is_held else "backed" if fact.backed else "stated"


def _known_facts(tx: Session, run: Run, statements: Sequence[Statement]) -> dict[UUID, str]:
    subjects = [name for statement in statements for name in knowhow.names_in(statement.text)]
    where: Mapping[str, object] = {"workspace_id": run.workspace_id, "scope_id": run.scope_id}
    rows = tx.all("facts_to_merge_with", **where, user=run.origin.user, subjects=subjects)
    return {row["id"]: row["full_text"] for row in rows}


def _replaced(tx: Session, run: Run, statement: Statement) -> UUID | None:
    if statement.replaces is None:
        return None
    row = tx.one("get_know_how", workspace_id=run.workspace_id, ids=[statement.replaces])
    if row is None or (row["kind"], row["scope_id"], row["end_user"]) != (
        KnowHowKind.FACT,
        run.scope_id,
        run.origin.user,
    ):
        raise NotFound(f"replaces names no fact of this run's scope and user: {statement.replaces}.")
    return statement.replaces
