"""Reads times in their common spellings by the column, and rare ones one by one."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.readers import limits
from dlocrl.readers.values import each_distinct, extract, matches, only, present
from dlocrl.schema.declaration import TIMESTAMP

_SECONDS = pa.timestamp("s", tz="UTC")
_ISO = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d"
# Outside these, a time is a placeholder such as epoch 0, or a number that is no time.
_EARLIEST, _LATEST = datetime(1990, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# The zone names of RFC 2822 that mean one zone. CST and IST mean several.
_ZONE_HOURS = {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_NAMES_A_ZONE = r"^\d{9,}|\dZ$|:\d\d(?:\.\d+)? ?(?:[AaPp][Mm] ?)?[-+]\d|\b(?:UTC|GMT|[EMP][SD]T)\b"
_NUMERIC_DATE = r"(?:^|\s)(?P<first>\d\d?)(?:[/.]|-)(?P<second>\d\d?)(?:[/.]\d\d|-\d{4})"


def as_time(values: pa.Array, order: str = "", zone: str = "") -> pa.Array:
    """UTC, to the second. `zone` is that of times which name none, and `order` is dmy, mdy or ymd.

    What is unreadable becomes null, as does what could be day/month or month/day, if no order is given.
    """
    if pa.types.is_timestamp(values.type):
        times = pc.floor_temporal(values.cast(pa.timestamp(values.type.unit)), unit="second")
        times = _plausible(times.cast(_SECONDS, safe=False))
        return _moved(times, zone) if zone and not values.type.tz else times
    text = unread = present(values)
    times = pa.nulls(len(unread), _SECONDS)
    rare: Callable[[pa.Array], pa.Array] = partial(
        each_distinct, function=partial(_rare, order=order), result=_SECONDS
    )
    for parse in (*_PARSERS, rare):
        if unread.null_count == len(unread):
            break
        parsed = parse(unread)
        times, unread = pc.coalesce(times, parsed), only(parsed.is_null(), unread)
    times = _plausible(times)
    return pc.if_else(matches(text, _NAMES_A_ZONE), times, _moved(times, zone)) if zone else times


def date_orders(values: pa.Array) -> set[str]:
    """The orders that dates such as 16/03/2021 prove, and "" if any is as ambiguous as 06/03/2021."""
    if pa.types.is_temporal(values.type):
        return set()
    first, second = (
        part.cast(pa.int8()) for part in pc.extract_regex(present(values), _NUMERIC_DATE).flatten()
    )
    shown = {
        "dmy": pc.greater(first, 12),
        "mdy": pc.greater(second, 12),
        "": pc.less_equal(pc.max_element_wise(first, second), 12),
    }
    return {order for order, rows in shown.items() if rows.true_count}


def _moved(times: pa.Array, zone: str) -> pa.Array:
    local = times.cast(pa.timestamp("us"))
    return pc.assume_timezone(local, zone, ambiguous="earliest", nonexistent="latest").cast(TIMESTAMP)


def _plausible(times: pa.Array) -> pa.Array:
    earliest, latest = pa.scalar(_EARLIEST, _SECONDS), pa.scalar(_LATEST, _SECONDS)
    return only(pc.and_(pc.greater_equal(times, earliest), pc.less(times, latest)), times).cast(TIMESTAMP)


def _written_as(spelling: str, text: pa.Array) -> pa.Array:
    distinct = text.dictionary_encode()  # A stream has many posts a second.
    return (
        pc.strptime(distinct.dictionary, spelling, "s", error_is_null=True)
        .cast(_SECONDS)
        .take(distinct.indices)
    )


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


def _rare(text: str, order: str) -> datetime | None:
    from dateutil import parser

    if re.fullmatch(r"[0-9]{5}([.,][0-9]+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    # In 06-03-21, the year may be first or last.
    if len(text) > limits.TIME_CHARS or (not order and re.match(r"\d\d-\d\d-\d\d\b", text)):
        return None
    # dateutil reads GMT+8 the POSIX way, as eight hours behind. X's own pages put a dot before the date.
    text = re.sub(r"(GMT|UTC)(?=[-+])|·|\([A-Za-z ]+\)$", " ", text)
    if re.match(r"\d{4}", text):
        order = "ymd"
    elif re.match(r"\d\d?\.\d\d?\.\d\d", text):
        order = order or "dmy"
    parse = partial(parser.parse, text, yearfirst=order == "ymd" and text[:1].isdigit(), tzinfos=_zone_offset)
    # The two readings agree only if the order of day and month is certain, and no part came from the default.
    readings = ((order == "dmy", datetime(2000, 1, 1)), (order in ("dmy", ""), datetime(2004, 3, 3)))
    try:
        one, other = (
            parse(default=default, dayfirst=is_day_first).astimezone(UTC)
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
)
