"""Cleans whole columns of text, ids, numbers and points. Every format goes through these."""

import hashlib
import html
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from html.entities import html5
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.readers import limits, printed

_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "<NA>", "None", "null", "NULL", "\\N"]
_TRUE = ["true", "t", "yes", "y", "1", "1.0", "x", "closed", "wahr", "vrai", "verdadero", "ja", "oui"]
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|([A-Za-z][A-Za-z0-9]{1,31}));")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
_THOUSANDS = r"[,.'’ \x{a0}\x{202f}]\d{3}"
# A spreadsheet keeps 15 digits of a number.
EXACT_BELOW = 1e15


def as_text(values: Sequence[Any] | pa.Array) -> pa.Array:
    """Any column as strings, with whole numbers exact. Lists and objects have no text, and become null."""
    if not isinstance(values, pa.Array):
        try:
            return pa.array(values, pa.string())
        except (TypeError, ValueError, OverflowError):
            plain = map(without_mongo_type, values)
            return pa.array(
                [None if isinstance(v, list | dict | None) else str(v) for v in plain], pa.string()
            )
    if pa.types.is_nested(values.type):
        return pa.nulls(len(values), pa.string())
    if pa.types.is_floating(values.type):
        exact_below = EXACT_BELOW if values.type == pa.float64() else 1 << 24
        values = values.cast(pa.float64())
        is_whole = pc.and_(pc.less(pc.abs(values), exact_below), pc.equal(pc.floor(values), values))
        whole = only(is_whole, values).cast(pa.int64())
        return pc.coalesce(whole.cast(pa.string()), values.cast(pa.string()))
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid:
        if pa.types.is_temporal(values.type):
            return pa.nulls(len(values), pa.string())
        return as_text([raw and raw.decode(errors="replace") for raw in values.to_pylist()])


def as_column(values: Sequence[Any]) -> pa.Array:
    """Values from JSON, as text or lists of text. Floats stay so, which saves printing and reading them."""
    with suppress(TypeError, ValueError, OverflowError):
        return pa.array(values, pa.string())
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {float}:
        return pa.array(values, pa.float64())
    if list not in kinds:
        return as_text(values)
    offsets, items = [0], list[Any]()
    for value in values:
        items += value if type(value) is list else [] if value is None else [value]
        offsets.append(len(items))
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), as_text(items))


def id_of(value: object) -> str | None:
    """One id from JSON, which pandas and JavaScript may have written as `12.0`. A rounded one is None."""
    value = without_mongo_type(value)
    if type(value) is float:
        return str(int(value)) if value.is_integer() and abs(value) < EXACT_BELOW else None
    if type(value) is str and value.endswith(".0") and value[:-2].isdecimal():
        return id_of(float(value))
    return str(value) if type(value) in (str, int) and value != "" else None


def without_mongo_type(value: Any) -> Any:
    """The value inside mongoexport's wrappers: `{"$date": {"$numberLong": "1615032000000"}}`."""
    while type(value) is dict and len(value) == 1 and next(iter(value)).startswith("$"):
        (value,) = value.values()
    return value


def only(mask: pa.Array, values: pa.Array) -> pa.Array:
    """The values, with null wherever the mask is not true."""
    return pc.if_else(mask, values, pa.scalar(None, values.type))


def where(mask: pa.Array, values: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Applies a costly change to just the rows that need it."""
    mask = mask.fill_null(False)
    return pc.replace_with_mask(values, mask, change(values.filter(mask))) if mask.true_count else values


def each_distinct(values: pa.Array, function: Callable[[Any], Any], result: pa.DataType) -> pa.Array:
    encoded = values.dictionary_encode()
    return pa.array(list(map(function, encoded.dictionary.to_pylist())), result).take(encoded.indices)


def matches(text: pa.Array, pattern: str) -> pa.Array:
    if text.null_count == len(text):  # As most columns are, and Arrow would try the pattern on every row.
        return pa.repeat(False, len(text))
    return pc.match_substring_regex(text, pattern).fill_null(False)


def extract(text: pa.Array, pattern: str) -> pa.Array:
    """The pattern's group named `value`."""
    return pc.struct_field(pc.extract_regex(text, pattern), "value")


def not_blank(values: pa.Array) -> pa.Array:
    """The text untouched, or null if it is only white space."""
    text = as_text(values)
    return only(pc.not_equal(pc.utf8_ltrim_whitespace(text), ""), text)


def present(values: pa.Array) -> pa.Array:
    """Trimmed text, or null for each way that tools write a missing value."""
    if values.null_count == len(values):
        return pa.nulls(len(values), pa.string())
    text = pc.utf8_trim_whitespace(as_text(values))
    return only(pc.invert(pc.is_in(text, pa.array(_MISSING))), text)


def is_stated(values: pa.Array) -> pa.Array:
    """True where a cell holds anything, else null. It spares typed columns the cost of becoming text."""
    if pa.types.is_floating(values.type):
        values = as_number(values)
    is_valid = (values if pa.types.is_primitive(values.type) else present(values)).is_valid()
    return only(is_valid, is_valid)


def as_flag(values: pa.Array) -> pa.Array:
    return pc.is_in(pc.utf8_lower(present(values)), pa.array(_TRUE))


def as_number(values: pa.Array) -> pa.Array:
    """Floats, or null for what is no number. A decimal comma and `73.98° W` are understood."""
    if pa.types.is_floating(values.type):
        return only(pc.is_finite(values), values.cast(pa.float64()))
    text = present(values)
    try:
        numbers = text.cast(pa.float64())
    except pa.ArrowInvalid:
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), ",", ".")
        text = pc.replace_substring_regex(text, "^'?[-−–]", "-")
        text = pc.replace_substring_regex(text, r"^'?([\d.]+)[°\s]*[SWsw]$", r"-\1")
        numbers = extract(text, rf"^'?(?P<value>{_NUMBER})[°\s]*[NEne]?$").cast(pa.float64())
    return as_number(numbers)


