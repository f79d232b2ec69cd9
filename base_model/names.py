"""A catalogue's places under the names that people would write, to put into posts."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from random import Random
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from dlocrl_models.labels import LabelledTweet, Venue
from dlocrl_models.places.gazetteer.tables import GROUPS, KINDS, Gazetteer
from dlocrl_models.places.linker.names import OPEN_SPACES
from dlocrl_models.places.world import home_of, world
from dlocrl_models.text.names import name_key

# A leading "the", a bracket or whatever follows a separator is not part of a name as people write it.
_ORNAMENT = re.compile(
    r"^the\s+|\s*[(\[].*|(?:,|\s[-–|/@:]|\sat\s).*|@.*|\s(?:pty|pte|ltd|inc|llc)\b.*", re.IGNORECASE
)
_LEFT_OFF = re.compile(
    r"(?i)(?:\s(?:restaurant|cafe|bar|grill|hotel|pub|kitchen|lounge|club|shopping|mall|cent(?:er|re)|&|and))+$"
    r"|\s(?:railway|international)(?=\s(?:station|airport))"
)
_LONGEST_NAME = 5
_ADDRESS = re.compile(
    r"\b\d+\w? ((?:[A-Z][a-zA-Z]+ ){1,2}(?i:street|st|road|rd|avenue|ave|lane|drive|parade))\b"
)


class Name(NamedTuple):
    """A name as written, with its right links, or None if those are not known."""

    text: str
    venues: tuple[Venue, ...] | None = None


class Draw:
    def __init__(self, weighted: Sequence[tuple[Name, float]]) -> None:
        self._names, self._totals = [name for name, _ in weighted], list(accumulate(w for _, w in weighted))

    def __call__(self, random: Random) -> Name:
        return random.choices(self._names, cum_weights=self._totals)[0]


def plain_name(name: str) -> str:
    return _ORNAMENT.sub("", name).strip(" .!")


def names_its_host(short: str, name: str) -> bool:
    """Whether shortening leaves the name of an open space, as "Elm Park" from "Elm Park Cafe"."""
    return any(name_key(short).endswith(end) and not name_key(name).endswith(end) for end in OPEN_SPACES)


def written_like(name: str, model: str) -> str:
    """The name as a hashtag, a handle or in lower case, if `model` is."""
    if model[:1] in ("#", "@"):
        name = model[0] + "".join(c for c in name if c.isalnum())
    return name.lower() if model.islower() else name


def catalogue_names(gazetteer: Gazetteer, random: Random) -> dict[str, Draw]:
    """Names to draw for each kind and group, by popularity, and chains, towns, states and countries."""
    pois = (
        gazetteer.pois.drop_columns(["tip_words", "tip_weights"])
        .filter(pc.field("lat").is_valid())
        .to_pylist()
    )
    areas = {name_key(poi["name"]) for poi in pois if KINDS[poi["kind"]] == "area"}
    names: dict[str, list[tuple[Name, float]]] = defaultdict(list)
    for poi in pois:
        if street := _ADDRESS.search(poi["address"] or ""):
            names["street"].append((Name(street[1].title(), ()), 1))
        kind, text = KINDS[poi["kind"]], plain_name(poi["chain"] or poi["name"])
        words = text.split()
        # A name and then its district are two mentions.
        is_branch = any(name_key("".join(words[at:])) in areas for at in range(1, len(words)))
        if len(name_key(text)) < 3 or len(words) > _LONGEST_NAME or is_branch or not text.isascii():
            continue
        short = _LEFT_OFF.sub("", text)
        if kind == "venue" and random.random() < 0.4 and not names_its_host(short, text):
            text = short
        is_chain = poi["chain_size"] > 2
        name = Name(text, () if is_chain else (Venue(poi["name"], poi["lat"], poi["lon"]),))
        for slot in {kind, GROUPS[poi["group"]], *["chain"] * is_chain}:
            names[slot].append((name, poi["popularity"] ** 0.7 / poi["chain_size"] ** 0.4))
    home = home_of(*(np.asarray(gazetteer.pois[axis].to_numpy(), float) for axis in ("lat", "lon")))
    names["city"] = [(Name(name), 1) for name in home.names]
    for row in world().to_pylist():
        is_home = row["country"] == home.country
        slot = {"town": "far_city"}.get(row["level"], row["level"])
        if row["name"].isascii() and name_key(row["name"]) not in areas and (is_home or slot != "state"):
            size = max(row["population"], 1) / 1e6
            weight = {"far_city": size * (30 if is_home else min(size, 1)), "country": 50 * is_home + 1}.get(
                slot, 1
            )
            names[slot].append((Name(row["name"]), weight))
            if slot == "state" and row["code"].isalpha():
                names[slot].append((Name(row["code"]), weight))
    return {slot: Draw(weighted) for slot, weighted in names.items()}


def labelled_names(tweets: Sequence[LabelledTweet]) -> dict[str, Draw]:
    """Names to draw for each kind: the distinct mentions that are not hashtags or handles."""
    names: dict[str, dict[Name, float]] = defaultdict(dict)
    for tweet in tweets:
        for mention in tweet.mentions:
            if tweet.text[mention.start] not in "#@":
                names[mention.kind][Name(tweet.text[mention.start : mention.end])] = 1
    return {kind: Draw(list(weighted.items())) for kind, weighted in names.items()}
