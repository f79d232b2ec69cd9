"""Lays objects out as the columns of a table, with nested keys joined by dots."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import pyarrow as pa

from dlocrl.readers import printed
from dlocrl.readers.json_records import Json
from dlocrl.readers.records import Chunk, header_key
from dlocrl.readers.values import as_column, matches, without_mongo_type


def with_parents(keys: Collection[str]) -> frozenset[str]:
    """`user.id` is reached through `user`."""
    return frozenset(key.rsplit(".", steps)[0] for key in keys for steps in range(key.count(".") + 1))


def record_chunk(found: Sequence[tuple[int, Json]], wanted: Collection[str]) -> Chunk:
    """`found` holds each record after its line. `wanted` includes the parents of its keys."""
    records = [record for _, record in found]
    names = dict.fromkeys(name for record in records for name in record)
    return Chunk(
        _columns(records, wanted),
        [line for line, _ in found],
        headers={header_key(name): name for name in names},
    )


def with_cells_opened(columns: Mapping[str, pa.Array], wanted: Collection[str]) -> dict[str, pa.Array]:
    """pandas, DuckDB and GDAL print an object into one cell. Its fields become columns too."""
    parents = {key.rpartition(".")[0] for key in wanted} - {"tweet"}  # "tweet" is more often the text.
    opened = dict(columns)
    for key, column in columns.items():
        opening = r"""^\[?\s*\{\s*u?['"][^,:]*['"]\s*:""" if key in parents else r"""^\{\s*u?['"]\$"""
        if key == "geometry":  # GeoJSON is read as it stands.
            opening = r"""^\{\s*(?:u?'|"location")"""
        if column.type == pa.string() and (is_object := matches(column, opening)).true_count:
            cells = zip(column.to_pylist(), is_object.to_pylist(), strict=True)
            records = [{key: (is_open and printed.parse(cell)) or cell} for cell, is_open in cells]
            del opened[key]
            opened = _columns(records, wanted) | opened
    return opened


def nested_records(chunk: Chunk, paths: Collection[str]) -> list[Json]:
    """The rows as objects again, with those of the dotted `paths` that hold a value."""
    records: list[Json] = [{} for _ in chunk.lines]
    for path in paths:
        *steps, last = path.split(".")
        for record, value in zip(records, chunk.pick([header_key(path)]).to_pylist(), strict=True):
            if value is not None:
                for step in steps:
                    record = record.setdefault(step, {})
                record[last] = value
    return records


def _columns(records: Sequence[Json], wanted: Collection[str]) -> dict[str, pa.Array]:
    rows = [dict(_flatten(record, wanted)) for record in records]
    return {key: as_column([row.get(key) for row in rows]) for key in set().union(*rows)}


def _flatten(record: Json, wanted: Collection[str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if (key := prefix + header_key(name)) not in wanted:
            continue
        value = without_mongo_type(value)
        if isinstance(value, dict):
            if key == "geometry" and "type" in value:
                yield key, msgspec.json.encode(value).decode()
            elif f"{key}.value" in wanted:  # A map, such as names by language. Parquet has the same column.
                yield f"{key}.value", list(value.values())
            else:
                yield from _flatten(value, wanted, f"{key}.")
        elif not (isinstance(value, list) and value):
            yield key, value
        elif isinstance(without_mongo_type(value[0]), dict):
            items = [dict(_flatten(item, wanted, f"{key}.")) for item in value if isinstance(item, dict)]
            yield from ((field, [item.get(field) for item in items]) for field in set().union(*items))
        elif f"{key}.value" in wanted:  # A map as pairs.
            yield f"{key}.value", [pair[-1] for pair in value if pair and isinstance(pair, list)]
        else:
            yield key, value