def as_count(values: pa.Array) -> pa.Array:
    """Whole numbers, in which a mark before each group of three digits separates thousands."""
    text = present(values)
    is_grouped = matches(text, rf"^\d{{1,3}}(?:{_THOUSANDS})+(?:[.,]0{{1,2}})?$")
    text = where(is_grouped, text, lambda grouped: pc.replace_substring_regex(grouped, r"[.,]0{1,2}$|\D", ""))
    return extract(text, r"^\+?(?P<value>\d{1,15})(?:[.,]0+)?$").cast(pa.int64())


def joined(values: pa.Array) -> pa.Array:
    """Text, with spaces between the items of a list."""
    if pa.types.is_list(values.type):
        return pc.binary_join(pa.ListArray.from_arrays(values.offsets, as_text(values.values)), " ")
    return as_text(values)


def as_pair(values: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The two numbers in a list, or in text such as `[1.28, 103.85]` or `POINT(103.85 1.28)`."""
    pair = pc.extract_regex(joined(values), rf"^[^\d]*?(?P<a>{_NUMBER})['\",;\s]+(?P<b>{_NUMBER})[^\d]*$")
    return as_number(pc.struct_field(pair, "a")), as_number(pc.struct_field(pair, "b"))


def as_list(values: pa.Array) -> pa.Array:
    """Lists as they are, or from text: `a|b`, `['a', 'b']`, `[a, b]`, `{a,b}` or `c("a", "b")`."""
    if pa.types.is_list(values.type):
        return values

    def divided(cell: str) -> str:
        items = printed.parse(f"[{cell.removeprefix('c')[1:-1]}]")
        return cell if items is None else "|".join(str(item) for item in items if item is not None)

    text = as_text(values)
    text = where(
        matches(text, r"""(?s)^(?:\[.*\]|\{[^:]*\}|c?\(['"].*\))$"""),
        text,
        lambda cells: each_distinct(cells, divided, pa.string()),
    )
    return pc.split_pattern(pc.utf8_ltrim(text, "|"), "|")


def first_item(values: pa.Array) -> pa.Array:
    if pa.types.is_list(values.type):
        values = pc.list_element(only(pc.greater(pc.list_value_length(values), 0), values), 0)
    return present(values)


def as_id(values: pa.Array) -> pa.Array:
    """Ids without what tools put round them: `x123`, `'123`, `="123"`, or GNIP's `id:twitter.com:123`."""

    def unwrapped(odd: pa.Array) -> pa.Array:
        return as_plain_id(
            pc.replace_substring_regex(
                odd, r"""^(?:x|'|=?"|ID:|\w+:(?:search\.)?twitter\.com(?:,2005)?:)(\d+)['"]?$""", r"\1"
            )
        )

    ids = present(values)
    return where(pc.invert(pc.ascii_is_decimal(ids)), ids, unwrapped)


def as_plain_id(values: pa.Array) -> pa.Array:
    """Ids without what a spreadsheet or mongoexport adds: `123.0`, `1,234,567`, `ObjectId(1f)`."""
    ids = pc.replace_substring_regex(
        present(values), r"""^(\d{1,15})[.,]0{1,2}$|^ObjectId\(['"]?(\w+)['"]?\)$""", r"\1\2"
    )
    is_grouped = matches(ids, rf"^\d{{1,3}}(?:{_THOUSANDS}){{2,}}$")
    return where(is_grouped, ids, lambda grouped: pc.replace_substring_regex(grouped, r"\D", ""))


def content_ids(*columns: pa.Array) -> pa.Array:
    parts = [as_text(column).fill_null("") for column in columns]
    contents = pc.binary_join_element_wise(*parts, "\0").cast(pa.binary()).to_pylist()
    return as_text(["c" + hashlib.blake2b(content, digest_size=12).hexdigest() for content in contents])


def is_rounded(ids: pa.Array) -> pa.Array:
    """Whether each id has been through a float, and so may collide with its neighbours."""
    return matches(ids, r"^(?:\d(?:[.,]\d+)?[eE]\+\d+|\d[.,]\d+[eE]\d+|\d{16,}[.,]0+)$")


def is_too_long(text: pa.Array, limit: int = limits.ID_CHARS) -> pa.Array:
    return pc.greater(pc.utf8_length(text), limit)


def unescape(text: pa.Array) -> pa.Array:
    """Decodes HTML entities once, and only those that end in `;`: `menu&copy=2` stays."""

    def decode(entity: re.Match[str]) -> str:
        return html5.get(f"{entity[1]};", entity[0]) if entity[1] else html.unescape(entity[0]) or entity[0]

    return where(
        matches(text, r"&#?\w+;"),
        text,
        lambda escaped: as_text([_ENTITY.sub(decode, one) for one in escaped.to_pylist()]),
    )
