"""Opens and resets the tickets of a phase."""

import os
import secrets
from collections.abc import Sequence

from benchmarks.trial import places, shell
from benchmarks.trial.memory import HarkRun
from benchmarks.trial.place import PHASES, Place, TrialError
from benchmarks.trial.tickets import TEACHING, Folder, Ticket


def place_of(name: str, phase: str) -> Place:
    return places.load(name, changed=phase.startswith("changed"))


def begin(
    folder: Folder, phase: str, arms: Sequence[str], names: Sequence[str], contents: bool
) -> list[Ticket]:
    """The tickets that are still to be done. Those that exist are kept."""
    confined = [name for name in names if isinstance(place_of(name, phase), shell.ShellPlace)]
    if confined and (reason := shell.missing_isolation()):
        raise TrialError(
            f"An agent's commands cannot be confined here ({reason}), so these places cannot run: "
            f"{', '.join(confined)}. They need Linux with user namespaces. Choose the others with --place."
        )
    known = folder.tickets()
    existing = {(ticket.place, ticket.number, ticket.arm): ticket for ticket in known}
    tickets = [
        existing.get((name, number, arm)) or _open(folder, known, phase, arm, name, number, contents)
        for arm in ([TEACHING] if phase == "teach" else arms)
        for name in names
        for number in PHASES[phase]
    ]
    return [ticket for ticket in tickets if not ticket.done]


def reset(folder: Folder, phase: str, arms: Sequence[str], names: Sequence[str], unfinished: bool) -> int:
    """Also resets the tickets whose memory came from these."""
    tickets = folder.tickets()
    chosen = [t for t in tickets if t.phase == phase and t.place in names and t.arm in (*arms, TEACHING)]
    chosen = [t for t in chosen if not unfinished or not t.done or t.fault]
    stale = [t for t in tickets if t in chosen or any(_learns_from(t, source) for source in chosen)]
    for ticket in stale:
        folder.set_aside(ticket)
    return len(stale)


def _learns_from(ticket: Ticket, source: Ticket) -> bool:
    if source.place != ticket.place or ticket.arm in ("none", TEACHING):
        return False
    follows = (source.phase, ticket.phase) == ("changed-1", "changed-2") and source.arm == ticket.arm
    return source.arm == TEACHING or (follows and ticket.arm != "notes")


def _open(
    folder: Folder, known: list[Ticket], phase: str, arm: str, name: str, number: int, contents: bool
) -> Ticket:
    task = place_of(name, phase).task(number).text
    ticket = Ticket(f"t{secrets.token_hex(4)}", phase, arm, name, number, task, contents)
    ticket.hark_url, ticket.hark_key = os.environ.get("HARK_URL", ""), os.environ.get("HARK_API_KEY", "")
    sources = [source for source in known if _learns_from(ticket, source) and source.done]
    needed = {"teach": arm not in ("none", TEACHING), "changed-1": phase == "changed-2" and "hark" in arm}
    for earlier, is_needed in needed.items():
        if is_needed and sum(source.phase == earlier for source in sources) < len(PHASES[earlier]):
            raise TrialError(f"For the arm {arm}, finish the phase {earlier} in {name} first.")
    if arm == "notes":
        ticket.memory = "\n\n".join(source.notes or "" for source in sources)
    elif arm != "none":
        # Made even with nothing to replay, so that the server is up before any agent waits for it.
        run = HarkRun(ticket)
        for source in sources:
            run.replay(source, facts=arm == "hark")
    folder.save(ticket)
    return ticket
