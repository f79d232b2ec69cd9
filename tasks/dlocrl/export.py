"""Writes a query's result as a table, CSV, XLSX, JSON lines, GeoJSON or Parquet, a batch at a time."""

import csv
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from tabulate import tabulate

from dlocrl.errors import DlocrlError
from dlocrl.plain_text import json_text, one_line, spreadsheet_cell
from dlocrl.workbook import write_workbook

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

BATCH_ROWS = 2_000
NUMBER_TYPES = ("int", "integer", "float", "double", "decimal")
# JSON has no form for these, and a 32-bit 0.93 would otherwise be written as 0.9300000071525574.
JSON_CASTS = {"float": "::VARCHAR::DOUBLE", "interval": "::VARCHAR", "geometry": "::VARCHAR"}


def text_table(
    rows: Sequence[Sequence[object]], headers: Sequence[str] = (), is_number: Sequence[bool] = ()
) -> str:
    table: str = tabulate(
        [["" if cell is None else one_line(str(cell)) for cell in row] for row in rows],
        [one_line(header) for header in headers],
        tablefmt="simple" if headers else "plain",
        colalign=["right" if flag else "left" for flag in is_number] if rows else None,
        disable_numparse=True,
    )
    return table


def write_table(result: "DuckDBPyRelation", stream: TextIO) -> None:
    """An aligned table. A long one repeats its header with each batch, whose widths may differ."""
    is_number = [kind.id.endswith(NUMBER_TYPES) for kind in result.types]
    batches = _text_batches(result)
    stream.write(text_table(next(batches, []), result.columns, is_number) + "\n")
    for rows in batches:
        stream.write("\n" + text_table(rows, result.columns, is_number) + "\n")


def write_csv(result: "DuckDBPyRelation", stream: TextIO) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(spreadsheet_cell, result.columns))
    for rows in _text_batches(result):
        writer.writerows([cell and spreadsheet_cell(cell) for cell in row] for row in rows)


def write_xlsx(result: "DuckDBPyRelation", stream: TextIO) -> None:
    """A workbook in which numbers, days and times keep their types. Ids and all else are text."""
    if stream.isatty():
        raise DlocrlError("XLSX is not text: name a file with --output.")
    columns = enumerate(zip(result.columns, result.types, strict=True), 1)
    casts = (f"#{place}{_sheet_cast(name, kind.id)}" for place, (name, kind) in columns)
    write_workbook(result.columns, _rows(result.select(", ".join(casts))), stream.buffer)


def _sheet_cast(name: str, kind: str) -> str:
    if kind.startswith("timestamp"):
        return "::TIMESTAMP"
    is_id = name.lower().split("_")[-1] in ("id", "key")
    is_kept = kind.endswith((*NUMBER_TYPES, "date", "boolean")) and not is_id
    return JSON_CASTS.get(kind, "") if is_kept else "::VARCHAR"


def write_jsonl(result: "DuckDBPyRelation", stream: TextIO) -> None:
    stream.writelines(json_text(record) + "\n" for record in _records(result))


def write_geojson(result: "DuckDBPyRelation", stream: TextIO) -> None:
    """A feature for each row. That of a row with no point has no geometry."""
    records = _records(_with_point(result, "[lon::DOUBLE, lat::DOUBLE]"))
    stream.write('{"type":"FeatureCollection","features":[')
    for index, record in enumerate(records):
        point = record.pop("_point")
        geometry = point and {"type": "Point", "coordinates": point}
        feature = {"type": "Feature", "geometry": geometry, "properties": record}
        stream.write((",\n" if index else "\n") + json_text(feature))
    stream.write("\n]}\n")


def write_parquet(result: "DuckDBPyRelation", stream: TextIO) -> None:
    if stream.isatty():
        raise DlocrlError("Parquet is not text: name a file with --output.")
    # Only DuckDB's own writer keeps all of its types and adds GeoParquet's metadata, and it needs a file.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "result.parquet"
        result.write_parquet(str(path))
        with path.open("rb") as written:
            shutil.copyfileobj(written, stream.buffer)


def write_geoparquet(result: "DuckDBPyRelation", stream: TextIO) -> None:
    located = _with_point(result, "('POINT(' || lon || ' ' || lat || ')')::GEOMETRY")
    write_parquet(located.select("* RENAME (_point AS geometry)"), stream)


WRITERS: Mapping[str, Callable[["DuckDBPyRelation", TextIO], None]] = {
    "table": write_table,
    "csv": write_csv,
    "xlsx": write_xlsx,
    "jsonl": write_jsonl,
    "geojson": write_geojson,
    "parquet": write_parquet,
    "geoparquet": write_geoparquet,
}


def _text_batches(result: "DuckDBPyRelation") -> Iterator[list[tuple[str | None, ...]]]:
    """Full batches, however few rows DuckDB hands over at a time."""
    rows = _rows(result.select("COLUMNS(*)::VARCHAR"))
    while batch := list(islice(rows, BATCH_ROWS)):
        yield batch


def _rows(result: "DuckDBPyRelation") -> Iterator[tuple[Any, ...]]:
    for batch in result.to_arrow_reader(BATCH_ROWS):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _records(result: "DuckDBPyRelation") -> Iterator[dict[str, Any]]:
    # Selecting gives repeated column names a suffix, so that none is lost as a key.
    result = result.select("*")
    casts = (f"#{place}{JSON_CASTS.get(kind.id, '')}" for place, kind in enumerate(result.types, 1))
    for batch in result.select(", ".join(casts)).to_arrow_reader(BATCH_ROWS):
        yield from batch.rename_columns(result.columns).to_pylist()


def _with_point(result: "DuckDBPyRelation", point: str) -> "DuckDBPyRelation":
    if not {"lat", "lon"} <= {name.lower() for name in result.columns}:
        raise DlocrlError("A map needs columns named lat and lon: add them to the query.")
    is_on_earth = "abs(lat::DOUBLE) <= 90 AND abs(lon::DOUBLE) <= 180"
    return result.select(f"*, CASE WHEN {is_on_earth} THEN {point} END AS _point")
