"""The JSON forms of a venue, each mapped to the headers of a plain venue table."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, TypedDict

import msgspec

from dlocrl.errors import RefusedFileError
from dlocrl.readers import osm
from dlocrl.readers.json_records import Found, Json, decode_record, first_object, objects, path
from dlocrl.readers.records import Reject, header_key
from dlocrl.readers.values import id_of

CRS_KEY = "$crs"

_OSM_ID = re.compile(r"(?:(node|way|relation)/|([nwra]))(\d{1,18})")
_OSM_TYPES = {"n": "node", "w": "way", "r": "relation"}
_osm_lat, _osm_lon = path("lat center.lat"), path("lon center.lon")
_crs_name = path("crs.properties.name crs.properties.code")
_foursquare_items = path("response.venue response.venues response.minivenues results")
_foursquare_groups = path("response.groups")


def _foursquare(venue: Json) -> Json:
    """The venue with its main category and API v2's tips moved to plain keys."""
    main = [one.get("name") for one in objects(venue.get("categories")) if one.get("primary")]
    groups = objects(first_object(venue.get("tips")).get("groups"))
    tips = [tip for group in groups for tip in objects(group.get("items"))]
    return venue | ({"category": main[0]} if main else {}) | ({"tips": tips} if tips else {})


class _Export(TypedDict, total=False):
    """A city's export is one large object. Its records stay undecoded until their turn."""

    elements: list[msgspec.Raw]
    features: list[msgspec.Raw]
    remark: Any
    crs: Any


_decode_export = msgspec.json.Decoder(_Export).decode


def decode_venues(text: bytes) -> Any:
    try:
        export = _decode_export(text)
    except msgspec.ValidationError:
        export = {}
    return export if "elements" in export or "features" in export else msgspec.json.decode(text)


def venue_rows(line: int, record: Json, size: int, name_keys: Collection[str]) -> Iterator[Found | Reject]:
    """Each venue as a row. An empty row stands for a record that is rightly no venue."""
    if "runtime error" in str(record.get("remark")):
        raise RefusedFileError(
            "incomplete_export",
            "Overpass reports a runtime error, so it is incomplete. Query a smaller area.",
        )
    items = record.get("elements", record.get("features"))
    if isinstance(items, list) and all(isinstance(item, msgspec.Raw) for item in items):
        crs = _crs_name(record)
        for place, item in enumerate(items, 1):
            found = decode_record(place if line == 1 else line, bytes(item), msgspec.json.decode)
            if isinstance(found, Reject):
                yield found
            else:
                row = _row(found[1], name_keys)
                yield found[0], row | {CRS_KEY: crs} if row and crs else row, found[2]
    elif "response" in record or "results" in record:
        venues = objects(_foursquare_items(record))
        venues += [
            item for group in objects(_foursquare_groups(record)) for item in objects(group.get("items"))
        ]
        for venue in venues or [{}]:
            yield line, venue and _row(venue, name_keys), size // max(len(venues), 1)
    else:
        yield line, _row(record, name_keys), size


def _row(record: Json, name_keys: Collection[str]) -> Json:
    if isinstance(record.get("venue"), dict):
        record = {"tips": record.get("tips")} | record["venue"]
    if record.get("type") == "Feature":
        return _feature(record, name_keys)
    if record.get("type") in ("node", "way", "relation", "area", "count") and "name" not in record:
        point = {"lat": _osm_lat(record), "lon": _osm_lon(record)}
        if point["lat"] is None and (box := first_object(record.get("bounds"))):
            point = {
                "geometry": "LINESTRING ({minlon} {minlat}, {maxlon} {maxlat})".format_map(
                    defaultdict(str, box)
                )
            }
        osm_id = (own := id_of(record.get("id"))) and f"{record['type']}/{own}"
        row = osm.venue_row(osm_id, first_object(record.get("tags")))
        return row and row | point
    return _foursquare(record) or {"id": None}


def _feature(feature: Json, name_keys: Collection[str]) -> Json:
    properties, shape = first_object(feature.get("properties")), {"geometry": feature.get("geometry")}
    tags = first_object(properties.get("tags")) or properties
    has_osm_tags = not tags.keys().isdisjoint(osm.CATEGORY_KEYS)
    typed_id = "@type" in properties and f"{properties['@type']}/{id_of(properties.get('@id'))}"
    ids = filter(None, (typed_id, feature.get("id"), properties.get("@id"), properties.get("id")))
    if osm_id := next(filter(None, (_osm_id(one, has_osm_tags) for one in ids)), None):
        row = osm.venue_row(osm_id, tags)
        return row and row | shape
    # `osmium export` writes no ids unless asked, and most of its features have no name at all.
    own = {key: value for key, value in osm.venue_row(None, tags).items() if value} if has_osm_tags else {}
    if not own and not any(header_key(key) in name_keys for key in properties):
        return {}
    return {"id": feature.get("id")} | properties | own | shape


def _osm_id(written: object, may_be_short: bool) -> str | None:
    """An id as `node/123`, also from osmium's `n123`.

    osmium numbers an area twice its way, or twice its relation plus 1.
    """
    if not (found := _OSM_ID.fullmatch(str(written))) or (found[2] and not may_be_short):
        return None
    if found[2] == "a":
        return f"{'relation' if int(found[3]) % 2 else 'way'}/{int(found[3]) // 2}"
    return f"{found[1] or _OSM_TYPES[found[2]]}/{found[3]}"
