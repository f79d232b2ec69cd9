"""Delta tables with one Parquet file for each partition, changed only by transactions.

A transaction commits as the version after the one that it read, or starts again. A file is named
`<partition>_<version>_<token>.parquet`. If the table has reached that version and does not list the file, it
was replaced or its commit failed, and it is dead: safe to remove.
"""

import os
import random
import secrets
import sys
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError, TableNotFoundError
from deltalake.transaction import AddAction, CommitProperties, RemoveAction
from deltalake.transaction import Transaction as AppTransaction

from dlocrl.lake.locations import Entry, Location, describe, list_files, put_file, scratch, storage_options
from dlocrl.schema.declaration import Table

Result = TypeVar("Result")

ROWS_PER_GROUP = 100_000
ROWS_PER_PART = 250_000
WHOLE = "all"
_DELETIONS = "dlocrl.deletions"
_ID_PREFIX = 12
_MOST_SNAPSHOTS = 64
_snapshots: dict[Location, tuple["Snapshot", Entry | None]] = {}
StorageError = DeltaError


class ConflictError(Exception):
    """Another writer got there first, so the work must be decided again."""


@dataclass(frozen=True)
class LakeTable:
    declared: Table
    location: Location
    scratch_dir: Path
    partition_column: str = "part"
    statistics: tuple[str, ...] = ()
    """The columns whose range the log records for each file. Never text or authors."""
    after_commit: Callable[["LakeTable"], None] = lambda table: None

    def snapshot(self) -> "Snapshot":
        """The latest version. Looking for a newer one costs far less than reading the log again."""
        known, entry = _snapshots.get(self.location, (None, None))
        if (
            known is None
            or describe(self.log_entry(known.version)) != entry
            or self.log_entry(known.version + 1).exists()
        ):
            known = Snapshot(self, self._open())
            if len(_snapshots) >= _MOST_SNAPSHOTS:
                _snapshots.clear()
            _snapshots[self.location] = (
                known,
                describe(self.log_entry(known.version)) if known.delta else None,
            )
        return known

    def log_entry(self, version: int) -> Location:
        return self.location / "_delta_log" / f"{version:020}.json"

    def transact(self, change: Callable[["Transaction"], Result]) -> Result:
        """Call `change` on the latest version until its commit is the next one."""
        pause = 0.02
        while True:
            with scratch(self.scratch_dir) as folder:
                transaction = Transaction(self, self.snapshot().delta, folder)
                try:
                    result = change(transaction)
                    transaction.commit()
                    return result
                except Exception:
                    # A conflict may also show as a missing file, which a deletion has since purged.
                    latest = self.snapshot()
                    for name in latest.dead(file.path for file in transaction.added):
                        (self.location / name).unlink(missing_ok=True)
                    if latest.version == transaction.version:
                        raise
            time.sleep(random.uniform(0, pause))
            pause = min(1, 2 * pause)

    def dead_files(self) -> dict[Location, float]:
        """The files that were replaced or never committed, each with the time of its successor."""
        files = list_files(self.location)
        names = sorted((name for name in files if "/" not in name), key=lambda name: name.split("_"))
        successors = {
            name: after if after.split("_")[0] == name.split("_")[0] else name
            for name, after in zip(names, [*names[1:], ""], strict=False)
        }
        return {
            self.location / name: files[successors[name]].modified for name in self.snapshot().dead(names)
        }

    @property
    def schema(self) -> pa.Schema:
        return self.declared.arrow.append(pa.field(self.partition_column, pa.string()))

    @property
    def uri(self) -> str:
        return self.location.as_uri() if isinstance(self.location, Path) else str(self.location)

    def _open(self) -> DeltaTable | None:
        with suppress(TableNotFoundError):
            return DeltaTable(self.uri, storage_options=storage_options())
        return None

    def create(self) -> DeltaTable:
        configuration = {
            "delta.dataSkippingStatsColumns": ",".join(self.statistics or self.declared.arrow.names[:1]),
            "delta.checkpointInterval": "10",
            "delta.logRetentionDuration": "interval 3 days",
        }
        try:
            DeltaTable.create(
                self.uri,
                self.schema,
                "ignore",
                self.partition_column,
                self.declared.name,
                self.declared.description,
                configuration,
                storage_options(),
                commit_properties=CommitProperties(max_commit_retries=0),
            )
        except DeltaError:
            if self._open() is None:
                raise
        return DeltaTable(self.uri, 0, storage_options())


