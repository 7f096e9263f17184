"""JSON logs and metrics, both written to standard output for CloudWatch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.utilities.typing import LambdaContext

# The logger of every module of `hark` is a child of this one.
logger = Logger(service="hark", utc=True, use_rfc3339=True, location=None)
# The stack's name is the one dimension, so that two stacks have two sets of alarms.
_metrics = Metrics(namespace="Hark", service=os.environ.get("HARK_STACK"))


def count(name: str, amount: float) -> None:
    if amount:
        _metrics.add_metric(name, "None" if name == "Dollars" else "Count", float(amount))


@contextmanager
def invocation(context: LambdaContext) -> Iterator[None]:
    """Everything is written before the handler returns, since Lambda then freezes the process."""
    logger.append_keys(request_id=context.aws_request_id)
    try:
        yield
    finally:
        logger.remove_keys(["request_id", "run_id"])
        if _metrics.metric_set:
            _metrics.flush_metrics()
