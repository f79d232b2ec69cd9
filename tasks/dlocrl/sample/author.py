"""Makes up tweets from the sample's phrases, and knows where each mention lies."""

import random
import re
import tomllib
from dataclasses import dataclass
from string import Formatter

from dlocrl.sample.places import AREA_CATEGORY, HERE, Place
from dlocrl_models.labels import Mention, Venue

PHRASES = tomllib.loads((HERE / "phrases.toml").read_text(encoding="utf-8"))
GEOTAG_SHARE = 0.3
GEOTAG_NOISE_DEGREES = 0.0005


@dataclass(frozen=True)
class Draft:
    text: str
    mentions: tuple[Mention, ...] = ()
    lat: float | None = None
    lon: float | None = None


class Author:
    def __init__(self, places: list[Place], rng: random.Random) -> None:
        self.places = places
        self.rng = rng
        unique = [place for place in places if not place.host]
        self._pools = {
            "any": unique,
            "branch": [place for place in places if place.host],
            **{
                theme: [place for place in unique if place.category in categories]
                for theme, categories in PHRASES["themes"].items()
            },
        }

    def tweet(self) -> Draft:
        return self.fill(self.rng.choice(PHRASES["with_places" if self.chance(0.68) else "without_places"]))

    def fill(self, template: str, about: Place | None = None) -> Draft:
        """`about` takes every slot for a place."""
        template = "{opener} " * self.chance(0.25) + template + " {closer}" * self.chance(0.45)
        has_geotag = self.chance(GEOTAG_SHARE)
        text = ""
        mentions: list[Mention] = []
        named: list[Place] = []
        for literal, slot, _, _ in Formatter().parse(template):
            text += literal
            if slot is None:
                continue
            if slot in PHRASES["words"]:
                text += self.word(slot)
                continue
            start = len(text)
            if slot in ("street", "unlisted"):
                text += self.rng.choice(PHRASES["streets" if slot == "street" else slot])
                mentions.append(Mention(start, len(text), "street" if slot == "street" else "venue"))
                continue
            place = about or self._choose(slot, named)
            text += self._spell(place)
            is_located = "{host}" in template or (has_geotag and not named)
            mentions.append(_mention(place, start, len(text), is_located))
            named.append(place)
        if not has_geotag:
            return Draft(text, tuple(mentions))
        spot = named[0] if named else self.rng.choice(self.places)
        lat, lon = (round(self.rng.gauss(value, GEOTAG_NOISE_DEGREES), 5) for value in (spot.lat, spot.lon))
        return Draft(text, tuple(mentions), lat, lon)

    def comment(self, place: Place) -> str:
        themes = [theme for theme, categories in PHRASES["themes"].items() if place.category in categories]
        template: str = self.rng.choice(PHRASES["comments"][self.rng.choice(["any", *themes])])
        words = {slot: self.word(slot) for slot in PHRASES["words"]}
        return template.format(here=self.rng.choice(place.nicknames or [place.spoken_name]), **words)

    def word(self, slot: str) -> str:
        return str(self.rng.choice(PHRASES["words"][slot]))

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def _choose(self, slot: str, named: list[Place]) -> Place:
        if slot == "host" and named[-1].host:
            return named[-1].host
        if slot == "near":
            return self.rng.choice(sorted(self._pools["any"], key=named[-1].degrees_from)[1:4])
        pool = self._pools[slot]
        return self.rng.choices(pool, [place.fame**2 for place in pool])[0]

    def _spell(self, place: Place) -> str:
        name = (
            self.rng.choice(place.nicknames) if place.nicknames and self.chance(0.45) else place.spoken_name
        )
        if place.handle and self.chance(0.1):
            return f"@{place.handle}"
        if self.chance(0.06):
            return "#" + re.sub(r"\W", "", name)
        return name.lower() if self.chance(0.3) else name


def _mention(place: Place, start: int, end: int, is_located: bool) -> Mention:
    if place.host and not is_located:
        return Mention(start, end, ambiguous=True)
    kind = "area" if place.category == AREA_CATEGORY else "venue"
    return Mention(start, end, kind, venues=(Venue(place.name, place.lat, place.lon),))
