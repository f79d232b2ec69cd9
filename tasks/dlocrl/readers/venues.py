"""Reads a venue list, in any known format, as a stream of batches."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.errors import DlocrlError, RefusedFileError
from dlocrl.readers import limits, osm
from dlocrl.readers.containers import Member, members
from dlocrl.readers.files import Batch, naming, read_file
from dlocrl.readers.json_records import NOT_AN_OBJECT, Found, is_json, json_records
from dlocrl.readers.layout import Layout, Usage, overlooked, usage_of
from dlocrl.readers.nested import record_chunk, with_parents
from dlocrl.readers.points import POINT_FIELDS, point_fields, read_points
from dlocrl.readers.records import Chunk, Reject, batched, reject_table, spellings
from dlocrl.readers.tables import table_chunks
from dlocrl.readers.values import (
    as_count,
    as_flag,
    as_list,
    as_number,
    as_plain_id,
    as_text,
    content_ids,
    first_item,
    is_rounded,
    is_too_long,
    matches,
    not_blank,
    only,
    present,
    where,
)
from dlocrl.readers.venue_formats import CRS_KEY, decode_venues, venue_rows
from dlocrl.schema.inputs import VENUES
from dlocrl.settings import USUAL_COLUMNS, ColumnSettings

_SUBJECTS = (
    "venue poi place location business restaurant store shop site station stop facility feature hotel "
    "attraction landmark park building"
)
_FIELDS = {
    "venue_id": spellings("fsq_place_id fsq_id venue_id poi_id place_id id osm_id business_id _id"),
    "name": spellings(
        "names.primary primary_name venue_name poi_name place_name name title venue display_name.text "
        + " ".join(f"{subject}_name" for subject in _SUBJECTS.split()[3:])
    ),
    "aliases": spellings(
        "aliases alias alt_names alt_name other_names short_name old_name "
        "names.common.value names.rules.value"
    ),
    "category": spellings(
        "category venue_category venue_category_name venue_cat poi_category place_category category_name "
        "main_category primary_category fsq_category_labels taxonomy.primary categories.primary "
        "categories.main basic_category categories categories.name categories.title amenity tourism leisure "
        "shop fclass venue_type place_type primary_type types type"
    ),
    "address": spellings(
        "address street_address venue_address addresses.freeform address.freeform location.address "
        "formatted_address full_address"
    ),
    "area": spellings(
        "suburb neighbourhood neighborhood district borough locality area location.neighborhood"
    ),
    **point_fields(
        f"{_SUBJECTS} geo location. coordinates. geometry.location. geocodes.main. geo. position. point. "
        "gpscoordinates. gps centroid center centre",
        lon_lat="location.coordinates",
        coordinates="location point geo_point geo_point_2d",
        y="y geometry.y point_y y_coord",
        x="x geometry.x point_x x_coord",
    ),
    "wikidata": spellings("wikidata wikidata_id wikipedia"),
    "tips": spellings("tips tip tips.text"),
    "visit_count": spellings("visit_count visits checkins checkins_count checkin_count stats.checkins_count"),
    "visitor_count": spellings("visitor_count visitors users users_count stats.users_count"),
    "tip_count": spellings("tip_count tips_count total_tips stats.tip_count stats.total_tips"),
    "rating_count": spellings("rating_count ratings total_ratings review_count stats.total_ratings"),
    "closed": spellings("closed is_closed"),
    "date_closed": spellings("date_closed"),
    "status": spellings("operating_status closed_bucket status business_status"),
}
# What a column of categories may hold that says only what sort of record the row is.
_RECORD_TYPES = [
    "place",
    "feature",
    "point",
    "node",
    "way",
    "relation",
    "multipolygon",
    "yes",
    "true",
    "false",
]
_TOTAL = r"(?i)^(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|gesamt)\b[\s:\d,.()]*$"
_CLOSED = "(?i)^(permanently.?closed|closed.?permanently|(very)?likelyclosed|closed)$"

_NO_NAME, _LOST_ID = "the venue has no name", "a spreadsheet rounded the id"
_REFUSALS = {
    _LOST_ID: ("ids_mangled", "its ids were rounded, as 1.2316E+18. Export it again with ids as text."),
    _NO_NAME: (
        "not_venues",
        "its records have no name. If they are venues, name that field under [columns] in dlocrl.toml.",
    ),
    NOT_AN_OBJECT: ("not_venues", "its records are not JSON objects."),
}


@dataclass(kw_only=True)
class VenueBatch(Batch):
    """`skipped` counts nameless map elements, empty pages, and the venues `outside` the bounding box."""

    venues: pa.Table
    outside: int = 0

    @property
    def counts(self) -> dict[str, int]:
        return {"Venues": len(self.venues), "Outside the bounding box": self.outside}


def read_venues(
    path: Path, bounding_box: Sequence[float] = (), columns: ColumnSettings = USUAL_COLUMNS
) -> Iterator[VenueBatch]:
    """A list's venues within the box, which is west, south, east and north.

    `RefusedFileError` may come after some batches.
    """
    if bounding_box and (len(bounding_box) != 4 or not -90 <= bounding_box[1] <= bounding_box[3] <= 90):
        raise DlocrlError(
            f"The bounding box {list(bounding_box)} is not west, south, east and north in degrees."
        )
    return read_file(path, partial(_read, box=bounding_box, layout=Layout(_FIELDS, columns)), _REFUSALS)


def check_venues(path: Path, columns: ColumnSettings) -> None:
    """Raise any refusal that the file's start shows. A map extract is too slow to check in this way."""
    with naming(path):
        first = next(members(path), None)
    if not first or first.kind != "osm":
        next(read_venues(path, (), columns), None)


