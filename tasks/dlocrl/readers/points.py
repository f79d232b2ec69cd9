"""Finds each row's point among the columns that may hold one."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits
from dlocrl.readers.records import Chunk, Convert, spellings
from dlocrl.readers.values import as_number, as_pair, as_text, extract, is_stated, joined, matches, only

POINT_FIELDS = {
    "lat": spellings("latitude lat"),
    "lon": spellings("longitude lon lng long"),
    "lat_lon": spellings("lat_lon lat_long lat_lng"),
    "lon_lat": spellings("coordinates.coordinates geometry.coordinates"),
    "geometry": spellings("geometry geom the_geom wkt wkb_geometry"),
    "coordinates": spellings("coordinates coords"),
    "y": (),
    "x": (),
}
_UNREAD = (
    "some points are incomplete, out of range or not in decimal degrees, so those rows have none. Check that "
    "latitude and longitude are not swapped. A column of pairs needs its order: name it as lat_lon or "
    "lon_lat under [columns] in dlocrl.toml."
)


def point_fields(prefixes: str, **more: str) -> dict[str, tuple[str, ...]]:
    """`POINT_FIELDS` with `more` spellings, and with each prefix before latitude and longitude."""
    fields = {name: keys + spellings(more.get(name, "")) for name, keys in POINT_FIELDS.items()}
    for name in ("lat", "lon"):
        fields[name] += tuple(prefix + key for prefix in prefixes.split() for key in POINT_FIELDS[name])
    return fields


def read_points(chunk: Chunk, has_shapes: bool = False) -> tuple[pa.Array, pa.Array]:
    """Each row's latitude and longitude. With `has_shapes`, a line or polygon gives its box's middle."""
    stated_lat = chunk.get("lat", as_number)
    points = _points(stated_lat, chunk.get("lon", as_number))
    pairs: dict[str, Convert] = {
        "lat_lon": lambda values: _points(*as_pair(values)),
        "lon_lat": lambda values: _points(*_degrees(*as_pair(values), chunk.crs)),
        "geometry": partial(_centres, chunk=chunk, has_shapes=has_shapes),
        "coordinates": _in_the_only_order,
    }
    for name, convert in pairs.items():
        if points.null_count and chunk.keys(name):
            points = pc.coalesce(points, chunk.get(name, convert))
    if points.null_count and chunk.keys("y"):
        points = pc.coalesce(
            points, _points(*_degrees(chunk.get("x", as_number), chunk.get("y", as_number), chunk.crs))
        )
    if points.null_count:
        keys = [key for name in (*pairs, "y") for key in chunk.keys(name)]
        is_meant = pc.coalesce(
            chunk.pick(keys, _holds_numbers),
            pc.not_equal(stated_lat, 0),
            chunk.pick(chunk.keys("lat"), is_stated),
        )
        if pc.and_(is_meant, points.is_null()).true_count:
            chunk.warnings.append(_UNREAD)
    lat, lon = points.flatten()
    return lat, lon


def _points(lat: pa.Array, lon: pa.Array) -> pa.Array:
    """Structs of `lat` and `lon`, or null for half a pair, a pair out of range and (0, 0)."""
    is_in_range = pc.and_(pc.less_equal(pc.abs(lat), 90), pc.less_equal(pc.abs(lon), 180))
    is_point = pc.and_(is_in_range, pc.or_(pc.not_equal(lat, 0), pc.not_equal(lon, 0))).fill_null(False)
    return pa.StructArray.from_arrays([lat, lon], ["lat", "lon"], mask=pc.invert(is_point))


def _in_the_only_order(values: pa.Array) -> pa.Array:
    """The points of pairs that allow only one order: a number is past 90, or the pair is WKT."""
    first, second = as_pair(values)
    one = _points(only(pc.invert(matches(joined(values), "^POINT")), first), second)
    other = _points(second, first)
    return only(pc.xor(one.is_null(), other.is_null()), pc.coalesce(one, other))


def _holds_numbers(values: pa.Array) -> pa.Array:
    holds = values.is_valid() if values.type == pa.binary() else matches(joined(values), "[1-9]")
    return only(holds, holds)


def _centres(values: pa.Array, chunk: Chunk, has_shapes: bool) -> pa.Array:
    crs = chunk.crs
    x, y = as_pair(as_text([None] * len(values)) if values.type == pa.binary() else values)
    if not pa.types.is_list(values.type) and (others := only(x.is_null(), values)).null_count < len(values):
        import shapely

        shapes, srids = _shapes(others, chunk.warnings)
        crs = crs or next((int(srid) for srid in srids if srid), None)
        west, south, east, north = shapely.bounds(shapes).T
        is_read = pa.array((west == east) & (south == north) | has_shapes)
        x, y = (
            pc.coalesce(stated, only(is_read, as_number(pa.array(np.round((low + high) / 2, 9)))))
            for stated, low, high in ((x, west, east), (y, south, north))
        )
    return _points(*_degrees(x, y, crs))


def _shapes(values: pa.Array, warnings: list[str]) -> tuple[Any, Sequence[Any]]:
    """Shapes from WKB, its hexadecimal form, WKT or GeoJSON, and any SRIDs that PostGIS added."""
    import shapely

    def read(cells: pa.Array, parse: Any, collection: str) -> Any:
        counts = pc.count_substring(cells, collection, ignore_case=True)
        if (is_deep := pc.greater(counts, limits.GEOMETRY_COLLECTIONS)).true_count:
            warnings.append(f"geometries of over {limits.GEOMETRY_COLLECTIONS} collections were not read.")
        return parse(only(pc.invert(is_deep), cells).to_numpy(zero_copy_only=False), on_invalid="ignore")

    if values.type == pa.binary():
        shapes = read(values, shapely.from_wkb, "\1\7\0\0")
        return shapes, shapely.get_srid(shapes).clip(0)
    text, shapes = as_text(values), np.full(len(values), None)
    bare = pc.replace_substring_regex(text, r"^SRID=\d+;", "")
    for start, parse, collection in (
        (r"^\{", shapely.from_geojson, "collection"),
        ("^0[01]", shapely.from_wkb, "01070000"),
        (r"^\pL", shapely.from_wkt, "collection"),
    ):
        is_of_form = matches(bare, start)
        shapes[is_of_form.to_numpy(zero_copy_only=False)] = read(bare.filter(is_of_form), parse, collection)
    stated = extract(text, r"^SRID=(?P<value>\d{1,9});").to_pylist()
    return shapes, [*stated, *shapely.get_srid(shapes).clip(0)]


def _degrees(x: pa.Array, y: pa.Array, crs: Any) -> tuple[pa.Array, pa.Array]:
    """Latitude and longitude, from coordinates in `crs`."""
    if not crs or not len(x):
        return y, x
    import pyproj

    try:
        transformer = pyproj.Transformer.from_crs(
            pyproj.CRS.from_user_input(crs), "OGC:CRS84", always_xy=True
        )
    except pyproj.exceptions.ProjError:
        raise RefusedFileError(
            "unknown_crs", "its coordinate system is not known. Export it again in WGS 84 (EPSG:4326)."
        ) from None
    lon, lat = transformer.transform(*(axis.fill_null(np.nan).to_pylist() for axis in (x, y)))
    return as_number(pa.array(np.round(lat, 9))), as_number(pa.array(np.round(lon, 9)))
