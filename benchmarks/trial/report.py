"""Calls and right answers by arm and place, and the ratios between arms."""

from benchmarks.trial import places
from benchmarks.trial.place import PHASES
from benchmarks.trial.tickets import ARMS, TEACHING, Ticket

_RATIOS = (
    ("Hark without facts, against no memory", "test", "hark-no-facts", "none", "at most 0.35"),
    ("Hark, against notes", "test", "hark", "notes", "at most 1.0"),
    ("Hark, against notes, in the second task after the change", "changed-2", "hark", "notes", "under 1.0"),
)


def report(tickets: list[Ticket]) -> str:
    counted = [ticket for ticket in tickets if ticket.done and not ticket.fault]
    lines = [
        "Calls (right answers/tasks)\n",
        f"| Phase | Arm | {' | '.join(places.NAMES)} | all |",
        "|---|---|" + "--:|" * (len(places.NAMES) + 1),
    ]
    for phase in PHASES:
        for arm in (TEACHING, *ARMS):
            if row := [ticket for ticket in counted if (ticket.phase, ticket.arm) == (phase, arm)]:
                cells = [_cell([ticket for ticket in row if ticket.place == name]) for name in places.NAMES]
                lines.append(f"| {phase} | {arm} | {' | '.join(cells)} | {_cell(row)} |")
    lines.append("")
    for title, phase, arm, other, goal in _RATIOS:
        lines.append(
            f"{title}: {_ratio([t for t in counted if t.phase == phase], arm, other)}; the goal is {goal}"
        )
    teaching = [ticket for ticket in tickets if ticket.arm == TEACHING and ticket.done]
    stated = sum(any("learned" in event for event in ticket.events) for ticket in teaching)
    asked = sum(ticket.asked for ticket in teaching)
    lines.append(f"Of {len(teaching)} teaching runs, Hark asked {asked} for facts, and {stated} stated some.")
    for ticket in tickets:
        if ticket not in counted:
            reason = f"Hark failed: {ticket.fault}" if ticket.fault else "not finished"
            lines.append(f"Left out: {heading(ticket)}, {reason}")
    return "\n".join(lines)


def heading(ticket: Ticket) -> str:
    return f"{ticket.id} ({ticket.phase}, {ticket.arm}, {ticket.place} {ticket.number + 1})"


def _cell(tickets: list[Ticket]) -> str:
    calls, right = sum(len(ticket.calls) for ticket in tickets), sum(ticket.right for ticket in tickets)
    return f"{calls} ({right}/{len(tickets)})" if tickets else "-"


def _ratio(tickets: list[Ticket], arm: str, other: str) -> str:
    """Over the tasks that both arms finished."""
    ours, theirs = ({(t.place, t.number): len(t.calls) for t in tickets if t.arm == a} for a in (arm, other))
    shared = ours.keys() & theirs.keys()
    calls, baseline = sum(ours[task] for task in shared), sum(theirs[task] for task in shared)
    return (
        f"{calls / baseline:.2f} ({calls}/{baseline} calls, {len(shared)} tasks)"
        if baseline
        else "not measured"
    )
