"""One Parquet file of tweets and one of each layer for each UTC day, each described by its own metadata.

A tweet takes the next position in its partition when it arrives. A layer's file says up to which
position it is complete, and what made it; the tweets beyond that position are pending.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dlocrl.schema.declaration import Table
from dlocrl.schema.store import TWEETS
from dlocrl.store.cache import cached
from dlocrl.store.layers import LAYERS, LayerName
from dlocrl.workspace import Workspace

PLACEHOLDER = "0-empty"
UNDATED = "undated"
UNDATED_TWEETS_PER_FILE = 250_000
ROWS_PER_GROUP = 100_000
_METADATA_KEY = b"dlocrl"
_REPETITIVE = [
    *("lang", "source", "dump", "dump_id", "link_status", "poi_id", "poi_name", "category", "chain"),
    *("type", "kb_title", "catalog_version", "knowledge_version", "model_version"),
]


class TweetsInfo(msgspec.Struct, frozen=True):
    rows: int = 0
    next_position: int = 0
    id_range: tuple[str, str] | None = None


class Stamp(msgspec.Struct, frozen=True):
    """What a layer's rows are made with. The `catalog` of entities is the knowledge base."""

    catalog: str
    model: str
    overrides: str = ""
    layer: LayerName = "mentions"


class Span(msgspec.Struct, frozen=True):
    """The positions from the span before up to `stop`. The counts leave out retweets."""

    stop: int
    stamp: Stamp
    tweets: int
    linked_tweets: int
    planned_at: datetime | None = None
    """When the run that published the span fixed its versions."""
    had_entity_model: bool = False


class MentionsInfo(msgspec.Struct, frozen=True):
    rows: int = 0
    spans: tuple[Span, ...] = ()

    @property
    def until(self) -> int:
        return self.spans[-1].stop if self.spans else 0


Info = TypeVar("Info", TweetsInfo, MentionsInfo)


@dataclass(frozen=True)
class Partition:
    name: str
    tweets: TweetsInfo
    mentions: MentionsInfo
    """Of the layer that the partition was loaded for."""

    @property
    def is_dated(self) -> bool:
        return not self.name.startswith(UNDATED)

    @property
    def is_pending(self) -> bool:
        return self.mentions.until < self.tweets.next_position

    def is_stale(self, current: Stamp) -> bool:
        return any(span.stamp != current for span in self.mentions.spans)


def path_of(workspace: Workspace, table: Table, name: str) -> Path:
    return workspace.store / table.name / f"{name}.parquet"


def load(workspace: Workspace, layer: LayerName = "mentions") -> dict[str, Partition]:
    """Every partition by name: days in order, then the undated."""
    mentions = _index(workspace, LAYERS["mentions"].table, MentionsInfo)
    if layer == "entities":
        entities = _index(workspace, LAYERS[layer].table, MentionsInfo)
        mentions = entities | {
            name: _with_gap(entities.get(name, MentionsInfo()), places) for name, places in mentions.items()
        }
    return {
        name: Partition(name, tweets, mentions.get(name, MentionsInfo()))
        for name, tweets in _index(workspace, TWEETS, TweetsInfo).items()
    }


def _with_gap(entities: MentionsInfo, places: MentionsInfo) -> MentionsInfo:
    """Tweets annotated before there was an entity model count as stale, and not as pending.

    Otherwise the first night with such a model would go through the whole history.
    """
    skipped = max((span.stop for span in places.spans if not span.had_entity_model), default=0)
    if skipped <= entities.until:
        return entities
    return MentionsInfo(entities.rows, (*entities.spans, Span(skipped, Stamp("", "", "", "entities"), 0, 0)))


def open_undated(partitions: dict[str, Partition]) -> str:
    """Where undated tweets go next. A full file is left alone, or each night would rewrite them all."""
    undated = [partition for partition in partitions.values() if not partition.is_dated]
    if undated and undated[-1].tweets.rows < UNDATED_TWEETS_PER_FILE:
        return undated[-1].name
    return f"{UNDATED}-{int(undated[-1].name.split('-')[1]) + 1 if undated else 1:06}"


def _index(workspace: Workspace, table: Table, kind: type[Info]) -> dict[str, Info]:
    def describe(path: Path) -> Info:
        return msgspec.json.decode(pq.read_metadata(path).metadata[_METADATA_KEY], type=kind)

    paths = sorted(p for p in (workspace.store / table.name).glob("[!.]*.parquet") if p.stem != PLACEHOLDER)
    return {path.stem: info for path, info in cached(workspace, table.name, paths, describe, kind).items()}


def read(
    path: Path, start: int = 0, stop: int | None = None, columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    """The rows at the positions from `start` up to `stop`, a row group at a time."""
    if not path.exists() or stop == start:
        return
    with pq.ParquetFile(path) as file:
        at = [column.path for column in file.schema].index("position")
        for number in range(file.num_row_groups):
            positions = file.metadata.row_group(number).column(at).statistics
            end = positions.max + 1 if stop is None else stop
            if positions.max >= start and positions.min < end:
                rows = file.read_row_group(number, columns, use_threads=False)
                yield rows if start <= positions.min and positions.max < end else between(rows, start, end)


def between(rows: pa.Table, start: int, stop: int) -> pa.Table:
    first, end = rows["position"].to_numpy().searchsorted([start, stop])
    return rows.slice(first, end - first)


def numbered(tables: Iterable[pa.Table], start: int) -> Iterator[pa.Table]:
    """Give tweets the positions from `start` on."""
    for rows in tables:
        positions = pa.array(np.arange(start, start + len(rows)))
        yield rows.set_column(rows.column_names.index("position"), "position", positions)
        start += len(rows)


def regroup(tables: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """The same rows in tables of `size`, but for the last."""
    held: list[pa.Table] = []
    count = 0
    for table in tables:
        held.append(table)
        count += len(table)
        while count >= size:
            joined = pa.concat_tables(held)
            yield joined.slice(0, size)
            held, count = [joined.slice(size)], count - size
    if count:
        yield pa.concat_tables(held)


def write_tweets(path: Path, tables: Iterable[pa.Table], next_position: int) -> None:
    ids: list[str] = []
    ends = [next_position]

    def observed() -> Iterator[pa.Table]:
        for table in filter(len, tables):
            ids.extend(pc.min_max(table["tweet_id"]).as_py().values())
            ends.append(table["position"][-1].as_py() + 1)
            yield table

    _write(
        path,
        TWEETS,
        observed(),
        lambda rows: TweetsInfo(rows, max(ends), (min(ids), max(ids)) if ids else None),
    )


def write_mentions(
    path: Path, tables: Iterable[pa.Table], spans: Iterable[Span], layer: LayerName = "mentions"
) -> None:
    _write(path, LAYERS[layer].table, tables, lambda rows: MentionsInfo(rows, tuple(spans)))


def _write(
    path: Path, table: Table, tables: Iterable[pa.Table], describe: Callable[[int], msgspec.Struct]
) -> None:
    rows = 0
    with pq.ParquetWriter(
        path,
        table.arrow,
        compression="zstd",
        use_dictionary=_REPETITIVE,
        write_statistics=["tweet_id", "author_id", "created_at", "position"],
        store_schema=False,
    ) as writer:
        for group in regroup(tables, ROWS_PER_GROUP):
            writer.write_table(group)
            rows += len(group)
        writer.add_key_value_metadata({_METADATA_KEY: msgspec.json.encode(describe(rows))})
