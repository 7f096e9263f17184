"""Budgets. The most that a request can cost is reserved before it is sent, and the rest given back after."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self
from uuid import UUID, uuid4

from hark.access.rates import RateLimiter
from hark.domain.errors import Unavailable
from hark.hosted.models.failures import ModelFailure, Trouble
from hark.hosted.models.messages import Usage, provider_of
from hark.hosted.models.prices import PRICE_EXAMPLE, Price, Prices
from hark.settings import Settings, variable_of
from hark.store.database import Database
from hark.store.session import Session

_NANO = 10**9
_WINDOWS = {"minute": timedelta(minutes=1), "day": timedelta(days=1)}


@dataclass(frozen=True)
class Spender:
    workspace_id: UUID
    run_id: UUID


@dataclass(frozen=True)
class Reservation:
    id: UUID
    workspace_id: UUID
    # The run's, then the day's. Rows are always locked in this order.
    periods: tuple[str, str]
    usage: Usage
    price: Price | None


@dataclass(frozen=True)
class _Limit:
    setting: str
    amount: float

    @classmethod
    def of(cls, settings: Settings, *fields: str) -> Self:
        """The first of them that has a value."""
        field = next(field for field in fields if getattr(settings, field) is not None)
        return cls(variable_of(field), getattr(settings, field))

    def exceeded(self, detail: str, retry_after: float | None = None) -> ModelFailure:
        fix = f"Raise {self.setting} (now {self.amount:,.10g})."
        return ModelFailure(Trouble.OVER_BUDGET, detail, fix=fix, retry_after=retry_after)


class Budgets:
    def __init__(self, database: Database, settings: Settings, models: Sequence[str]) -> None:
        self._database = database
        self._prices = Prices(settings)
        self._requests = {
            provider: {
                window: _Limit.of(
                    settings, f"{provider}_requests_per_{window}", f"model_requests_per_{window}"
                )
                for window in _WINDOWS
            }
            for provider in map(provider_of, models)
        }
        self._caps = [
            (owner, _Limit.of(settings, f"{owner}_tokens"), _Limit.of(settings, f"{owner}_dollars"))
            for owner in ("run", "workspace")
        ]
        self._stated_dollar_cap = next(
            (d.setting for _, _, d in self._caps if settings.text(d.setting)), None
        )

    def reserve(self, model: str, most: Usage, spender: Spender) -> Reservation:
        """All or nothing."""
        price = self._prices.of(model)
        if price is None and self._stated_dollar_cap:
            raise ModelFailure(
                Trouble.OVER_BUDGET,
                f"Its price is unknown, so {self._stated_dollar_cap} cannot be kept",
                fix=f"Give it one in HARK_MODEL_PRICES, as {PRICE_EXAMPLE}.",
            )
        periods = (f"run:{spender.run_id}", f"day:{datetime.now(UTC).date()}")
        reservation = Reservation(uuid4(), spender.workspace_id, periods, most, price)

        def work(session: Session) -> None:
            if session.execute(
                "open_model_reservation", workspace_id=spender.workspace_id, id=reservation.id
            ):
                self._take_spending(session, reservation)
                self._take_request(session, provider_of(model))

        self._database.transaction(work)
        return reservation

    def take_request(self, model: str) -> None:
        """For a request that belongs to no run."""
        self._database.transaction(lambda session: self._take_request(session, provider_of(model)))

    def reconcile(self, reservation: Reservation, used: Usage | None) -> None:
        """Unknown usage keeps the whole reservation, as does a crash or a database that is away."""
        spent = _cost(used or reservation.usage, reservation.price)
        held = _cost(reservation.usage, reservation.price)
        change = {name: spent[name] - held[name] for name in held}
        workspace_id = reservation.workspace_id

        def work(session: Session) -> None:
            if session.execute("close_model_reservation", workspace_id=workspace_id, id=reservation.id):
                for period in reservation.periods:
                    session.only("add_model_spending", workspace_id=workspace_id, period=period, **change)

        with suppress(Unavailable):
            self._database.transaction(work)

    def _take_spending(self, session: Session, reservation: Reservation) -> None:
        cost, workspace_id = _cost(reservation.usage, reservation.price), reservation.workspace_id
        for period, (owner, tokens, dollars) in zip(reservation.periods, self._caps, strict=True):
            total = session.only("add_model_spending", workspace_id=workspace_id, period=period, **cost)
            if total["tokens"] > tokens.amount:
                raise tokens.exceeded(
                    f"The {owner} lacks the {cost['tokens']:,} tokens that a request may need"
                )
            if cost["nanodollars"] and total["nanodollars"] > dollars.amount * _NANO:
                needed = cost["nanodollars"] / _NANO
                raise dollars.exceeded(f"The {owner} lacks the ${needed:.4f} that a request may cost")
        # A workspace's first request of the day clears away its old rows.
        if total["is_new"]:
            session.execute("delete_old_model_spending", workspace_id=workspace_id)
            session.execute("delete_old_model_reservations", workspace_id=workspace_id)
            session.execute("delete_old_model_marks", workspace_id=workspace_id)

    def _take_request(self, session: Session, provider: str) -> None:
        for window, limit in self._requests[provider].items():
            name = f"model:{provider}:{window}"
            taken = session.only("take_from_rate_window", name=name, window=_WINDOWS[window], amount=1)
            if taken["taken"] > limit.amount:
                wait = taken["time_left"].total_seconds() if limit.amount >= 1 else None
                raise limit.exceeded(f"The {window}'s requests to {provider} are spent", wait)


class EmbedderBudget:
    """Counted apart from the models, so that recall and reasoning cannot starve each other.

    Every workspace's recalls spend it, so a process takes a share at a time, as for an API key's rate.
    """

    def __init__(self, database: Database, settings: Settings) -> None:
        self._rates = RateLimiter(database)
        self._limits = {window: _Limit.of(settings, f"embedder_requests_per_{window}") for window in _WINDOWS}

    def take_request(self) -> None:
        for window, limit in self._limits.items():
            wait = self._rates.take(f"model:embedder:{window}", int(limit.amount), _WINDOWS[window])
            if wait is not None:
                spent = f"The {window}'s embedding requests are spent"
                raise limit.exceeded(spent, wait if limit.amount >= 1 else None)


def _cost(usage: Usage, price: Price | None) -> dict[str, int]:
    dollars = price(usage) if price else 0
    return {"tokens": usage.input_tokens + usage.output_tokens, "nanodollars": math.ceil(dollars * _NANO)}
