"""Real Singapore places with approximate points. Which chain is in which mall is only plausible."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
AREA_CATEGORY = "Neighborhood"


@dataclass(frozen=True)
class Place:
    name: str
    category: str
    lat: float
    lon: float
    fame: int
    nicknames: tuple[str, ...]
    handle: str
    host: "Place | None" = None

    @property
    def spoken_name(self) -> str:
        """The name without a leading article or station codes."""
        return re.sub(r"^The | \(.*\)$", "", self.name)

    def degrees_from(self, other: "Place") -> float:
        return math.dist((self.lat, self.lon), (other.lat, other.lon))


def load_places() -> list[Place]:
    places = {row["name"]: _place(row, float(row["lat"]), float(row["lon"])) for row in _rows("places.csv")}
    branches = [
        _place(row, round(host.lat + 0.0002, 4), round(host.lon + 0.0001, 4), host)
        for row in _rows("chains.csv")
        for host in (places[name] for name in row["hosts"].split("|"))
    ]
    return [*places.values(), *branches]


def venue_list(places: list[Place]) -> Iterator[Sequence[object]]:
    """A header and rows. Only the first nickname is listed: the catalogue must learn the others."""
    yield "id", "name", "aliases", "category", "address", "lat", "lon"
    for number, place in enumerate(places, 1):
        alias, address = next(iter(place.nicknames), ""), place.host.name if place.host else ""
        yield f"sg{number:03}", place.name, alias, place.category, address, place.lat, place.lon


def _rows(name: str) -> Iterator[dict[str, str]]:
    with (HERE / name).open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


def _place(row: dict[str, str], lat: float, lon: float, host: Place | None = None) -> Place:
    nicknames = tuple(filter(None, row["nicknames"].split("|")))
    return Place(row["name"], row["category"], lat, lon, int(row["fame"]), nicknames, row["handle"], host)
