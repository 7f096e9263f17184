"""Cold start to the first answered `check`, beside a bare handler: `python -m benchmarks.cold_start`.

Both run from the built package under AWS's runtime client, in turns, with SSM from moto. Hark's sample
also connects to Postgres, opens a key, parses the call's SQL and answers with a lesson.
"""

import argparse
import json
import logging
import os
import platform
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from moto.server import ThreadedMotoServer

from hark.api.events import InProcessTransport, url_event
from hark.aws.stack import DATABASE_URL, Aws, Stack
from hark.local.instance import LocalInstance
from hark.local.postgres import EmbeddedPostgres
from hark.settings import Settings
from infra.package import build
from infra.sandbox import Sandbox

TARGET = 1.3
_BARE = """
import boto3
import psycopg
from aws_lambda_powertools import Logger

def handle(event, context):
    boto3.client("ssm").get_parameter(Name="/hark/cold/HARK_DATABASE_URL", WithDecryption=True)
    return {"statusCode": 200, "body": '{"verdict": "avoid"}'}
"""
_CALL = {"tool": "sql", "arguments": {"query": "SELECT total FROM billing.invoices WHERE paid"}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=21)
    samples = parser.parse_args().samples
    with tempfile.TemporaryDirectory(prefix="hark-cold-") as scratch, _aws() as aws:
        folder = Path(scratch)
        folder.chmod(0o711)
        package = folder / "package"
        build(
            package, Settings({"HARK_ARCHITECTURE": "x86_64" if platform.machine() == "x86_64" else "arm64"})
        )
        (package / "bare.py").write_text(_BARE)
        settings = Settings({"HARK_HOME": str(folder / "home")})
        with EmbeddedPostgres(folder / "home") as postgres, LocalInstance(settings) as instance:
            stack = Stack("cold", Aws("us-east-1"))
            name = stack.parameter(DATABASE_URL)
            stack.aws.call("ssm", "put_parameter", Name=name, Value=postgres.runtime_url, Type="SecureString")
            event = _check_of_a_dead_end(instance)
            taken: dict[str, list[tuple[float, float]]] = {"bare.handle": [], "handler.main.handle": []}
            # The first turn only warms the disk's cache. Who goes first alternates.
            for turn in range(samples + 1):
                for handler in sorted(taken, reverse=turn % 2 == 0):
                    taken[handler].append(_sample(package, handler, aws, event))
    bare, hark = (each[1:] for each in taken.values())
    print(f"Medians of {samples} pairs, at a load of {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    ratios = []
    for column, measure in enumerate(("Elapsed", "CPU")):
        ratios.append(statistics.median(h[column] / b[column] for b, h in zip(bare, hark, strict=True)))
        theirs, ours = (statistics.median(each[column] for each in side) * 1000 for side in (bare, hark))
        print(f"{measure:8} bare {theirs:5.0f} ms   Hark {ours:5.0f} ms   ratio {ratios[-1]:.2f}")
    print(f"The target of {TARGET} is {'met' if max(ratios) <= TARGET else 'missed'}.")


@contextmanager
def _aws() -> Iterator[dict[str, str]]:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(environment)
    try:
        yield environment
    finally:
        server.stop()


def _check_of_a_dead_end(instance: LocalInstance) -> dict[str, Any]:
    api = InProcessTransport(instance.api, instance.key)
    start = {
        "scope": {"skill": "cold", "workflow": "cold", "environment": "cold"},
        "task": "Sum the invoices",
    }
    first = api.request("POST", "/v1/runs", start)["id"]
    failure = {"ok": False, "output": "permission denied for table invoices", "error_code": "42501"}
    api.request("POST", f"/v1/runs/{first}/steps", _CALL | failure)
    api.request("POST", f"/v1/runs/{first}/finish", {"outcome": "failed"})
    second = api.request("POST", "/v1/runs", start)["id"]
    headers = [("Authorization", f"Bearer {instance.key}")]
    return url_event("POST", f"/v1/runs/{second}/check", headers, json.dumps(_CALL).encode())


def _sample(package: Path, handler: str, aws: Mapping[str, str], event: object) -> tuple[float, float]:
    """Seconds from starting the process to its answer: elapsed, and on the CPU."""
    environment = {
        **aws,
        "AWS_LAMBDA_FUNCTION_NAME": "cold",
        "HARK_STACK": "cold",
        "HARK_SECRETS": DATABASE_URL,
        "HARK_MODELS": "bedrock:us.amazon.nova-micro-v1:0",
        "HARK_EMBEDDER": "bedrock:amazon.titan-embed-text-v2:0",
    }
    with Sandbox(package, handler, environment) as sandbox:
        answer = sandbox.invoke(event)
        elapsed = time.perf_counter() - sandbox.started_at
        if json.loads(answer["body"]).get("verdict") != "avoid":
            sys.exit(f"{handler} did not answer with the lesson: {answer}\n{sandbox.output}")
        return elapsed, sum(psutil.Process(sandbox.process.pid).cpu_times()[:2])


if __name__ == "__main__":
    main()
