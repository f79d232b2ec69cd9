"""What the report shows of the tweets. Every query is limited, so a huge store gives a small page."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import accumulate
from operator import itemgetter
from typing import Any
from zoneinfo import ZoneInfo

from duckdb import DuckDBPyConnection

from dlocrl.report.extent import Extent
from dlocrl.resources import read_sql
from dlocrl.store import partitions
from dlocrl.store.database import connect
from dlocrl.workspace import Workspace

Row = dict[str, Any]

MAX_DAYS = 366
MAX_TWEETS = 5_000_000
MAP_VENUES = 1_000
BACKDROP_POINTS = 15_000
TREND_VENUES = 10
EXAMPLE_TWEETS = 6
EXAMPLE_LENGTH = 400
LIST_ROWS = 8


@dataclass(frozen=True)
class Findings:
    first_day: date | None
    """Where the report starts, or None if it covers the whole store."""
    totals: Row
    venues: list[Row]
    extent: Extent | None
    backdrop: list[Row]
    days: list[Row]
    venue_days: list[Row]
    spikes: list[Row]
    categories: list[Row]
    chains: list[Row]
    pairs: list[Row]
    examples: list[Row]
    rejects: list[Row]


def gather(workspace: Workspace) -> Findings:
    with connect(workspace) as connection:
        return _gather(connection, _first_day(workspace))


def _first_day(workspace: Workspace) -> date | None:
    """The start of the newest days that fit the limits, found without reading a tweet."""
    newest_first = [part for part in reversed(partitions.load(workspace).values()) if part.is_dated]
    tweets = accumulate(part.tweets.rows for part in newest_first[:-1])
    for days, (part, count) in enumerate(zip(newest_first, tweets, strict=False), 1):
        if days >= MAX_DAYS or count >= MAX_TWEETS:
            start = datetime.fromisoformat(part.name).replace(tzinfo=UTC)
            return start.astimezone(ZoneInfo(workspace.settings.time_zone)).date()
    return None


def _gather(connection: DuckDBPyConnection, first_day: date | None) -> Findings:
    def rows(sql: str, **parameters: object) -> list[Row]:
        result = connection.execute(sql, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, values, strict=True)) for values in result.fetchall()]

    def query(name: str, **parameters: object) -> list[Row]:
        return rows(read_sql(f"report/{name}.sql"), **parameters)

    def head(macro: str, max_rows: int = LIST_ROWS) -> list[Row]:
        return rows(f"FROM {macro}($first_day, NULL) LIMIT $max_rows", first_day=first_day, max_rows=max_rows)

    venues = query("venues", first_day=first_day, max_rows=MAP_VENUES)
    poi_ids = [venue["poi_id"] for venue in venues]
    extent = Extent.around([(venue["lat"], venue["lon"]) for venue in venues if venue["lat"] is not None])
    return Findings(
        first_day=first_day,
        totals=query("totals", first_day=first_day)[0],
        venues=venues,
        extent=extent,
        backdrop=query("backdrop", **vars(extent.grown(0.5)), max_rows=BACKDROP_POINTS) if extent else [],
        # A UTC day overlaps two local ones.
        days=head("daily_mentions", 2 * MAX_DAYS),
        venue_days=query("venue_days", first_day=first_day, poi_ids=poi_ids[:TREND_VENUES]),
        spikes=head("venue_spikes"),
        categories=head("top_categories"),
        chains=head("top_chains"),
        pairs=head("venue_pairs"),
        examples=query(
            "examples", first_day=first_day, poi_ids=poi_ids[:EXAMPLE_TWEETS], max_length=EXAMPLE_LENGTH
        ),
        rejects=query("rejects", max_rows=LIST_ROWS),
    )


def pieces(text: str, mentions: list[Row]) -> Iterator[tuple[str, Row | None]]:
    """Cut a text at its mentions: each piece, with the mention that it is, if any."""
    position = 0
    for mention in sorted(mentions, key=itemgetter("char_start")):
        yield text[position : mention["char_start"]], None
        position = mention["char_end"]
        yield text[mention["char_start"] : position], mention
    yield text[position:], None
