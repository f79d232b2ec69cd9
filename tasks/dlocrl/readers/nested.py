"""Lays objects out as the columns of a table, with nested keys joined by dots."""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, chain, compress, pairwise
from typing import Any

import pyarrow as pa
from msgspec.json import encode

from dlocrl.readers import printed
from dlocrl.readers.json_records import Json, objects
from dlocrl.readers.records import Chunk, header_key
from dlocrl.readers.values import as_column, matches, without_mongo_type


def with_parents(keys: Collection[str]) -> frozenset[str]:
    """The dotted keys and all their parents: `user.id` brings `user`."""
    return frozenset(key.rsplit(".", steps)[0] for key in keys for steps in range(key.count(".") + 1))


def record_chunk(found: Sequence[tuple[int, Json]], wanted: Collection[str]) -> Chunk:
    """The `wanted` fields of (line, record) pairs as columns. `wanted` includes its keys' parents."""
    records = [record for _, record in found]
    names = dict.fromkeys(chain.from_iterable(records))
    return Chunk(
        _columns(records, wanted),
        [line for line, _ in found],
        headers={header_key(name): name for name in names},
    )


def with_cells_opened(chunk: Chunk, wanted: Collection[str]) -> dict[str, pa.Array]:
    """The columns, and one for each field of an object that pandas, DuckDB or GDAL printed into a cell."""
    parents = {key.rpartition(".")[0] for key in wanted} - {"tweet"}  # "tweet" is more often the text.
    opened = dict(chunk.columns)
    for key, column in chunk.columns.items():
        opening = r"""^\[?\s*\{\s*u?['"][^,:]*['"]\s*:""" if key in parents else r"""^\{\s*u?['"]\$"""
        if key == "geometry":  # GeoJSON is read as it stands.
            opening = r"""^\{\s*(?:u?'|"location")"""
        if column.type == pa.string() and (is_object := matches(column, opening)).true_count:
            cells = zip(column.to_pylist(), is_object.to_pylist(), strict=True)
            values = [(is_open and printed.parse(cell)) or cell for cell, is_open in cells]
            if str in map(type, compress(values, is_object.to_pylist())):
                chunk.warnings.append(f"some objects under {key} are {printed.UNREADABLE}, and stay text.")
            del opened[key]
            opened = _columns([{key: value} for value in values], wanted) | opened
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
    return {key: as_column(values) for key, values in _fields(records, wanted).items()}


def _fields(records: Sequence[Json], wanted: Collection[str], prefix: str = "") -> dict[str, list[Any]]:
    fields: dict[str, list[Any]] = {}
    for name in dict.fromkeys(chain.from_iterable(records)):
        if (key := prefix + header_key(name)) in wanted:
            for leaf, values in _leaves(key, [record.get(name) for record in records], wanted):
                if leaf in fields:  # Records may spell one key in several ways.
                    values = [
                        old if new is None else new for old, new in zip(fields[leaf], values, strict=True)
                    ]
                fields[leaf] = values
    return fields


def _leaves(key: str, values: list[Any], wanted: Collection[str]) -> Iterator[tuple[str, list[Any]]]:
    """The columns that one key's values make. A list of objects becomes one list for each field."""
    if {dict, list}.isdisjoint(map(type, values)):
        yield key, values
        return
    values = list(map(without_mongo_type, values))
    if key == "geometry":
        values = [encode(one).decode() if type(one) is dict and "type" in one else one for one in values]
    elif f"{key}.value" in wanted and any(maps := list(map(_map_values, values))):
        yield f"{key}.value", maps
        return
    is_nested = [
        type(without_mongo_type(one[0]) if type(one) is list and one else one) is dict for one in values
    ]
    if any(one is not None and not nested for one, nested in zip(values, is_nested, strict=True)):
        yield key, [None if nested else one for one, nested in zip(values, is_nested, strict=True)]
    if list not in set(map(type, compress(values, is_nested))):
        yield from _fields([one if type(one) is dict else {} for one in values], wanted, f"{key}.").items()
        return
    groups = list(map(objects, values))
    edges = list(accumulate(map(len, groups), initial=0))
    for leaf, items in _fields(list(chain.from_iterable(groups)), wanted, f"{key}.").items():
        yield leaf, [items[start:end] for start, end in pairwise(edges)]


def _map_values(value: object) -> list[Any] | None:
    """The values of a map, such as names by language, which may be written as a list of pairs."""
    if isinstance(value, list):
        return [pair[-1] for pair in value if pair and isinstance(pair, list)]
    return list(value.values()) if isinstance(value, dict) else None
