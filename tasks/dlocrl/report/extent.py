"""The part of the world that the map opens on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# A few venues in other cities must not shrink this one to a dot.
OUTLIER_SHARE = 0.03
MIN_MARGIN_DEGREES = 0.005


@dataclass(frozen=True)
class Extent:
    south: float
    west: float
    north: float
    east: float

    @classmethod
    def around(cls, points: Sequence[tuple[float, float]]) -> "Extent | None":
        if not points:
            return None
        low, high = np.quantile(points, [OUTLIER_SHARE, 1 - OUTLIER_SHARE], axis=0, method="nearest").tolist()
        return cls(*low, *high).grown(0.06)

    def grown(self, share: float) -> "Extent":
        tall = max((self.north - self.south) * share, MIN_MARGIN_DEGREES)
        wide = max((self.east - self.west) * share, MIN_MARGIN_DEGREES)
        return Extent(self.south - tall, self.west - wide, self.north + tall, self.east + wide)

    @property
    def longitude_scale(self) -> float:
        """The length of a degree of longitude here, as a share of a degree of latitude."""
        return math.cos(math.radians((self.south + self.north) / 2))