def _read(member: Member, box: Sequence[float], layout: Layout) -> Generator[VenueBatch, None, None]:
    named = skipped = 0
    for chunk in map(layout.applied, _chunks(member, layout)):
        lat, lon = read_points(chunk, has_shapes=True)
        if chunk.lines and not (chunk.warnings or any(map(chunk.keys, POINT_FIELDS))):
            chunk.warnings += overlooked(chunk, ["point"]) or [
                "no lat and lon columns were found, so its venues have no points."
            ]
        count = len(chunk.lines)
        if box:
            # A venue with no point may be anywhere. In a worldwide list, that is almost never here.
            is_inside = _is_inside(lat, lon, *box).fill_null(not chunk.has(["fsqplaceid"]))
            chunk, lat, lon = chunk.filter(is_inside), lat.filter(is_inside), lon.filter(is_inside)
        venues, outside = _venues(chunk, lat, lon), count - len(chunk.lines)
        named, skipped = named + count + len(chunk.rejects), skipped + chunk.skipped
        yield VenueBatch(
            venues=venues,
            rejects=reject_table(chunk.rejects),
            skipped=chunk.skipped + outside,
            outside=outside,
            warnings=chunk.warnings,
            usage=Usage(["an OpenStreetMap extract"]) if member.kind == "osm" else usage_of(chunk),
        )
    # A feature with no name is passed over, but if all are so, the name is under some other key.
    if skipped and not named and b'"Feature"' in member.head:
        raise RefusedFileError(*_REFUSALS[_NO_NAME])


def _chunks(member: Member, layout: Layout) -> Iterator[Chunk]:
    if member.kind == "osm":
        return _row_chunks(osm.extract_rows(member), layout)
    if not is_json(member):
        return table_chunks(member, layout.headers(name=layout.keys("name")))
    found, names = json_records(member, decode_venues), with_parents(layout.keys("name"))
    rows = (row for one in found for row in ([one] if isinstance(one, Reject) else venue_rows(*one, names)))
    return _row_chunks(rows, layout)


def _row_chunks(found: Iterator[Found | Reject], layout: Layout) -> Iterator[Chunk]:
    for batch, rejects in batched(found, itemgetter(2)):
        rows = [(line, row) for line, row, _ in batch if row]
        yield Chunk(rejects=rejects, skipped=len(batch) - len(rows))
        for crs, alike in groupby(rows, lambda row: row[1].pop(CRS_KEY, None)):
            chunk = record_chunk(list(alike), layout.wanted)
            chunk.crs = crs
            yield chunk


def _is_inside(
    lat: pa.Array, lon: pa.Array, west: float, south: float, east: float, north: float
) -> pa.Array:
    # A box whose west is east of its east crosses the 180th meridian.
    in_width = (pc.and_ if west <= east else pc.or_)(pc.greater_equal(lon, west), pc.less_equal(lon, east))
    return pc.and_(in_width, pc.and_(pc.greater_equal(lat, south), pc.less_equal(lat, north)))


