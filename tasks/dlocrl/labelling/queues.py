"""Which posts to check next."""

from collections.abc import Collection
from typing import Literal

from duckdb import DuckDBPyConnection

from dlocrl.resources import Row, query

Queue = Literal["measure", "top", "improve"]


def next_posts(
    connection: DuckDBPyConnection,
    queue: Queue,
    size: int,
    checked_ids: Collection[str] = (),
    labelled_texts: Collection[str] = (),
) -> list[Row]:
    """The queue's next posts. `labelled_texts` are the user's labels, which a model may have learnt."""
    query(connection, "review/posts", checked_ids=list(checked_ids), labelled_texts=list(labelled_texts))
    drawn = query(connection, f"review/{queue}", size=size)
    items = query(connection, "review/items", tweet_ids=[row["tweet_id"] for row in drawn])
    by_id = {item["tweet_id"]: item for item in items}
    return [by_id[row["tweet_id"]] | row for row in drawn if row["tweet_id"] in by_id]
