"""OpenStreetMap's tags as a venue, and the venues of an .osm.pbf extract."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from dlocrl.readers.containers import Member, damaged_file
from dlocrl.readers.json_records import Found, Json
from dlocrl.readers.records import Reject

CATEGORY_KEYS = (
    *("amenity", "shop", "tourism", "leisure", "historic", "railway", "aeroway", "public_transport"),
    *("office", "craft", "healthcare", "club", "natural", "man_made", "place", "highway", "landuse"),
    *("building", "boundary"),
)
_DISUSED_KEYS = tuple(f"disused:{key}" for key in CATEGORY_KEYS)
_ALIAS = re.compile(
    r"(alt|short|old|official|loc|int|nat|reg)_name([_:]\d+)?|name[_:]\d+|nickname"
    r"|(alt_|short_|old_|official_|loc_)?name:[a-z]{2,3}([-_]\w+)?"
)
# An extract holds all that has a name. Under these keys, the other values are roads, tracks, stops and signs,
# which repeat the names of the places beside them.
_PLACE_VALUES = {
    "railway": ("station", "halt"),
    "public_transport": ("station",),
    "aeroway": ("aerodrome", "terminal", "heliport"),
    "highway": ("pedestrian", "services"),
    "boundary": ("administrative", "national_park", "protected_area", "place"),
}
_NOT_PLACES = ("information", "bicycle_rental", "parking_entrance", "atm", "bench", "shelter", "tree")

Box = tuple[float, float, float, float]


def venue_row(osm_id: str | None, tags: Json) -> Json:
    """An element's tags as a row of a venue table, which is empty if it has no name."""
    tags = {key: value for key, value in tags.items() if isinstance(value, str)}
    if not (name := tags.get("name") or tags.get("disused:name") or tags.get("name:en")):
        return {}
    # A shop that took over a disused bank carries both tags, and is open.
    live, disused = (
        [tags[key] for key in keys if key in tags and tags[key] != "yes"]
        for keys in (CATEGORY_KEYS, _DISUSED_KEYS)
    )
    is_in_use = any(key in tags for key in CATEGORY_KEYS[:4])
    is_closed = tags.get("disused") == "yes" or (
        not is_in_use and any(key.startswith("disused:") for key in tags)
    )
    street = " ".join(tags[key] for key in ("addr:housenumber", "addr:street") if key in tags)
    return {
        "id": osm_id,
        "name": name,
        "aliases": [alias for key in tags if _ALIAS.fullmatch(key) for alias in tags[key].split(";")],
        "amenity": next(iter(disused + live if is_closed else live + disused), None),
        "address": street or tags.get("addr:full"),
        "closed": is_closed,
        "wikidata": tags.get("wikidata") or tags.get("wikipedia"),
        "suburb": tags.get("addr:suburb") or tags.get("addr:district"),
    }


def extract_rows(member: Member) -> Iterator[Found | Reject]:
    """A row for each venue, numbered in turn. A way or relation lies at the middle of its box."""
    try:
        for line, (osm_id, tags, box) in enumerate(_places(member), 1):
            if box:
                point = {"lon": round((box[0] + box[2]) / 2, 7), "lat": round((box[1] + box[3]) / 2, 7)}
                yield line, venue_row(osm_id, tags) | point, 0
            elif osm_id.startswith("way"):
                yield Reject(line, "a way's nodes are missing, or come after it: run osmium sort on the file")
            else:  # A relation whose members lie outside the extract.
                yield line, {}, 0
    except (RuntimeError, UnicodeDecodeError):  # osmium has no error type of its own.
        raise damaged_file() from None


def _places(member: Member) -> Iterator[tuple[str, Json, Box | None]]:
    import osmium
    from osmium.filter import IdFilter, KeyFilter
    from osmium.osm import NODE, RELATION, WAY

    content = member.content
    data = content.getvalue() if isinstance(content, io.BytesIO) else None
    source = osmium.io.File(content.name, "pbf") if data is None else osmium.io.FileBuffer(data, "pbf")
    # On disk, since every node of a country's extract would not fit in memory.
    locations: Any = osmium.index.create_map("sparse_file_array")

    def named(kinds: Any) -> Iterator[tuple[Any, Json]]:
        elements = osmium.FileProcessor(source, kinds).with_filter(
            KeyFilter("name", "name:en", "disused:name")
        )
        for element in elements.with_locations(locations) if kinds & NODE else elements:
            if _is_place(tags := dict(element.tags)):
                yield element, tags

    for element, tags in named(NODE | WAY):
        nodes = [element] if element.is_node() else element.nodes
        yield f"{'node' if element.is_node() else 'way'}/{element.id}", tags, _box(n.location for n in nodes)

    relations = [
        (relation.id, tags, [(part.type, part.ref) for part in relation.members if _is_part(part)])
        for relation, tags in named(RELATION)
        if tags.get("type") not in ("route", "route_master", "public_transport")
    ]
    way_ids = {ref for *_, parts in relations for kind, ref in parts if kind == "w"}
    ways: Iterable[Any] = osmium.FileProcessor(source, WAY).with_filter(IdFilter(way_ids)) if way_ids else ()

    def located(ids: Iterable[int]) -> Iterator[Any]:
        for node_id in ids:
            with suppress(KeyError):  # The node lies outside the extract.
                yield locations.get(node_id)

    boxes = {way.id: _box(located(node.ref for node in way.nodes)) for way in ways}
    for relation_id, tags, parts in relations:
        outline = [boxes.get(ref) for kind, ref in parts if kind == "w"]
        if not (found := list(filter(None, outline))):
            box = _box(located(ref for kind, ref in parts if kind == "n"))
        elif "boundary" in tags and 2 * len(found) < len(outline):
            box = None  # A city's extract holds a scrap of the country's border, which is not where it lies.
        else:
            west, south, east, north = zip(*found, strict=True)
            box = min(west), min(south), max(east), max(north)
        yield f"relation/{relation_id}", tags, box


def _is_part(member: Any) -> bool:
    """Whether a relation's member shows where it lies. A region lists its capital, which does not."""
    return bool(member.ref > 0 and member.role != "admin_centre")


def _is_place(tags: Json) -> bool:
    values = ((key.removeprefix("disused:"), value) for key, value in tags.items())
    return any(
        key in CATEGORY_KEYS and value not in _NOT_PLACES and value in _PLACE_VALUES.get(key, (value,))
        for key, value in values
    )


def _box(locations: Iterable[Any]) -> Box | None:
    points = [(location.lon, location.lat) for location in locations if location.valid()]
    if not points:
        return None
    lons, lats = zip(*points, strict=True)
    return min(lons), min(lats), max(lons), max(lats)
