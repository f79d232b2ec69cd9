"""The data behind the report: mentions by place and day, authors for stated periods, and posts."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from dlocrl.resources import Row, query

MAX_QUOTED_MENTIONS = 50_000
MAX_PAIRS = 2_000
# A post longer than this is cut down to the words around its mentions.
QUOTED_CHARS = 400
CONTEXT_CHARS = 80
# Periods are the bits of a 64-bit number.
YEARS, MONTHS, UNUSUAL_DAYS = 10, 24, 20
AUTHOR_LEVELS = ("place", "chain", "area", "group", "group in area", "all")
EPOCH = date(1970, 1, 1)


class Period(NamedTuple):
    """A range of days, counted from 1970. With no `first` or `last`, it holds undated posts too."""

    title: str
    first: int | None = None
    last: int | None = None


def gather(
    connection: DuckDBPyConnection, first_day: date | None, last_day: date | None, has_posts: bool
) -> Row:
    """All the data that the page draws. Without `has_posts`, none of it comes from a post's text."""
    connection.execute("SET VARIABLE first_day = ?::DATE", [first_day])
    connection.execute("SET VARIABLE last_day = ?::DATE", [last_day])
    query(connection, "report/named")
    days, unusual = query(connection, "report/days"), query(connection, "report/unusual")
    periods = _periods(
        [row["day"] for row in days if row["day"] is not None],
        [row["day"] for row in unusual],
    )
    query(connection, "report/visits", periods=[[period.first, period.last] for period in periods])
    posts = query(connection, "report/posts", max_mentions=MAX_QUOTED_MENTIONS) if has_posts else None
    [(threshold,)] = connection.execute("SELECT link_threshold()").fetchall()
    return {
        "threshold": threshold,
        "places": query(connection, "report/places"),
        "days": days,
        "periods": [period._asdict() for period in periods],
        "authors": {
            row["key"]: row["author_counts"]
            for level in AUTHOR_LEVELS
            for row in query(connection, "report/authors", level=level, period_count=len(periods))
        },
        "unusual": unusual if has_posts else [row | {"words": []} for row in unusual],
        "pairs": query(connection, "report/pairs", max_pairs=MAX_PAIRS),
        "posts": posts and [{"day": post["day"], "parts": _parts(post)} for post in posts],
    }


def _periods(days: Sequence[int], unusual_days: Sequence[int]) -> list[Period]:
    """The periods for which distinct authors are counted."""
    # A mistyped date in the future must not become "the last 7 days".
    today = (date.today() - EPOCH).days + 1
    latest = max((day for day in days if day <= today), default=None)
    recent = [Period(f"Last {count} days", latest - count + 1, latest) for count in (7, 30) if latest]
    return [
        Period("Everything"),
        *recent,
        *_calendar_periods(days, "%Y")[:YEARS],
        *_calendar_periods(days, "%B %Y")[:MONTHS],
        *(Period("", day, day) for day in list(dict.fromkeys(unusual_days))[:UNUSUAL_DAYS]),
    ]


def _calendar_periods(days: Sequence[int], title_format: str) -> list[Period]:
    """From the first to the last day with posts in each year or month, the newest first."""
    periods: dict[str, Period] = {}
    for day in reversed(days):
        title = (EPOCH + timedelta(day)).strftime(title_format)
        periods[title] = periods.get(title, Period(title, day, day))._replace(first=day)
    return list(periods.values()) if len(periods) > 1 else []


def _parts(post: Row) -> list[object]:
    """Plain text, alternating with `[mention, place, confidence]`."""
    text, position, parts = post["text"], 0, list[object]()

    def plain(start: int, stop: int) -> str:
        if len(text) <= QUOTED_CHARS or stop - start <= 2 * CONTEXT_CHARS:
            return str(text[start:stop])
        head = text[start : start + CONTEXT_CHARS] if start else ""
        tail = text[stop - CONTEXT_CHARS : stop] if stop < len(text) else ""
        return f"{head} … {tail}".strip()

    for span in post["spans"]:
        mention = [text[span["start"] : span["stop"]], span["place"], span["confidence"]]
        parts += [plain(position, span["start"]), mention]
        position = span["stop"]
    return [*parts, plain(position, len(text))]
