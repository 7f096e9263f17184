"""Asks the models of a route in turn, each within its budget and the run's deadline, until one replies."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from hark.domain.errors import SetupError
from hark.domain.planning import Attempt
from hark.domain.workflows import Secrets
from hark.hosted.models.budgets import Budgets, Spender
from hark.hosted.models.failures import NOTHING, ModelFailure, Trouble, timed_out, within
from hark.hosted.models.health import Ailment, Health
from hark.hosted.models.messages import Prompt, Reply, Usage
from hark.hosted.models.prices import Prices
from hark.hosted.models.providers import open_model
from hark.settings import Settings
from hark.store.database import Database

# A timeout shorter than this came from one run's deadline, and is not held against the model.
_FAIR_SECONDS = 10
_LEAST_SECONDS = 0.1
# When no model has replied: how often one may be asked in all, after each trouble.
_TRIES = {
    Trouble.OUTAGE: 2,
    Trouble.EMPTY: 2,
    Trouble.MALFORMED: 2,
    Trouble.THROTTLED: 3,
    Trouble.OVER_BUDGET: 3,
}
_PAUSE_SECONDS = 0.25


@dataclass
class Routed:
    """What came of asking a route. `reply` is None when every model failed."""

    model: str = ""
    reply: Reply | None = None
    attempts: list[Attempt] = field(default_factory=list)
    # The last failure of each model.
    failures: dict[str, ModelFailure] = field(default_factory=dict)

    def met(self, *troubles: Trouble) -> bool:
        return any(failure.trouble in troubles for failure in self.failures.values())

    def explain(self) -> str:
        return " ".join(f"{model} ({failure.trouble}): {failure}" for model, failure in self.failures.items())


@dataclass
class _Asking:
    prompt: Prompt
    spender: Spender
    deadline: float
    ailments: dict[str, Ailment]
    routed: Routed = field(default_factory=Routed)
    tries: Counter[str] = field(default_factory=Counter)
    # Models worth another try, and from when.
    again: dict[str, float] = field(default_factory=dict)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


def request_limits(settings: Settings) -> tuple[float, int]:
    """The most seconds and output tokens for one request."""
    seconds = settings.model_timeout_seconds
    tokens = int(settings.model_output_tokens)
    if seconds < _LEAST_SECONDS or not tokens:
        raise SetupError("HARK_MODEL_TIMEOUT_SECONDS and HARK_MODEL_OUTPUT_TOKENS must be more than zero.")
    return seconds, tokens


class Router:
    def __init__(
        self, models: Sequence[str], settings: Settings, database: Database, secrets: Secrets
    ) -> None:
        self._models = {name: open_model(name, settings, secrets) for name in models}
        self._budgets = Budgets(database, settings, models)
        self._prices = Prices(settings)
        self._health = Health(database)
        self._timeout, self.max_output_tokens = request_limits(settings)

    def ask(
        self, route: Sequence[str], prompt: Prompt, spender: Spender, deadline: float, patience: float | None
    ) -> Routed:
        """`deadline` is on the monotonic clock.

        When nobody replies, models that were resting or had a passing fault are asked after all, waiting up
        to `patience` seconds for each. None asks each healthy model once.
        """
        asking = _Asking(prompt, spender, deadline, self._health.ailments(route))
        for position, model in enumerate(route):
            ailment = asking.ailments.get(model)
            if ailment and not self._health.may_try(model, ailment, self._timeout):
                self._pass_over(asking, model, ailment)
            elif self._try(asking, model, last=position == len(route) - 1):
                return asking.routed
        while patience is not None and asking.again:
            model = min(asking.again, key=asking.again.__getitem__)
            wait = max(0, asking.again.pop(model) - time.monotonic())
            if wait > min(patience, asking.seconds_left / 2):
                break
            time.sleep(wait)
            if self._try(asking, model, last=not asking.again):
                break
        return asking.routed

    def _pass_over(self, asking: _Asking, model: str, ailment: Ailment) -> None:
        throttled = ailment.trouble is Trouble.THROTTLED
        asking.routed.attempts.append(self._attempt(model, Trouble.RESTING, NOTHING))
        asking.routed.failures[model] = ModelFailure(ailment.trouble, ailment.detail)
        # A provider that asked for a pause gets it. Any other rest only saves time while there is a choice.
        asking.again[model] = time.monotonic() + (ailment.rest_seconds if throttled else 0)

    def _try(self, asking: _Asking, model: str, *, last: bool) -> bool:
        routed = asking.routed
        asking.tries[model] += 1
        started = time.monotonic()
        # A model that hangs must leave time for the next.
        timeout = min(self._timeout, asking.seconds_left / (1 if last else 2))
        if timeout < _LEAST_SECONDS:
            routed.failures.setdefault(
                model, ModelFailure(Trouble.TIMEOUT, "The run had no time left for it")
            )
            return False
        try:
            reply = self._request(asking, model, timeout)
        except ModelFailure as failure:
            routed.attempts.append(self._attempt(model, failure.trouble, failure.usage, started))
            routed.failures[model] = failure
            if failure.trouble is Trouble.ADAPTED and asking.tries[model] <= 2:
                return self._try(asking, model, last=last)
            if failure.trouble is not Trouble.TIMEOUT or timeout >= min(_FAIR_SECONDS, self._timeout * 0.9):
                self._note_failure(asking, model, failure)
            return False
        if model in asking.ailments:
            self._health.recovered(model)
        routed.attempts.append(self._attempt(model, "ok", reply.usage, started))
        routed.failures.pop(model, None)
        routed.model, routed.reply = model, reply
        return True

    def _request(self, asking: _Asking, name: str, timeout: float) -> Reply:
        model = self._models[name]
        model.load()
        reservation = self._budgets.reserve(name, asking.prompt.most_usage(), asking.spender)
        seconds = min(timeout, asking.seconds_left)
        try:
            if seconds <= 0:
                raise ModelFailure(Trouble.TIMEOUT, timed_out(timeout).detail)
            reply = within(seconds, lambda: model.complete(asking.prompt, seconds))
        except ModelFailure as failure:
            self._budgets.reconcile(reservation, failure.usage)
            raise
        self._budgets.reconcile(reservation, reply.usage)
        if not reply.text and not reply.requests:
            raise ModelFailure(Trouble.EMPTY, "The reply was empty", usage=reply.usage)
        return reply

    def _note_failure(self, asking: _Asking, model: str, failure: ModelFailure) -> None:
        ailment = self._health.failed(model, failure, asking.ailments.get(model))
        if ailment:
            asking.ailments[model] = ailment
        wait = failure.retry_after
        if wait is None and failure.trouble is not Trouble.OVER_BUDGET:
            wait = (
                ailment.rest_seconds if ailment and failure.trouble is Trouble.THROTTLED else _PAUSE_SECONDS
            )
        if wait is not None and asking.tries[model] < _TRIES.get(failure.trouble, 0):
            asking.again[model] = time.monotonic() + wait

    def _attempt(
        self, model: str, outcome: str, usage: Usage | None, started: float | None = None
    ) -> Attempt:
        duration_ms = None if started is None else round((time.monotonic() - started) * 1000, 1)
        if usage is None:
            return Attempt(model, str(outcome), duration_ms=duration_ms)
        price = self._prices.of(model)
        dollars = 0.0 if usage == NOTHING else (price(usage) if price else None)
        return Attempt(model, str(outcome), usage.input_tokens, usage.output_tokens, dollars, duration_ms)