@dataclass(frozen=True)
class DataFile:
    snapshot: "Snapshot" = field(repr=False, compare=False)
    index: int
    name: str
    rows: int

    @property
    def location(self) -> Location:
        return self.snapshot.table.location / self.name

    @property
    def partition(self) -> str:
        return self.name.partition("_")[0]

    def statistic(self, kind: str, column: str) -> Any:
        """`min`, `max` or `null_count`. A time is in microseconds."""
        return self.snapshot.log_column(f"{kind}.{column}")[self.index]


@dataclass
class Snapshot:
    """A table at one version. Until its first commit, a table is empty at version 0."""

    table: LakeTable
    delta: DeltaTable | None

    def __post_init__(self) -> None:
        self.version = self.delta.version() if self.delta else 0
        self._columns: dict[str, list[Any]] = {}

    @cached_property
    def files(self) -> dict[str, DataFile]:
        """By partition, in order."""
        listed = zip(self.log_column("path"), self.log_column("num_records"), strict=True)
        files = {name.split("_")[0]: DataFile(self, at, name, rows) for at, (name, rows) in enumerate(listed)}
        return {partition: files[partition] for partition in sorted(files)}

    @cached_property
    def _log(self) -> pa.Table:
        assert self.delta
        # `pa.table` would import pandas.
        return pa.RecordBatchReader.from_stream(self.delta.get_add_actions(flatten=True)).read_all()

    def log_column(self, name: str) -> list[Any]:
        if self.version and name not in self._columns:
            column = self._log[name]
            is_time = pa.types.is_timestamp(column.type)
            chunks = (chunk.view(pa.int64()) if is_time else chunk for chunk in column.chunks)
            self._columns[name] = [value for chunk in chunks for value in chunk.to_pylist()]
        return self._columns.get(name, [])

    @property
    def deletions_applied(self) -> int:
        return (self.delta and self.delta.transaction_version(_DELETIONS)) or 0

    def dead(self, names: Iterable[str]) -> list[str]:
        live = set(self.log_column("path"))
        ours = (name for name in names if name.count("_") == 2)
        return [name for name in ours if name not in live and int(name.split("_")[1]) <= self.version]

    def read(self, partition: str) -> Iterator[pa.Table]:
        return read_groups(self.files[partition].location) if partition in self.files else iter(())

    def records(self, kind: type[Result]) -> list[Result]:
        """The rows of a small table."""
        return msgspec.convert(self._rows, list[kind])  # type: ignore[valid-type]

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        # Times as text, since making a zoned time in Python imports pandas.
        declared = self.table.declared.arrow
        plain = pa.schema(f.with_type(pa.string()) if pa.types.is_timestamp(f.type) else f for f in declared)
        return [
            row for part in self.files for rows in self.read(part) for row in rows.cast(plain).to_pylist()
        ]

    def overlapping(self, columns: Sequence[str], ranges: Sequence[tuple[str, str]]) -> list[DataFile]:
        """The files in which one of `columns` may hold an id from one of the sorted ranges."""
        lows, reach = [low for low, _ in ranges], list(accumulate((high for _, high in ranges), max))

        def overlaps(low: str | None, high: str) -> bool:
            return low is not None and (at := bisect_right(lows, high)) > 0 and reach[at - 1] >= low

        return [
            file
            for file in self.files.values()
            if any(overlaps(file.statistic("min", name), file.statistic("max", name)) for name in columns)
        ]

    def open_part(self, prefix: str) -> str:
        """The numbered partition that new rows join. A full one is left alone, so appends stay cheap."""
        last = max((name for name in self.files if name.startswith(prefix)), default=None)
        if last and self.files[last].rows < ROWS_PER_PART:
            return last
        return f"{prefix}-{int(last.rpartition('-')[2]) + 1 if last else 1:06}"


