"""Splits JSON into records, whether it is lines, an array or indented objects, and follows paths in them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import msgspec
import pyarrow as pa

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits
from dlocrl.readers.containers import Member, read_whole
from dlocrl.readers.records import Chunk, Reject, header_key
from dlocrl.readers.text import NOT_UTF8, lines
from dlocrl.readers.values import as_text

Json = dict[str, Any]
Getter = Callable[[Json], Any]
T = TypeVar("T")

NOT_JSON = "not valid JSON, or cut short"
NOT_AN_OBJECT = "not a JSON object"
SCRIPT_PREFIX = re.compile(rb"\s*(?:window\.YTD|Grailbird\.data)\.(\w+)[\w.]*\s*=\s*")

_OPENING = re.compile(rb'\s*(?:\{\s*["}]|\[\s*(?:[\[{]|\]\s*$))')
# No single document has a whole object on one line and then, with no comma, another.
_TWO_LINES = re.compile(rb'^\{"[^\n]*\}\s*\n(?:\{|\Z)', re.MULTILINE)
_BETWEEN_DOCUMENTS = re.compile(rb"(?<=\n[}\]])\s*(?=[{\[])")
_ESCAPE = re.compile(rb"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2})|\\)", re.IGNORECASE)
_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


def is_json(member: Member) -> bool:
    head = member.head
    return member.kind == "text" and bool(
        _OPENING.match(head) or SCRIPT_PREFIX.match(head) or _is_lines(head)
    )


def json_records(
    member: Member, decode: Callable[[bytes], Any] = msgspec.json.decode
) -> Iterator[tuple[int, Json, int] | Reject]:
    """Each object with its line and its size. In a file that is one array, the line is its place there."""
    is_lines, found = _is_lines(member.head), lines(member, first_limit=limits.WHOLE_BYTES)
    first = next((line for line in found if isinstance(line, Reject) or line[1].strip()), None)
    if first is None:
        return
    if isinstance(first, Reject) or is_lines or _is_closed(first[1]):
        for line in chain([first], found):
            if isinstance(line, Reject):
                yield line
            elif line[1].startswith(b"{"):
                yield decode_record(*line, decode)
            elif text := line[1].removeprefix(b"\xef\xbb\xbf").strip():
                yield from _records(line[0], text, decode)
        return
    prefix = SCRIPT_PREFIX.match(first[1])
    whole = read_whole(member.content, first[1][prefix.end() if prefix else 0 :])
    line_number = first[0]
    for document in _BETWEEN_DOCUMENTS.split(whole):
        for record in _records(line_number, document.strip().removesuffix(b";"), decode):
            if isinstance(record, Reject) and record.reason == NOT_JSON and document is whole:
                raise RefusedFileError("damaged", f"it is {NOT_JSON}. Copy or export it again.")
            yield record
        line_number += document.count(b"\n") + 1


def decode_record(line: int, text: bytes, decode: Callable[[bytes], Any]) -> tuple[int, Json, int] | Reject:
    value = _decode(line, text, decode)
    if isinstance(value, dict):
        return line, value, len(text)
    return value if isinstance(value, Reject) else Reject(line, NOT_AN_OBJECT, text)


def _records(
    line: int, text: bytes, decode: Callable[[bytes], Any]
) -> Iterator[tuple[int, Json, int] | Reject]:
    if not text.startswith(b"["):
        yield decode_record(line, text, decode)
    elif isinstance(items := _decode(line, text, _decode_array), Reject):
        yield items
    elif items and not any(memoryview(item)[:1] == b"{" for item in items):
        yield Reject(line, NOT_AN_OBJECT, text)
    else:
        for place, item in enumerate(items, 1):
            yield decode_record(place if line == 1 else line, bytes(item), decode)


def _decode(line: int, text: bytes, decode: Callable[[bytes], T]) -> T | Reject:
    try:
        try:
            return decode(text)
        except msgspec.DecodeError:
            return decode(_repaired(text))
    except UnicodeDecodeError:
        return Reject(line, NOT_UTF8, text)
    except RecursionError:
        return Reject(line, "the JSON is nested too deeply", text)
    except msgspec.DecodeError:
        return Reject(line, NOT_JSON, text)


def _repaired(text: bytes) -> bytes:
    """Two things that real collectors write and JSON parsers refuse: half an emoji, and Python's NaN."""
    text = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], text)
    if b"NaN" in text:
        text = re.sub(rb'("(?:[^"\\]++|\\.)*+"?)|NaN', lambda token: token[1] or b"null", text)
    return text


def _is_lines(head: bytes) -> bool:
    return (
        _TWO_LINES.search(head[: head.rfind(b"\n") + 1] if len(head) >= limits.MIB else head + b"\n")
        is not None
    )


def _is_closed(line: bytes) -> bool:
    return line[:100].lstrip()[:1] + line[-100:].rstrip()[-1:] in (b"{}", b"[]")


def path(paths: str) -> Getter:
    """A getter for the first of these space-separated paths that holds a value. A number indexes a list."""
    routes = [[int(step) if step.isdigit() else step for step in one.split(".")] for one in paths.split()]
    starts = [(str(route[0]), route[1:]) for route in routes]

    def get(record: Json) -> Any:
        for key, rest in starts:
            if (value := record.get(key)) is not None:
                try:
                    for step in rest:
                        value = value[step] if type(value) is not str else None
                except (LookupError, TypeError):
                    continue
                if value is not None and value != "":
                    return value
        return None

    return get


def objects(value: object) -> list[Json]:
    """The objects in what should be a list of them. Some tools write one bare, or `{}` for none."""
    return [
        item for item in (value if isinstance(value, list) else [value]) if item and isinstance(item, dict)
    ]


def encode(record: Json) -> bytes:
    try:
        return msgspec.json.encode(record)
    except RecursionError:
        return b""


def flat_columns(records: Sequence[Json], wanted: Iterable[str]) -> dict[str, pa.Array]:
    """Objects as the columns of a loose table, nested keys joined by dots."""
    roots = {key.split(".")[0] for key in wanted}
    rows = [dict(_flatten(record, roots)) for record in records]
    return {key: _column([row.get(key) for row in rows]) for key in set(wanted) & set().union(*rows)}


def _flatten(record: Json, roots: set[str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        key = prefix + header_key(name[:100])
        if not isinstance(value, dict):
            yield key, value
        elif (prefix or key in roots) and key.count(".") < 2:
            yield from _flatten(value, roots, f"{key}.")


def _column(values: list[Any]) -> pa.Array:
    if not any(type(value) is list for value in values):
        return as_text(values)
    return text_lists([value if isinstance(value, list | None) else [value] for value in values])


def text_lists(rows: Sequence[Sequence[Any] | None]) -> pa.Array:
    offsets, values = [0], list[Any]()
    for row in rows:
        values.extend(row or ())
        offsets.append(len(values))
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), as_text(values))


def json_chunk(columns: dict[str, pa.Array], found: Sequence[tuple[int, Json]]) -> Chunk:
    return Chunk(columns, [line for line, _ in found], lambda row: encode(found[row][1]))


def batched(
    records: Iterable[tuple[int, Json, int] | Reject],
) -> Iterator[list[tuple[int, Json, int] | Reject]]:
    batch: list[tuple[int, Json, int] | Reject] = []
    size = 0
    for record in records:
        batch.append(record)
        size += 0 if isinstance(record, Reject) else record[2]
        if len(batch) >= limits.BATCH_ROWS or size >= limits.BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
