"""Finds each row's exact point among the columns that may hold one."""

import struct
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.readers.records import Chunk, spellings
from dlocrl.readers.values import as_number, as_pair, exact_points, is_stated


class PointColumns(NamedTuple):
    """Header keys: of a column for each half of the point, and of columns of pairs in each order."""

    lat: tuple[str, ...] = spellings("latitude lat geo_lat")
    lon: tuple[str, ...] = spellings("longitude lon lng long geo_lon geo_long")
    lon_lat: tuple[str, ...] = ()
    lat_lon: tuple[str, ...] = spellings("lat_lon lat_long lat_lng")

    @property
    def keys(self) -> tuple[str, ...]:
        return (*self.lat, *self.lon, *self.lon_lat, *self.lat_lon, "coordinates")


def read_points(chunk: Chunk, keys: PointColumns, warnings: list[str]) -> tuple[pa.Array, pa.Array]:
    stated_lat = chunk.pick(keys.lat, as_number)
    points = [exact_points(stated_lat, chunk.pick(keys.lon, as_number))]
    points += [exact_points(*_pair(chunk.columns[key])[::-1]) for key in keys.lon_lat if key in chunk.columns]
    points += [exact_points(*_pair(chunk.columns[key])) for key in keys.lat_lon if key in chunk.columns]
    lat, lon = (pc.coalesce(*choices) for choices in zip(*points, strict=True))
    is_meant = pc.coalesce(pc.not_equal(stated_lat, 0), chunk.pick(keys.lat, is_stated))
    if pc.and_(is_meant, lat.is_null()).true_count:
        warnings.append(
            "some points are incomplete, out of range or not in decimal degrees, so those rows have none. "
            "Check that latitude and longitude are not swapped."
        )
    if lat.null_count == len(lat) > _pair(chunk.first(["coordinates"]))[0].null_count:
        warnings.append("the order in the coordinates column is unknown. Split it into lat and lon columns.")
    return lat, lon


def _pair(values: pa.Array) -> tuple[pa.Array, pa.Array]:
    if not (pa.types.is_binary(values.type) or pa.types.is_large_binary(values.type)):
        return as_pair(values)
    pairs = [_well_known_point(blob) for blob in values.to_pylist()]
    return pa.array([x for x, _ in pairs], pa.float64()), pa.array([y for _, y in pairs], pa.float64())


def _well_known_point(blob: bytes | None) -> tuple[float | None, float | None]:
    """GeoParquet's binary form: the byte order, the type (1 is a point), x and y."""
    if blob and len(blob) == 21:
        kind, x, y = struct.unpack("<xIdd" if blob[0] else ">xIdd", blob)
        if kind == 1:
            return x, y
    return None, None
