"""A target database with random names, and the workflow run on it without Hark's memory."""

import secrets
from dataclasses import dataclass, field
from importlib import import_module

import psycopg
from psycopg.conninfo import make_conninfo

from hark import Lead, Observation
from hark.domain.runs import Call
from hark.hosted.workflows.catalog import WorkflowCatalog
from hark.hosted.workflows.modules import load_function
from hark.settings import bundled

WORKFLOW = "query-regression"
ROWS = 10_000


def module(name):
    """One of the workflow's modules, from the package that Hark loads it into."""
    procedure = load_function(bundled("workflows") / WORKFLOW, "procedure", "procedure.py:investigate")
    return import_module(f"{procedure.__module__.rpartition('.')[0]}.{name}")


def workbench(url, environment="postgres"):
    return WorkflowCatalog([bundled("workflows")], lambda _: None).open(WORKFLOW, environment, url)


class Run:
    """An `Investigation` that executes every call at once."""

    def __init__(self, url, task="", leads=(), environment="postgres"):
        self.bench, self.task, self.leads = workbench(url, environment), task, leads
        self.calls, self.observations = [], []

    @property
    def calls_left(self):
        return self.bench.limits.steps - len(self.calls)

    def call(self, tool, /, **arguments):
        self.calls.append(Call(tool, arguments))
        result = self.bench.tools.execute(self.calls[-1], 60)
        assert len(result.output) <= self.bench.limits.output_characters
        seen = Observation(result.ok, result.output, len(self.calls), result.error_code, kind=result.kind)
        self.observations.append(seen)
        return seen

    def finish(self):
        self.diagnosis = self.bench.procedure(self)
        self.summary = self.diagnosis.summary
        self.found = [
            (each.kind, each.subject.get("table"), each.subject.get("column"))
            for each in self.diagnosis.findings
        ]
        return self

    @property
    def evidence(self):
        return "\n".join(each.output for each in self.observations)

    def as_lead(self):
        made = list(zip(self.calls, self.observations, strict=True))
        return Lead("earlier", 0.7, "succeeded", self.summary, self.diagnosis.findings, self.calls, made)


class Names(dict):
    """Any name in braces gets a random one."""

    def __missing__(self, placeholder):
        return self.setdefault(placeholder, f"n{secrets.token_hex(5)}")


@dataclass
class Target:
    admin_url: str
    admin: psycopg.Connection
    names: Names = field(default_factory=Names)

    def __post_init__(self):
        self.password = secrets.token_hex(12)
        self.url = make_conninfo(self.admin_url, user=self.names["reader"], password=self.password)
        self.sql(f"CREATE ROLE {{reader}} LOGIN PASSWORD '{self.password}' IN ROLE pg_read_all_stats")
        self.sql("GRANT pg_read_all_data TO {reader}", "CREATE SCHEMA {s}", "SET search_path = {s}")

    def __call__(self, text):
        return text.format_map(self.names)

    def sql(self, *statements):
        for statement in statements:
            self.admin.execute(self(statement).encode())

    def table(self, name="{t}", *indexes, rows=ROWS, analyze=True):
        """{a} has ten rows to a value, {b} and {at} one, and {state} a third of the table."""
        self.sql(
            f"""CREATE TABLE {name} (id int PRIMARY KEY, {{a}} int, {{b}} varchar(80), {{state}} text,
                {{at}} timestamp, {{doc}} jsonb) WITH (autovacuum_enabled = off)"""
        )
        self.load(name, 1, rows)
        self.sql(*(f"CREATE INDEX ON {name} {index}" for index in indexes))
        if analyze:
            self.sql(f"ANALYZE {name}")

    def load(self, name, first, last):
        self.sql(
            f"""INSERT INTO {name} SELECT n, n / 10, 'Sampled' || md5(n::text), 'state' || n % 3,
                    timestamp '2024-01-01' + n * interval '1 hour', jsonb_build_object('k', n)
                FROM generate_series({first}, {last}) n"""
        )

    def workload(self, *statements, times=2):
        """The statistics hold these alone."""
        self.sql("SELECT pg_stat_force_next_flush()", "SELECT public.pg_stat_statements_reset()")
        self.sql(*statements * times)

    def investigate(self, task="Queries on {t} are slow", leads=()):
        return Run(self.url, self(task), leads).finish()

    def finding(self, kind, table="{s}.{t}", column=None):
        return (kind, self(table), column and self(column))

    def drop(self):
        schemas = "SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_|public$|information_schema$)'"
        for (schema,) in self.admin.execute(schemas).fetchall():
            self.admin.execute(f'DROP SCHEMA "{schema}" CASCADE')