@dataclass
class Transaction(Snapshot):
    scratch: Path
    added: list[AddAction] = field(default_factory=list)
    removed: list[RemoveAction] = field(default_factory=list)
    applies_deletions: int | None = None

    def replace(self, partition: str, tables: Iterable[pa.Table]) -> None:
        """Make these the partition's rows."""
        table, values, now = self.table, {self.table.partition_column: partition}, int(time.time() * 1000)
        path = self.scratch / f"{partition}_{self.version + 1:08}_{secrets.token_hex(5)}.parquet"
        metadata = write_parquet(path, table.declared.arrow, tables, table.statistics)
        if metadata.num_rows:
            statistics = _statistics(metadata, table.statistics)
            self.added.append(AddAction(path.name, path.stat().st_size, values, now, True, statistics))
        if partition in self.files:
            self.removed.append(RemoveAction(self.files[partition].name, True, now, None, dict(values)))

    def replace_records(self, records: Iterable[msgspec.Struct]) -> None:
        # Through JSON, since Arrow's own conversion imports pandas.
        lines = msgspec.json.Encoder().encode_lines(list(records))
        parsing = pyarrow.json.ParseOptions(self.table.declared.arrow, unexpected_field_behavior="error")
        reading = pyarrow.json.ReadOptions(block_size=len(lines) + 1)
        self.replace(WHOLE, [pyarrow.json.read_json(BytesIO(lines), reading, parsing)] if lines else [])

    def commit(self) -> None:
        table, applies = self.table, self.applies_deletions
        if not (self.added or self.removed or applies):
            return
        delta = self.delta or table.create()
        # Together, since each waits for the disk or the network.
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda f: put_file(self.scratch / f.path, table.location / f.path), self.added))
        marks = [AppTransaction(_DELETIONS, applies)] if applies else None
        delta.create_write_transaction(
            [*self.removed, *self.added],
            "append",
            table.schema,
            table.partition_column,
            commit_properties=CommitProperties(max_commit_retries=0, app_transactions=marks),
        )
        if isinstance(entry := table.log_entry(self.version + 1), Path):
            # Without this, a power cut could leave it empty.
            with entry.open("rb") as written:
                os.fsync(written.fileno())
        # The commit stands even if this fails, and the next run does it again.
        with suppress(OSError):
            table.after_commit(table)


def read_groups(
    location: Location, columns: Sequence[str] | None = None, start: int = 0, stop: int = sys.maxsize
) -> Iterator[pa.Table]:
    """The rows from `start` up to `stop`, a row group at a time."""
    with location.open("rb") as stream, pq.ParquetFile(stream) as file:
        first = 0
        for number in range(file.num_row_groups):
            end = first + file.metadata.row_group(number).num_rows
            if first < stop and start < end:
                rows = file.read_row_group(number, columns, use_threads=False)
                yield rows[max(0, start - first) : stop - first]
            first = end


def marked(location: Location, *row_numbers: Any) -> Iterator[tuple[Any, ...]]:
    """Each row group, and for each list of the file's row numbers a mask of those in that group."""
    import numpy as np

    start = 0
    for rows in read_groups(location):
        numbers, start = np.arange(start, start + len(rows)), start + len(rows)
        yield rows, *(np.isin(numbers, np.asarray(some, np.int64)) for some in row_numbers)


def regroup(tables: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """The same rows in tables of `size`, but for the last."""
    held: list[pa.Table] = []
    for table in tables:
        held.append(table)
        while sum(map(len, held)) >= size:
            joined = pa.concat_tables(held)
            yield joined.slice(0, size)
            held = [joined.slice(size)]
    if any(map(len, held)):
        yield pa.concat_tables(held)


def write_parquet(
    path: Path, schema: pa.Schema, tables: Iterable[pa.Table], statistics: Sequence[str] = ()
) -> pq.FileMetaData:
    repetitive = [name for name in schema.names if name not in ("tweet_id", "text", "created_at")]
    with pq.ParquetWriter(
        path, schema, compression="zstd", use_dictionary=repetitive, write_statistics=list(statistics)
    ) as writer:
        for group in regroup((rows.cast(schema) for rows in tables), ROWS_PER_GROUP):
            writer.write_table(group)
    return pq.read_metadata(path)


def _statistics(metadata: pq.FileMetaData, columns: Sequence[str]) -> str:
    paths = [metadata.schema.column(at).path for at in range(metadata.num_columns)]
    found: dict[str, dict[str, Any]] = {"minValues": {}, "maxValues": {}, "nullCount": {}}
    for name in columns:
        groups = [metadata.row_group(n).column(paths.index(name)) for n in range(metadata.num_row_groups)]
        found["nullCount"][name] = sum(group.statistics.null_count for group in groups)
        if ranged := [group.statistics for group in groups if group.statistics.has_min_max]:
            low, high = min(part.min for part in ranged), max(part.max for part in ranged)
            if name.endswith("_id"):
                # The log outlives the files, so it gets bounds that name no post.
                low, high = low[:_ID_PREFIX], high[:_ID_PREFIX] + "\U0010ffff"
            found["minValues"][name], found["maxValues"][name] = low, high
    return msgspec.json.encode({"numRecords": metadata.num_rows, **found}).decode()
