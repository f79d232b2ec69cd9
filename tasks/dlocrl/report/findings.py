"""What the report shows of the tweets. Every query is limited, so a huge store gives a small page."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from operator import itemgetter
from typing import Any

from duckdb import DuckDBPyConnection

from dlocrl.report.extent import Extent
from dlocrl.resources import read_sql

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


def gather(connection: DuckDBPyConnection) -> Findings:
    def rows(sql: str, **parameters: object) -> list[Row]:
        result = connection.execute(sql, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, values, strict=True)) for values in result.fetchall()]

    def query(name: str, **parameters: object) -> list[Row]:
        return rows(read_sql(f"report/{name}.sql"), **parameters)

    first_day = query("period", max_days=MAX_DAYS, max_tweets=MAX_TWEETS)[0]["first_day"]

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
