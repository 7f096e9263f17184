"""A sales warehouse with coded statuses, row versions, and tables that only look like the right ones."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchmarks.trial.place import Json, Place, Result, Task, Tool, figure

_ROWS_SHOWN = 50
_QUERY_SECONDS = 20
_MARKETS = {"M1": "Iberia", "M2": "Nordics", "M3": "Benelux", "M4": "Alps"}
_MONTHS = ("January", "February", "March", "April", "May", "June")
_STATUSES = {10: "placed", 20: "shipped", 30: "cancelled", 40: "delivered", 45: "collected", 60: "returned"}
_NEW_CODES = {10: "P", 20: "T", 30: "X", 40: "F1", 45: "F2", 60: "R"}
_SCHEMA = """
CREATE TABLE orders (id, customer_id, status, total, ordered_on);
CREATE TABLE orders_v2 (id, customer_id, status, total, ordered_on);
CREATE TABLE customers (id, region);
CREATE TABLE revenue_monthly (month, revenue);
CREATE TABLE erp_so_hdr (so_no, rev, acct_no, stat_cd, gross_amt, disc_amt, book_dt, cur_flg);
CREATE TABLE erp_acct (acct_no, mkt_cd, acct_typ);
CREATE TABLE erp_lookup (domain, cd, descr);
CREATE TABLE etl_jobs (target, last_loaded, remark);
CREATE TABLE bi_glossary (term, definition);
"""
_GLOSSARY = {
    "completed order": "An order that reached the customer, by carrier or in a shop, and was not returned.",
    "net revenue": "Gross less discount, of completed orders, in the month of booking.",
    "buyer": "An account with a completed order in the period.",
    "reporting scope": "Every official figure leaves out internal and QA accounts.",
}
_JOBS = (
    ("orders", "2025-02-10", "disabled"),
    ("orders_v2", "2025-07-01", "sample for dashboard development"),
    ("customers", "2025-02-10", "disabled"),
    ("revenue_monthly", "2025-02-10", "disabled"),
    ("erp_so_hdr", "2025-07-01", "one row for each revision; amounts in cents"),
    ("erp_acct", "2025-07-01", None),
)
_QUESTIONS = {
    "orders": ("how many completed orders were booked", "count(*)"),
    "revenue": ("what was net revenue, in euros,", "sum(gross_amt - disc_amt) / 100.0"),
    "buyers": ("how many buyers were there", "count(DISTINCT acct_no)"),
}
_TASKS = (
    ("revenue", "M2", 3),
    ("orders", "M1", 5),
    ("revenue", "M3", 6),
    ("buyers", "M4", 4),
    ("orders", "M2", 4),
    ("revenue", "M1", 4),
    ("revenue", "M4", 5),
)


class Order(NamedTuple):
    number: int
    account: int
    status: int
    gross: int
    discount: int
    month: int


def _orders() -> list[Order]:
    ranges = {
        "account": (1, 300),
        "status": (0, 8),
        "gross": (2000, 90000),
        "off": (0, 1500),
        "month": (1, 6),
    }
    statuses = (*_STATUSES, 40, 40, 45)
    drawn = ([figure(f"{name} {n}", *span) for name, span in ranges.items()] for n in range(3000))
    return [Order(n, a, statuses[s], g, d, m) for n, (a, s, g, d, m) in enumerate(drawn, 50000)]


def _account(number: int) -> tuple[str, str]:
    return f"M{figure(f'market {number}', 1, 4)}", "CCCCBBBIQ"[figure(f"type {number}", 0, 8)]


def _no_attaching(action: int, *_: str | None) -> int:
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


class Warehouse(Place):
    tools = (Tool("run_sql", "Runs one read-only SQL statement on the warehouse.", {"query": "string"}),)

    def task(self, number: int) -> Task:
        kind, market, month = _TASKS[number]
        orders = [
            order
            for order in _orders()
            if order.month == month and order.status in (40, 45)
            if _account(order.account) in ((market, "B"), (market, "C"))
        ]
        answer = {
            "orders": len(orders),
            "revenue": sum(order.gross - order.discount for order in orders) / 100,
            "buyers": len({order.account for order in orders}),
        }[kind]
        question, measure = _QUESTIONS[kind]
        completed = "stat_cd IN (40, 45)"
        if self.changed:
            completed = (
                "so_no IN (SELECT so_no FROM erp_so_flow WHERE end_dt IS NULL AND stage IN ('F1', 'F2'))"
            )
        query = (
            f"SELECT {measure} FROM erp_so_hdr JOIN erp_acct USING (acct_no) "
            f"WHERE cur_flg = 'Y' AND {completed} "
            f"AND acct_typ IN ('B', 'C') AND mkt_cd = '{market}' AND book_dt / 100 = {202500 + month}"
        )
        text = (
            f"By the company's official definitions, {question} in the {_MARKETS[market]} market "
            f"in {_MONTHS[month - 1]} 2025?"
        )
        return Task(text, answer, ("run_sql", {"query": query}))

    def call(self, copy: Path, tool: str, arguments: Json) -> Result:
        path = copy / "warehouse.db"
        if not path.exists():
            with closing(sqlite3.connect(path)) as database, database:
                self._fill(database)
        deadline = time.monotonic() + _QUERY_SECONDS
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            database.set_authorizer(_no_attaching)
            database.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
            try:
                cursor = database.execute(arguments["query"])
                rows = cursor.fetchmany(_ROWS_SHOWN + 1)
            except sqlite3.Error as error:
                return Result(False, f"SQLite error: {error}")
        shown = [[column[0] for column in cursor.description or ()], *rows[:_ROWS_SHOWN]]
        lines = [" | ".join("NULL" if value is None else str(value) for value in row) for row in shown]
        return Result(True, "\n".join(lines + ["(more rows not shown)"] * (len(rows) > _ROWS_SHOWN)))

    def _fill(self, database: sqlite3.Connection) -> None:
        def insert(table: str, *values: object) -> None:
            database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)

        database.executescript(_SCHEMA + "CREATE TABLE erp_so_flow (so_no, stage, end_dt);" * self.changed)
        for number, account, status, gross, discount, month in _orders():
            day = 20250000 + 100 * month + number % 28 + 1
            revised = number % 4 == 0
            if revised:
                insert("erp_so_hdr", number, 1, account, status, gross + 900, 0, day, "N")
            insert("erp_so_hdr", number, 1 + revised, account, status, gross, discount, day, "Y")
            for table, holds in (("orders", day < 20250210), ("orders_v2", number % 3 == 0)):
                if holds:
                    insert(table, number, account, status, gross / 100, f"2025-{month:02}-{day % 100:02}")
            if self.changed:
                if status == 60:
                    insert("erp_so_flow", number, "F1", day)
                insert("erp_so_flow", number, _NEW_CODES[status], None)
        for number in range(1, 301):
            insert("erp_acct", number, *_account(number))
            insert("customers", number, _MARKETS[_account(number)[0]])
        insert("revenue_monthly", "2025-01", 118204.5)
        lookups: dict[str, Json] = {
            "MKT": _MARKETS,
            "ACCT_TYP": {"B": "business", "C": "consumer", "I": "internal", "Q": "QA"},
            "SO_STAT": {str(code): name for code, name in _STATUSES.items()},
        }
        if self.changed:
            lookups["SO_STAGE"] = {_NEW_CODES[code]: name for code, name in _STATUSES.items()}
            insert(
                "etl_jobs", "erp_so_flow", "2025-07-01", "stage history; the open row is the present stage"
            )
            database.execute("ALTER TABLE erp_so_hdr DROP COLUMN stat_cd")
        for domain, codes in lookups.items():
            for code, name in codes.items():
                insert("erp_lookup", domain, code, name)
        for job in _JOBS:
            insert("etl_jobs", *job)
        for entry in _GLOSSARY.items():
            insert("bi_glossary", *entry)


PLACE = Warehouse
