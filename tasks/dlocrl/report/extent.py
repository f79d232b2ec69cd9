"""The part of the world that the map opens on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# A few venues in other cities must not shrink this one to a dot.
OUTLIER_SHARE = 0.05
LEADING_POINTS = 15
MIN_MARGIN_DEGREES = 0.005


@dataclass(frozen=True)
class Extent:
    south: float
    west: float
    north: float
    east: float

    @classmethod
    def around(cls, points: Sequence[tuple[float, float]]) -> "Extent | None":
        """Most of the points, and the leading ones unless they are far from the rest."""
        if not points:
            return None
        low, high = np.quantile(points, [OUTLIER_SHARE, 1 - OUTLIER_SHARE], axis=0, method="nearest").tolist()
        region = cls(*low, *high).grown(0.5)
        kept = [low, high, *(point for point in points[:LEADING_POINTS] if region.holds(*point))]
        return cls(*np.min(kept, axis=0).tolist(), *np.max(kept, axis=0).tolist()).grown(0.05)

    def grown(self, share: float) -> "Extent":
        """With a margin on every side of that share of the longer one."""
        margin = max(max(self.north - self.south, self.east - self.west) * share, MIN_MARGIN_DEGREES)
        return Extent(self.south - margin, self.west - margin, self.north + margin, self.east + margin)

    def holds(self, lat: float, lon: float) -> bool:
        return self.south <= lat <= self.north and self.west <= lon <= self.east

    @property
    def longitude_scale(self) -> float:
        """The length of a degree of longitude here, as a share of a degree of latitude."""
        return math.cos(math.radians((self.south + self.north) / 2))
