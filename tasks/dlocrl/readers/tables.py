"""Finds the header in CSV, XLSX and Parquet, and yields the wanted columns in chunks."""

import io
import json
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits
from dlocrl.readers.containers import Member, check_expansion, damaged_file
from dlocrl.readers.delimited import DELIMITERS, Row, leading_rows, rows_after
from dlocrl.readers.records import Chunk, Reject, batched, header_key
from dlocrl.readers.text import lines
from dlocrl.readers.values import EXACT_BELOW

_PLAIN_TYPES = dict.fromkeys((pa.large_string(), pa.string_view()), pa.string()) | dict.fromkeys(
    (pa.large_binary(), pa.binary_view()), pa.binary()
)


@dataclass(frozen=True)
class Headers:
    """The header keys worth reading, and for each column that must be there, its name and keys."""

    wanted: Collection[str]
    required: Mapping[str, Collection[str]]
    may_be_a_list: bool = False
    """Whether a file of one column may leave its commas unquoted."""

    def missing(self, keys: Collection[str]) -> list[str]:
        return [name for name, choices in self.required.items() if not any(key in choices for key in keys)]

    def fit(self, row: Sequence[str]) -> tuple[int, int]:
        keys = {header_key(cell) for cell in row}
        return -len(self.missing(keys)), sum(key in self.wanted for key in keys)

    def positions(self, row: Sequence[str], sample: Sequence[Sequence[str]] = ()) -> dict[str, int]:
        keys = [header_key(cell) for cell in row]
        if missing := self.missing(keys):
            raise MissingColumnsError(missing, sample)
        wanted = Counter(key for key in keys if key in self.wanted)
        if repeated := [key for key, count in wanted.items() if count > 1]:
            raise RefusedFileError("ambiguous", f"two columns are named {repeated[0]}. Rename or remove one.")
        return {key: keys.index(key) for key in wanted}


class MissingColumnsError(RefusedFileError):
    def __init__(self, missing: list[str], sample: Sequence[Sequence[str]]) -> None:
        super().__init__(
            "unknown_format",
            f"it is no known format, or its first {limits.TITLE_ROWS + 1} rows have no header with "
            f"{' and '.join(missing)}. Rename the columns or, for posts and venues, name them under "
            "[columns] in dlocrl.toml.",
        )
        self.missing, self.sample = missing, sample


def table_chunks(member: Member, headers: Headers) -> Iterator[Chunk]:
    if member.kind == "osm":
        raise RefusedFileError("unknown_format", "it is a map from OpenStreetMap, which holds only venues.")
    return {"text": _csv, "xlsx": _xlsx, "parquet": _parquet}[member.kind](member, headers)


def _csv(member: Member, headers: Headers) -> Iterator[Chunk]:
    if member.is_blank:
        damage = [line for line in lines(member) if isinstance(line, Reject)]
        return iter([Chunk(rejects=damage)])
    if b"\0" in member.head[:2]:
        raise RefusedFileError(
            "unknown_format", "it is not text, or is UTF-16 with no mark. Save it as UTF-8."
        )
    readings = {delimiter: leading_rows(member, delimiter) for delimiter in DELIMITERS}
    choices = [(row, line, mark) for mark, rows in readings.items() for line, row in enumerate(rows, 1)]
    header, line, delimiter = max(choices, key=lambda choice: (headers.fit(choice[0]), len(choice[0])))
    positions = headers.positions(header, readings[delimiter])
    if headers.may_be_a_list and len(header) == 1:
        delimiter = "\t"
    return _chunks(rows_after(member, line, delimiter, len(header)), header, positions)


def _xlsx(member: Member, headers: Headers) -> Iterator[Chunk]:
    """The chunks of every sheet that has the required columns."""
    refusals, is_read = [], False
    for rows in _sheets(member):
        sample = list(islice(rows, limits.TITLE_ROWS + 1))
        line, header, _ = max(sample, key=lambda row: headers.fit(row[1]), default=(0, [], 0))
        try:
            positions = headers.positions(header, [cells for _, cells, _ in sample])
        except MissingColumnsError as refusal:
            refusals.append(refusal)
        else:
            is_read = True
            yield from _chunks(chain(sample[line:], rows), header, positions)
    if refusals and not is_read:
        raise refusals[0]


def _sheets(member: Member) -> list[Iterator[Row]]:
    import openpyxl

    # openpyxl has no error type of its own: whatever its XML and zip parsers raise comes through.
    def rows(sheet: Any) -> Iterator[Row]:
        try:
            # Some tools state the wrong size, which would cut the sheet short.
            sheet.reset_dimensions()
            values = sheet.values
            for line, row in enumerate(islice(values, limits.SHEET_ROWS), 1):
                cells = list(map(_cell_text, row))
                yield line, cells, sum(map(len, cells))
            has_more = next(values, None) is not None
        except Exception as error:
            raise damaged_file() from error
        if has_more:
            raise RefusedFileError(
                "too_large", f"a sheet has over {limits.SHEET_ROWS:,} rows. Save it as CSV."
            )

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(member.content, read_only=True, data_only=True, keep_links=False)
    except Exception as error:
        raise damaged_file() from error
    return list(map(rows, book.worksheets))


