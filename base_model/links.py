"""Synthetic links: names as people vary them, and names that only look like a listed place's."""

from collections import defaultdict
from collections.abc import Mapping
from random import Random
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from base_model.names import Draw, Name, names_its_host, plain_name, written_like
from dlocrl_models.geo import KM_PER_DEGREE
from dlocrl_models.labels import LabelledTweet, Mention, Venue
from dlocrl_models.places.gazetteer.tables import KINDS, Gazetteer
from dlocrl_models.places.linker.names import OPEN_SPACES, SITES
from dlocrl_models.text.names import name_key

_VARIATIONS = {
    "host": 4,
    "other sort": 1,
    "added word": 3,
    "dropped word": 1,
    "typo": 1,
    "handle": 4,
}
_ADDED_WORDS = {
    "venue": ("Official",),
    "food": ("Restaurant", "Cafe"),
    "drink": ("Bar", "Bar & Grill", "Rooftop Bar"),
    "shops": ("Store", "Shopping Centre", "Mall"),
    "sport": ("Stadium", "Arena"),
    "culture": ("Museum", "Theatre", "Centre"),
}
_BESIDE_KM = {"venue": 0.2, "area": 0.6}
_BESIDE = (
    "{} at {}",
    "the {} near {} is open",
    "meet at {} by {}",
    "lunch at {} in {}",
    "@ {} {}",
    "@ {} - {}",
)
_APART = ("{} then {}", "went to {} after a long day at {}", "from {} to {}")


class LinkWriter:
    def __init__(self, gazetteer: Gazetteer, names: Mapping[str, Draw], random: Random) -> None:
        self._names, self._random = names, random
        pois = gazetteer.pois.select(["name", "lat", "lon", "kind", "chain", "chain_size", "popularity"])
        self._pois = [poi for poi in pois.to_pylist() if poi["lat"] is not None]
        self._namesakes: dict[str, list[Venue]] = defaultdict(list)
        for poi in self._pois:
            self._namesakes[name_key(plain_name(poi["name"]))].append(_venue(poi))
        self._hosts = sorted({host for poi in self._pois for host in _hosts_in(plain_name(poi["name"]))})
        self._branches = [poi for poi in self._pois if poi["chain_size"] > 2]
        self._landmarks = [
            poi for poi in self._pois if poi["chain_size"] == 1 and KINDS[poi["kind"]] != "street"
        ]
        self._east_km = KM_PER_DEGREE * np.cos(np.radians(self._pois[0]["lat"]))
        self._tree = KDTree([self._flat(poi) for poi in self._landmarks])

    def name(self) -> Name:
        """A venue's name, varied; or a park's or a beach's that shows only in other places' names."""
        random, group = self._random, self._random.choice(list(_ADDED_WORDS))
        name, city = self._names.get(group, self._names["venue"])(random), self._names["city"](random).text
        words, at = name.text.split(), random.randrange(len(name.text))
        match random.choices(list(_VARIATIONS), list(_VARIATIONS.values()))[0]:
            case "host":
                return self._unless_listed(random.choice(self._hosts))
            case "other sort":
                return self._unless_listed(f"{' '.join(words[:2])} {random.choice(OPEN_SPACES).title()}")
            case "added word":
                added = random.choice([city, *_ADDED_WORDS[group]])
                text = name.text if added.split()[-1] in words else f"{name.text} {added}"
            case "dropped word" if len(words) > 2:
                del words[random.randrange(len(words) - 1)]
                text = " ".join(words)
            case "typo" if len(name.text) > 7:
                text = name.text[:at] + name.text[at + 1 :]
            case "handle":
                ending = random.choice(
                    [city, city[:3], city[:4], self._names["area"](random).text, "Official", "1", ""]
                )
                text = written_like(
                    f"{' '.join(words[: random.randint(2, 4)])} {ending}", random.choice(["@X", "@x", "#x"])
                )
            case _:
                text = name.text
        return (
            self._unless_listed(text) if names_its_host(text, name.text) else name._replace(text=text.strip())
        )

    def _unless_listed(self, name: str) -> Name:
        text = written_like(name, self._random.choices(["X", "x", "#x"], [6, 1, 2])[0])
        return Name(text, tuple(self._namesakes.get(name_key(text), ())))

    def pair(self) -> LabelledTweet:
        """A chain's branch beside the best-known place near it or, as no clue, with a place anywhere."""
        random = self._random
        branch, kind = random.choice(self._branches), random.choice(list(_BESIDE_KM))
        near = [
            self._landmarks[at] for at in self._tree.query_ball_point(self._flat(branch), _BESIDE_KM[kind])
        ]
        near = [poi for poi in near if KINDS[poi["kind"]] == kind]
        if near and random.random() < 0.7:
            other = max(near, key=lambda poi: poi["popularity"])
            names = [
                Name(branch["chain"], (_venue(branch),)),
                Name(plain_name(other["name"]), (_venue(other),)),
            ]
            template = random.choice(_BESIDE)
        else:
            template, names = random.choice(_APART), [Name(branch["chain"], ()), self._names[kind](random)]
        text, *gaps = template.split("{}")
        mentions = []
        for name, own_kind, gap in zip(names, ("venue", kind), gaps, strict=True):
            mentions.append(
                Mention(len(text), len(text) + len(name.text), own_kind, venues=name.venues or ())
            )
            text += name.text + gap
        return LabelledTweet("", text, tuple(mentions))

    def _flat(self, poi: Mapping[str, float]) -> tuple[float, float]:
        return poi["lat"] * KM_PER_DEGREE, poi["lon"] * self._east_km


def _venue(poi: Mapping[str, Any]) -> Venue:
    return Venue(poi["name"], poi["lat"], poi["lon"])


def _hosts_in(name: str) -> list[str]:
    """The larger places within a name: "Elm Park" in "Elm Park Grill" and "Burger Hut Elm Park"."""
    words = name.split()
    ends = [at for at, word in enumerate(words) if at and word.lower() in (*OPEN_SPACES, *SITES)]
    return [
        " ".join(words[: at + 1] if at < len(words) - 1 else words[-2:])
        for at in ends
        if len(words) > 2 + (at == len(words) - 1)
    ]
