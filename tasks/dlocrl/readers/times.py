"""Reads times in their common spellings by the column, and rare ones one by one."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.readers.values import each_distinct, extract, matches, only, present
from dlocrl.schema.declaration import TIMESTAMP

_SECONDS = pa.timestamp("s", tz="UTC")
_ISO = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d"
# Outside these, a time is a placeholder such as epoch 0, or a number that is no time.
_EARLIEST, _LATEST = datetime(1990, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# The zone names of RFC 2822 that mean one zone. CST and IST mean several.
_ZONE_HOURS = {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


def as_time(values: pa.Array) -> pa.Array:
    """UTC, to the second. What is unreadable, or could be either day/month or month/day, becomes null."""
    if pa.types.is_timestamp(values.type):
        times = pc.floor_temporal(values.cast(pa.timestamp(values.type.unit)), unit="second")
        return _plausible(times.cast(_SECONDS, safe=False))
    unread = present(values)
    times = pa.nulls(len(unread), _SECONDS)
    for parse in _PARSERS:
        if unread.null_count == len(unread):
            break
        parsed = parse(unread)
        times, unread = pc.coalesce(times, parsed), only(parsed.is_null(), unread)
    return _plausible(times)


def _plausible(times: pa.Array) -> pa.Array:
    earliest, latest = pa.scalar(_EARLIEST, _SECONDS), pa.scalar(_LATEST, _SECONDS)
    return only(pc.and_(pc.greater_equal(times, earliest), pc.less(times, latest)), times).cast(TIMESTAMP)


def _written_as(spelling: str, text: pa.Array) -> pa.Array:
    return pc.strptime(text, spelling, "s", error_is_null=True).cast(_SECONDS)


def _iso(text: pa.Array) -> pa.Array:
    text = pc.replace_substring_regex(only(matches(text, _ISO), text), r"^(.{19})(?:\.\d+)? ?(?:UTC)?", r"\1")
    text = pc.if_else(pc.equal(pc.binary_length(text), 19), pc.binary_join_element_wise(text, "Z", ""), text)
    try:
        return only(matches(text, r"^.{19}(?:Z|[-+]\d\d(?::?\d\d)?)$"), text).cast(_SECONDS)
    except pa.ArrowInvalid:
        return pa.nulls(len(text), _SECONDS)


def _epoch(text: pa.Array) -> pa.Array:
    """Seconds, milliseconds or microseconds since 1970. Since 2001, the seconds are the first ten digits."""
    return extract(text, r"^(?P<value>\d{10})(?:\d{3}){0,2}(?:[.,]\d*)?$").cast(pa.int64()).cast(_SECONDS)


def _rare(text: str) -> datetime | None:
    from dateutil import parser

    if re.fullmatch(r"[0-9]{5}([.,][0-9]+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    if len(text) > 60 or re.match(r"\d\d-\d\d-\d\d\b", text):  # The year may be first or last.
        return None
    # dateutil reads GMT+8 the POSIX way, as eight hours behind. X's own pages put a dot before the date.
    text = re.sub(r"(GMT|UTC)(?=[-+])|·|\([A-Za-z ]+\)$", " ", text)
    is_year_first = re.match(r"\d{4}", text) is not None
    is_dotted = re.match(r"\d\d?\.\d\d?\.\d\d", text) is not None
    # The two readings agree only if the order of day and month is certain, and no part came from the default.
    readings = ((is_dotted, datetime(2000, 1, 1)), (not is_year_first, datetime(2004, 3, 3)))
    try:
        one, other = (
            parser.parse(text, default=default, dayfirst=is_day_first, tzinfos=_zone_offset).astimezone(UTC)
            for is_day_first, default in readings
        )
    except (ValueError, ArithmeticError, LookupError):
        return None
    return one.replace(microsecond=0) if one == other else None


def _zone_offset(name: str | None, offset: int | None) -> int:
    if offset is not None:
        return offset
    return _ZONE_HOURS[name] * 3600 if name else 0


_PARSERS: tuple[Callable[[pa.Array], pa.Array], ...] = (
    partial(_written_as, "%a %b %d %H:%M:%S %z %Y"),
    _iso,
    _epoch,
    partial(_written_as, "%a, %d %b %Y %H:%M:%S %z"),
    lambda text: each_distinct(text, _rare, _SECONDS),
)
