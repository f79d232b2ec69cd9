"""Reads tables of titles, redirects, names, types and counts, in which any column may be missing."""

from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.entities.knowledge.dump_lines import Batches
from dlocrl.errors import RefusedFileError
from dlocrl.readers.containers import Member
from dlocrl.readers.records import Chunk, spellings
from dlocrl.readers.tables import Headers, table_chunks
from dlocrl.readers.titles import readable_titles
from dlocrl.readers.values import (
    as_count,
    as_list,
    as_number,
    extract,
    is_stated,
    matches,
    not_blank,
    only,
    present,
)

_KEYS = {
    "title": spellings("title page_title kb_title entity article target redirect_to redirect_target uri"),
    "name": spellings("name alias anchor anchor_text mention surface surface_form"),
    "redirect": spellings("redirect redirect_from"),
    "types": spellings("type types entity_type"),
    "summary": spellings("summary abstract"),
    "inlink_count": spellings("inlink_count inlinks inbound_links"),
    "page_views": spellings("page_views views"),
    "anchor_count": spellings("anchor_count count"),
    "link_probability": spellings("link_probability link_prob"),
    "capitalisation_probability": spellings("capitalisation_probability capitalization_probability"),
}
_HEADERS = Headers(
    {key for keys in _KEYS.values() for key in keys},
    {"title or name": _KEYS["title"] + _KEYS["name"]},
    may_be_a_list=True,
)


def _as_mean(values: pa.Array) -> pa.Array:
    text = present(values)
    # "1,234" is a thousand and more, or little over one. In "1,234.5" and "1.234,5" the last mark tells.
    is_clear = pc.invert(matches(text, r"^[1-9]\d{0,2},\d{3}$"))
    whole = as_count(extract(text, r"^(?P<value>.+)[.,]\d+$")).cast(pa.float64())
    grouped = pc.add(whole, as_number(extract(text, r"(?P<value>[.,]\d+)$")))
    means = pc.coalesce(as_number(values), as_count(values).cast(pa.float64()), grouped)
    return only(pc.and_(is_clear, pc.greater_equal(means, 0)), means)


def _as_share(values: pa.Array) -> pa.Array:
    shares = as_number(values)
    return only(pc.and_(pc.greater_equal(shares, 0), pc.less_equal(shares, 1)), shares)


def _as_types(values: pa.Array) -> pa.Array:
    return as_list(values if pa.types.is_list(values.type) else present(values))


_COUNT = (as_count, "a whole number, 0 or more")
_SHARE = (_as_share, "a number from 0 to 1")
_FIGURES: dict[str, tuple[Callable[[pa.Array], pa.Array], str]] = {
    "inlink_count": _COUNT,
    "page_views": (_as_mean, "a number, 0 or more, with no thousands separator"),
    "anchor_count": _COUNT,
    "link_probability": _SHARE,
    "capitalisation_probability": _SHARE,
}
_NEEDS = {
    "redirect": "title",
    "anchor_count": "name",
    "link_probability": "name",
    "capitalisation_probability": "name",
}
# "NA" and "None" are titles, so only a blank name is a missing one.
_CLEANERS = {
    **dict.fromkeys(("title", "name", "redirect"), readable_titles),
    **{column: clean for column, (clean, _) in _FIGURES.items()},
    "types": _as_types,
    "summary": not_blank,
}


def read_facts(member: Member) -> Batches:
    """One bad row refuses the file."""
    for chunk in table_chunks(member, _HEADERS):
        for name, keys in _KEYS.items():
            if len(found := [key for key in keys if key in chunk.columns]) > 1:
                raise RefusedFileError(
                    "ambiguous", f"the columns {' and '.join(found)} both mean {name}. Rename or remove one."
                )
        columns = {
            name: clean(chunk.first(_KEYS[name]))
            for name, clean in _CLEANERS.items()
            if chunk.has(_KEYS[name])
        }
        if columns:
            facts = chunk.keep(pa.table(columns), dict(_faults(chunk, columns)))
        if chunk.rejects:
            first = min(chunk.rejects, key=lambda reject: reject.line)
            raise RefusedFileError("bad_row", f"line {first.line}: {first.reason}.")
        if columns:
            yield "facts", facts


def _faults(chunk: Chunk, columns: dict[str, pa.Array]) -> Iterator[tuple[str, pa.Array]]:
    def lacks(name: str) -> pa.Array:
        return columns.get(name, pa.nulls(len(chunk.lines))).is_null()

    yield "the row has no title and no name", pc.and_(lacks("title"), lacks("name"))
    for name, values in columns.items():
        if name in _FIGURES:
            is_unread = pc.and_(is_stated(chunk.first(_KEYS[name])), values.is_null())
            yield f"{name} is not {_FIGURES[name][1]}", is_unread
        if name in _NEEDS:
            yield f"{name} is given with no {_NEEDS[name]}", pc.and_(values.is_valid(), lacks(_NEEDS[name]))
