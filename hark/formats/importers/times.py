"""Reads a time as people and programs write it, and refuses one that could mean two things."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from hark.domain.values import JsonObject
from hark.formats.importers.values import BadRecord, number_of

_COMPACT = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:\d{4}|\d{6})?")
_DOTNET = re.compile(r"/Date\((\d+)(?:[+-]\d{4})?\)/")
_DAY_OR_MONTH_FIRST = re.compile(r"(?<![\d:/.-])(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b")
# JavaScript and Go name the zone beside its offset. A name alone, such as CST, can mean several.
_ZONE = re.compile(r"(?<=[\dM])(?: ?(?:GMT|UTC|Z)| ?(?:GMT|UTC)?([+-]\d\d:?\d\d)(?: \(.*\)| [A-Z]+)?)$")
_WEEKDAY = re.compile(r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]* ")
# python-dateutil would read more, but with its time zone data it is larger than all of hark-client.
_DATES = (
    "%Y/%m/%d",
    "%Y-%m-%d",
    "%Y.%m.%d",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d-%b-%Y",
)
_CLOCKS = (" %H:%M:%S", " %H:%M:%S.%f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %I%p", "")
_SPELLINGS = (*(date + clock for date in _DATES for clock in _CLOCKS), "%b %d %H:%M:%S %Y")
# A smaller number is a duration, a count or a spreadsheet's day, and no Unix time of an agent's work.
_EARLIEST_SECONDS = 1e8


def time_in(record: JsonObject, *fields: str) -> datetime | None:
    """The time in the first of these fields that holds anything. UTC, unless it says otherwise."""
    for field in fields:
        if text := str("" if record.get(field) is None else record[field]).strip():
            try:
                return _read(text[:100])
            except (ValueError, ArithmeticError, OSError) as error:
                reason = error if isinstance(error, BadRecord) else "which is no time that Hark can read"
                raise BadRecord(
                    f'"{field}" is "{text[:60]}", {reason}. Write it as 2026-06-01T10:00:00Z'
                ) from None
    return None


def _read(text: str) -> datetime | None:
    if dotnet := _DOTNET.fullmatch(text):
        text = dotnet[1]
    if (number := number_of(text)) is not None and not _COMPACT.fullmatch(text):
        return _from_unix_time(number)
    try:
        moment = datetime.fromisoformat(text if number is None else f"{text[:8]}T{text[8:] or '00'}")
    except ValueError:
        moment = _from_words(text)
    # Programs write year 1 or the start of 1970 for "no time".
    if moment.year <= 1970:
        return None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _from_unix_time(number: float) -> datetime | None:
    while number > 1e11:
        number /= 1000
    if number and number < _EARLIEST_SECONDS:
        raise ValueError
    return datetime.fromtimestamp(number, UTC) if number else None


def _from_words(text: str) -> datetime:
    if match := _DAY_OR_MONTH_FIRST.search(text):
        first, second = int(match[1]), int(match[3])
        if len(match[4]) == 2 or (first != second and max(first, second) <= 12):
            raise BadRecord("in which the day, the month and the year cannot be told apart")
    text = _WEEKDAY.sub("", " ".join(text.upper().replace(",", " ").split()))
    zone = _ZONE.search(text) if ":" in text else None
    local, offset = (text[: zone.start()], zone[1] or "Z") if zone else (text, "Z")
    for spelling in _SPELLINGS:
        with suppress(ValueError):
            return datetime.strptime(f"{local} {offset}", f"{spelling} %z")
    raise ValueError