def _cell_text(value: object) -> str:
    if isinstance(value, int | float) and abs(value) >= EXACT_BELOW:
        return f"{value:.14E}"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    # The format writes a control character, such as CR, as _x000D_.
    text = "" if value is None else str(value)
    return re.sub(r"_x(00[01][0-9A-F])_", lambda escape: chr(int(escape[1], 16)), text)


def _chunks(rows: Iterable[Row | Reject], header: list[str], positions: dict[str, int]) -> Iterator[Chunk]:
    width, names = len(header), set(header)
    for batch, rejects in batched(rows, itemgetter(2)):
        kept, numbers, skipped = [], [], 0
        for line, cells, _ in batch:
            if not any(map(str.strip, cells)):
                continue
            if len(cells) > width and any(map(str.strip, cells[width:])):
                rejects.append(Reject(line, f"the row has {len(cells)} cells and the header {width}"))
            # Files joined end to end repeat the header, perhaps after a byte-order mark.
            elif cells[-1] in names and set(again := [cell.lstrip("\ufeff") for cell in cells]) == names:
                if again != header:
                    raise RefusedFileError(
                        "ambiguous", f"its columns change order at line {line}. Split it there."
                    )
                skipped += 1
            else:
                kept.append(cells if len(cells) >= width else cells + [""] * (width - len(cells)))
                numbers.append(line)
        columns = {key: pa.array([cells[at] for cells in kept], pa.string()) for key, at in positions.items()}
        yield Chunk(columns, numbers, rejects, skipped, _by_key(header))


def _by_key(headers: Iterable[str]) -> dict[str, str]:
    return {header_key(header): header.strip() for header in headers}


def _parquet(member: Member, headers: Headers) -> Iterator[Chunk]:
    try:
        file = pq.ParquetFile(member.content, pre_buffer=False, buffer_size=limits.MIB)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_expansion(member.content.seek(0, io.SEEK_END), sum(group.total_byte_size for group in groups))
        (shapes, crs), schema = _declared_geometry(file), file.schema_arrow
        roots = {key.split(".")[0] for key in headers.wanted}
        read_as = {
            name: "geometry" if name == shapes and "geometry" not in schema.names else name
            for name in schema.names
        }
        names = [name for name in schema.names if header_key(read_as[name]).split(".")[0] in roots]
        empty = [(read_as[field.name], pa.nulls(0, field.type)) for field in schema if field.name in names]
        positions = headers.positions([name for name, _ in _leaves(empty)])
        start, written = 1, _by_key(read_as.values())
        for batch in file.iter_batches(limits.BATCH_ROWS, columns=names, use_threads=False):
            batch.validate(full=True)
            leaves = list(_leaves(zip(batch.column_names, batch.columns, strict=True)))
            columns = {key: leaves[at][1] for key, at in positions.items()}
            yield Chunk(columns, range(start, start + len(batch)), headers=written, crs=crs)
            start += len(batch)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if getattr(error, "errno", None) or isinstance(error, MemoryError):
            raise
        raise damaged_file() from error


def _declared_geometry(file: pq.ParquetFile) -> tuple[str, Any]:
    """The geometry's column and coordinate system, from GeoParquet's metadata or Parquet's own type."""
    metadata = file.metadata.metadata or {}
    try:
        if b"geo" in metadata:
            geo = json.loads(metadata[b"geo"])
            return geo["primary_column"], geo["columns"][geo["primary_column"]].get("crs")
        for column in map(file.schema.column, range(len(file.schema))):
            if (kind := json.loads(column.logical_type.to_json()))["Type"] in ("Geometry", "Geography"):
                crs = kind.get("crs", "")
                return column.name, crs if isinstance(crs, dict) else crs.replace("srid:", "EPSG:")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise damaged_file() from None
    return "", None


def _leaves(columns: Iterable[tuple[str, pa.Array]]) -> Iterator[tuple[str, pa.Array]]:
    """Nested columns under dotted names, in plain types. A list of records becomes one list per field."""
    for name, array in columns:
        kind = array.type
        if isinstance(kind, pa.BaseExtensionType):
            yield from _leaves([(name, array.storage)])
        elif pa.types.is_dictionary(kind):
            yield from _leaves([(name, array.dictionary_decode())])
        elif kind in _PLAIN_TYPES:
            yield name, array.cast(_PLAIN_TYPES[kind])
        elif pa.types.is_struct(kind):
            # A field such as $date is only mongoexport's name for the type.
            names = (name if field.name.startswith("$") else f"{name}.{field.name}" for field in kind)
            yield from _leaves(zip(names, array.flatten(), strict=True))
        elif pa.types.is_map(kind):
            yield from _leaves([(name, array.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))])
        elif pa.types.is_nested(kind):
            lengths = pc.list_value_length(array).fill_null(0).cast(pa.int32())
            offsets = pa.concat_arrays([pa.array([0], pa.int32()), pc.cumulative_sum(lengths)])
            for leaf, values in _leaves([(name, array.flatten())]):
                yield leaf, pa.ListArray.from_arrays(offsets, values)
        else:
            yield name, array