def _venues(chunk: Chunk, lat: pa.Array, lon: pa.Array) -> pa.Table:
    names, addresses = chunk.get("name", _one_line), chunk.get("address", first_item)
    # A rule or a code fence below a table is no venue.
    names = only(pc.or_(lat.is_valid(), matches(names, r"[\pL\pN]")), names)
    ids, categories = chunk.get("venue_id", as_plain_id), chunk.get("category", _category)
    # A sum below a table is no venue either, but a petrol station called Total has something to describe it.
    is_sum = pc.less(pc.abs(pc.subtract(pc.multiply(lat, 2), pc.sum(lat))), 1e-3).fill_null(True)
    is_bare = pc.and_(is_sum, pc.coalesce(ids, categories, addresses).is_null())
    is_skipped = pc.and_(is_bare, matches(names, _TOTAL))
    # Most rows of a table from OpenStreetMap are benches and the like.
    if chunk.has(["osmid", "amenity"]) and names.null_count < len(names):
        is_skipped = pc.or_(is_skipped, names.is_null())
    if ids.null_count:
        place = (pc.round(lat, 5), pc.round(lon, 5), only(lat.is_null(), addresses))
        ids = pc.coalesce(ids, content_ids(names, *place))
    is_closed = pc.or_(as_flag(chunk.get("closed")), chunk.get("date_closed").is_valid())
    counts = {name: chunk.get(name, as_count) for name in _FIELDS if name.endswith("_count")}
    # Under the header "tips", some lists give the tips and others their number.
    tip_numbers = chunk.pick(chunk.keys("tips")[:1], as_count, "tip_count")
    columns = counts | {
        "venue_id": ids,
        "name": names,
        "aliases": _lists(chunk, "aliases", names),
        "category": categories,
        "address": addresses,
        "lat": lat,
        "lon": lon,
        "tips": _lists(chunk, "tips", only(tip_numbers.is_valid(), chunk.pick(chunk.keys("tips")))),
        "tip_count": pc.coalesce(counts["tip_count"], tip_numbers),
        "is_closed": pc.or_(is_closed, matches(chunk.get("status"), _CLOSED)),
        "wikidata": chunk.get("wikidata"),
        "area": chunk.get("area", _area),
        "line": pa.array(chunk.lines, pa.int64()),
    }
    faults = {
        "": is_skipped,
        _NO_NAME: names.is_null(),
        _LOST_ID: is_rounded(ids),
        f"the id is longer than {limits.ID_CHARS} characters": is_too_long(ids),
        f"the name is longer than {limits.NAME_CHARS} characters": is_too_long(names, limits.NAME_CHARS),
    }
    return chunk.keep(pa.table(columns, schema=VENUES.arrow), faults)


def _category(values: pa.Array) -> pa.Array:
    """The first category, and of a path such as `Food > Café` its last step."""
    words = pc.replace_substring_regex(first_item(as_list(values)), "^.* > ", "")
    return only(pc.invert(pc.is_in(pc.utf8_lower(words), pa.array(_RECORD_TYPES))), words)


def _area(values: pa.Array) -> pa.Array:
    """Districts' names. A column named area may instead hold a size or, from OpenStreetMap, yes."""
    names = first_item(values)
    return only(pc.and_(as_number(names).is_null(), pc.invert(matches(names, "^(yes|no)$"))), names)


def _one_line(values: pa.Array) -> pa.Array:
    """Names without the line breaks and no-break spaces that web pages and spreadsheets leave."""
    text, odd = as_text(values), r"[\p{Cc}\x{a0}\x{202f}]"
    text = where(
        matches(text, odd), text, lambda names: pc.replace_substring_regex(names, f"( *{odd})+ *", " ")
    )
    return not_blank(pc.utf8_trim_whitespace(text))


def _lists(chunk: Chunk, field: str, unwanted: pa.Array) -> pa.Array:
    """Each row's items from all the field's columns, which hold lists or text divided by `|`."""
    parts = [pa.table({"row": pa.array([], pa.int64()), "item": as_text([])})]
    for key in chunk.keys(field):
        lists = as_list(chunk.columns[key])
        parts.append(pa.table({"row": pc.list_parent_indices(lists), "item": present(lists.flatten())}))
        if parts[-1]["item"].null_count < len(parts[-1]):
            chunk.used[field, key] = None
    items = pa.concat_tables(parts)
    limit = limits.NAME_CHARS if field == "aliases" else limits.TEXT_CHARS
    if pc.any(is_long := is_too_long(items["item"], limit)).as_py():
        chunk.warnings.append(f"{field} longer than {limit:,} characters were left out.")
    is_wanted = pc.not_equal(items["item"], unwanted.take(items["row"]).fill_null(""))
    items = items.filter(pc.and_(is_wanted, pc.invert(is_long)))
    if field == "aliases":
        items = items.group_by(["row", "item"], use_threads=False).aggregate([]).sort_by("item")
    items = items.sort_by("row")
    offsets = items["row"].to_numpy().searchsorted(range(len(chunk.lines) + 1))
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), items["item"].combine_chunks())
