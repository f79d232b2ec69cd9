"""Splits JSON into records, whether it is lines, an array or indented objects, and follows paths in them."""

import re
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from operator import methodcaller
from typing import Any, TypeVar

import msgspec

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits
from dlocrl.readers.containers import Member, read_whole
from dlocrl.readers.records import Reject
from dlocrl.readers.text import NOT_TEXT, Line, lines
from dlocrl.readers.text import decode as decode_text

Json = dict[str, Any]
Getter = Callable[[Json], Any]
Found = tuple[int, Json, int]
"""An object, after its line and before its size in bytes."""
T = TypeVar("T")

NOT_JSON = "not valid JSON, or cut short"
NOT_AN_OBJECT = "not a JSON object"
SCRIPT_PREFIX = re.compile(rb"\s*(?:window\.YTD|Grailbird\.data)\.(\w++)[\w.]*\s*=\s*")

# A GeoJSON sequence starts each record with this character.
_RECORD_SEPARATOR = b"\x1e"
_OPENING = re.compile(rb'[\s\x1e]*(?:\{\s*["}]|\[\s*(?:[\[{]|\]\s*$))')
# No single document has a whole object on one line and then, with no comma, another or nothing.
_LINE_THEN_LINE = re.compile(rb'^(\{"[^\n]*\})\s*(?:\n\{|\Z)', re.MULTILINE)
_BETWEEN_DOCUMENTS = re.compile(rb"(?<=\n[}\]])[\s\x1e]*(?=[{\[])")
_ESCAPE = re.compile(rb"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2})|\\)", re.IGNORECASE)
_LOOSE = re.compile(rb"NaN|-?Infinity|,(?=\s*+(?:[\]}]|\Z))")
_STRING_OR_LOOSE = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|' + _LOOSE.pattern)
_decode_raw = msgspec.json.Decoder(msgspec.Raw).decode
_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


def is_json(member: Member) -> bool:
    head = member.head
    return member.kind == "text" and bool(_OPENING.match(head) or SCRIPT_PREFIX.match(head) or is_lines(head))


def json_records(
    member: Member, decode: Callable[[bytes], Any] = msgspec.json.decode
) -> Iterator[Found | Reject]:
    """Each object in the file. In a file that is one array, an object's line is its place there."""
    has_lines = is_lines(member.head)
    found = lines(member, first_limit=limits.LINE_BYTES if has_lines else limits.WHOLE_BYTES)
    first = next((line for line in found if isinstance(line, Reject) or not line[1].isspace()), None)
    if first is None:
        return
    if isinstance(first, Reject) or has_lines or _is_whole(first[1]):
        yield from line_records(chain([first], found), decode)
        return
    prefix = SCRIPT_PREFIX.match(first[1])
    documents = _BETWEEN_DOCUMENTS.split(
        read_whole(member.content, first[1][prefix.end() if prefix else 0 :])
    )
    number = first[0]
    for document in documents:
        line_count = document.count(b"\n")
        # One broken line of an object is a bad row. A broken document is many rows that cannot be reached.
        is_vital = len(documents) == 1 and (line_count > 1 or not document.startswith(b"{"))
        for record in _records(number, document.strip().lstrip(_RECORD_SEPARATOR).removesuffix(b";"), decode):
            if is_vital and isinstance(record, Reject) and record.reason == NOT_JSON:
                raise RefusedFileError("damaged", f"it is {NOT_JSON}. Copy or export it again.")
            yield record
        number += line_count + 1


def line_records(
    found: Iterable[Line | Reject], decode: Callable[[bytes], Any] = msgspec.json.decode
) -> Iterator[Found | Reject]:
    for line in found:
        if isinstance(line, Reject):
            yield line
        elif line[1].startswith(b"{"):
            yield decode_record(*line, decode)
        elif text := line[1].removeprefix(BOM_UTF8).strip().lstrip(_RECORD_SEPARATOR):
            yield from _records(line[0], text, decode)


def decode_record(line: int, text: bytes, decode: Callable[[bytes], Any]) -> Found | Reject:
    value = _decode(line, text, decode)
    if isinstance(value, dict):
        return line, value, len(text)
    return value if isinstance(value, Reject) else Reject(line, NOT_AN_OBJECT)


def _records(line: int, text: bytes, decode: Callable[[bytes], Any]) -> Iterator[Found | Reject]:
    if not text.startswith(b"["):
        yield decode_record(line, text, decode)
    elif isinstance(items := _decode(line, text, _decode_array), Reject):
        yield items
    elif items and not any(memoryview(item)[0] == ord("{") for item in items):
        yield Reject(line, NOT_AN_OBJECT)
    else:
        for place, item in enumerate(items, 1):
            yield decode_record(place if line == 1 else line, bytes(item), decode)


def _decode(line: int, text: bytes, decode: Callable[[bytes], T]) -> T | Reject:
    try:
        try:
            return decode(text)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return decode(_repaired(decode_text(text).encode()))
    except UnicodeDecodeError:
        return Reject(line, NOT_TEXT)
    except RecursionError:
        return Reject(line, f"the JSON is nested deeper than about {sys.getrecursionlimit():,} levels")
    except msgspec.DecodeError:
        return Reject(line, NOT_JSON)


def _repaired(text: bytes) -> bytes:
    """The text without what real files hold and parsers refuse: half an emoji, NaN, a trailing comma."""
    text = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], text)
    if _is_closed(text) and _LOOSE.search(text):
        text = _STRING_OR_LOOSE.sub(lambda token: token[1] or (b"" if token[0] == b"," else b"null"), text)
    return text


def is_lines(head: bytes) -> bool:
    whole_lines = head[: head.rfind(b"\n") + 1] if len(head) >= limits.MIB - len(BOM_UTF8) else head
    return any(_is_whole(found[1]) for found in _LINE_THEN_LINE.finditer(whole_lines))


def _is_whole(line: bytes) -> bool:
    """Whether the line parses alone. One within a longer document may start and end with braces too."""
    line = line.lstrip(_RECORD_SEPARATOR)
    return _is_closed(line) and not isinstance(_decode(0, line, _decode_raw), Reject)


def _is_closed(line: bytes) -> bool:
    return line[:100].lstrip()[:1] + line[-100:].rstrip(b", \t\r\n")[-1:] in (b"{}", b"[]")


def path(paths: str) -> Getter:
    """A getter for the first of these space-separated paths that holds a value. A number indexes a list."""
    if paths.isidentifier():
        return methodcaller("get", paths)
    routes = [[int(step) if step.isdigit() else step for step in one.split(".")] for one in paths.split()]

    def get(record: Json) -> Any:
        for route in routes:
            value: Any = record
            for step in route:
                if type(value) is dict:
                    value = value.get(step)
                elif type(value) is list and type(step) is int and step < len(value):
                    value = value[step]
                else:
                    break
            else:
                if value is not None and value != "":
                    return value
        return None

    return get


def objects(value: object) -> list[Json]:
    """The objects in what should be a list of them. Some tools write one bare, or `{}` for none."""
    return [
        item for item in (value if isinstance(value, list) else [value]) if item and isinstance(item, dict)
    ]


def first_object(value: object) -> Json:
    return value if type(value) is dict else next(iter(objects(value)), {}) if value else {}
