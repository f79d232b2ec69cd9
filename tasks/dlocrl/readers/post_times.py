"""When the posts of a chunk were written."""

import re
from collections.abc import Callable
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.readers import limits
from dlocrl.readers.records import Chunk
from dlocrl.readers.times import as_time, date_orders
from dlocrl.readers.values import is_stated, is_too_long, matches, only
from dlocrl.settings import ColumnSettings

_UNREAD = (
    "some times cannot be read, name an unknown zone, or could be day/month or month/day, so those posts "
    'have no time. Set date_order ("dmy" or "mdy") or time_zone under [columns] in dlocrl.toml, or write '
    "times as 2021-03-06 12:00:00."
)
_TOO_LONG = f"some times are longer than {limits.TIME_CHARS} characters, so those posts have no time."


def orders_shown(chunk: Chunk) -> set[str]:
    return {order for key in chunk.keys("created_at") for order in date_orders(chunk.columns[key])}


def read_times(chunk: Chunk, settings: ColumnSettings, proven_order: Callable[[], str]) -> pa.Array:
    """Each post's time in UTC. `proven_order` reads the whole file, so is called only if need be."""
    order = settings.date_order or (proven_order() if chunk.headers and "" in orders_shown(chunk) else "")
    keys = chunk.keys("created_at")
    says_utc = any(re.search("(?i)utc|gmt", chunk.headers.get(key, "")) for key in keys)
    parse = partial(as_time, order=order, zone="" if says_utc else settings.time_zone)
    if chunk.keys("time_of_day") and (dates := [key for key in keys if key not in chunk.keys("time_of_day")]):
        times = _with_time_of_day(chunk, dates, parse, bool(settings.time_zone))
    else:
        times = chunk.get("created_at", parse)
    if times.null_count and pc.and_(times.is_null(), chunk.pick(keys, is_stated)).true_count:
        is_long = is_too_long(chunk.pick(keys).filter(times.is_null()), limits.TIME_CHARS)
        chunk.warnings += [_UNREAD] * bool(is_long.false_count) + [_TOO_LONG] * bool(is_long.true_count)
    return times


def _with_time_of_day(
    chunk: Chunk, dates: list[str], parse: Callable[[pa.Array], pa.Array], has_zone: bool
) -> pa.Array:
    """Times from separate columns of date, time and perhaps zone, as twint writes them."""
    date, time = chunk.pick(dates[-1:], feeds="created_at"), chunk.get("time_of_day")
    zone = chunk.pick(["timezone"], feeds="created_at")
    zone = only(matches(zone, r"^[-+]\d"), zone) if has_zone else zone
    is_split = pc.and_(matches(time, r"^\d\d?:\d\d"), pc.invert(matches(date, r"[1-9]\d?:|:\d?[1-9]")))
    day = pc.replace_substring_regex(date, "[T ]00:00.*", "")
    joined = pc.if_else(is_split, pc.binary_join_element_wise(day, time, zone.fill_null(""), " "), date)
    return pc.coalesce(chunk.pick(dates[:-1], parse, "created_at"), parse(pc.coalesce(joined, time)))
