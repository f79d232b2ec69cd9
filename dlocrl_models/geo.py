"""Distances within a city."""

from typing import Any

import numpy as np

from dlocrl_models.arrays import compiled

KM_PER_DEGREE = 111.2


@compiled
def manhattan_km(lat_a: Any, lon_a: Any, lat_b: Any, lon_b: Any) -> Any:
    """Equation 6, with longitude scaled by latitude. For numbers or arrays; NaN if a point is missing."""
    degrees_east = 180 - np.abs(np.abs(lon_a - lon_b) - 180)
    return KM_PER_DEGREE * (np.abs(lat_a - lat_b) + degrees_east * np.cos(np.radians((lat_a + lat_b) / 2)))


def moved(lat: float, lon: float, km: float, rng: np.random.Generator) -> tuple[float, float]:
    """A point about `km` away in a random direction."""
    north, east = rng.normal(0, km / KM_PER_DEGREE / np.sqrt(2), 2)
    return float(lat + north), float(lon + east / np.cos(np.radians(lat)))
