"""Fills the synthetic posts of `posts/`, which a model wrote, with any city's names.

`{slot}` takes a name: `{#slot}` as a hashtag, `{@slot}` as a handle, and `{slot1}` the same one each time.
A kind, a category group, `chain` and `address` are mentions. So is what `<v:…>`, `<a:…>` or `<s:…>` wraps.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from random import Random

from msgspec.structs import replace

from base_model.names import Draw, Name, written_like
from dlocrl_models.labels import LabelledTweet, Mention
from dlocrl_models.places.gazetteer.tables import GROUPS, KINDS

_PART = re.compile(r"<([vas]):([^<>]+)>|\{([#@]?)([a-z_]+)(\d?)\}")
_KIND_OF_LETTER = {kind[0]: kind for kind in KINDS}
_KIND_OF_SLOT = (
    dict.fromkeys((*GROUPS, "chain"), "venue") | {kind: kind for kind in KINDS} | {"address": "street"}
)
_STANDS_FOR = {"club": "area", "brand": "chain", "namesake": "drink"}
_GIVEN_NAMES = """Alex Maria John Sarah David Priya Wei Emma Carlos Aisha Mike Jen Chris Nur Tom Lisa Kevin
    Sofia Dan Amy Rahul Ananya Arjun Deepa Liam Olivia Noah Grace Jack Chloe Harry Ruby Tyler Madison Jordan
    Paris Victoria Austin Mohammed Fatima Kofi Amara Hiro Mei Luca Elena Sean Niamh Callum Freya Marcus Jade
    Ravi Kiran Zoe Oscar"""
_SURNAMES = """Smith Lee Garcia Tan Johnson Khan Brown Rossi Kim Davis Silva Cohen Martin Singh West Young
    Clark Lim Park Patel Sharma Reddy Nair Wilson Taylor Hill Hall Wood Green King Murphy Kelly Nguyen Chen
    Lopez Jackson Hamilton"""


def templates() -> list[str]:
    files = sorted(Path(__file__).with_name("posts").glob("*.txt"))
    return [line for path in files for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


class PostWriter:
    def __init__(self, names: Mapping[str, Draw], random: Random) -> None:
        self._names, self._random = names, random

    def post(self, template: str) -> LabelledTweet:
        text, mentions, at, has_links = "", [], 0, True
        repeated: dict[str, Name] = {}
        for part in _PART.finditer(template):
            text += template[at : part.start()]
            name, at = self._filled(part, repeated), part.end()
            if kind := _KIND_OF_LETTER.get(part[1]) or _KIND_OF_SLOT.get(part[4]):
                mentions.append(
                    Mention(len(text), len(text) + len(name.text), kind, venues=name.venues or ())
                )
                has_links &= name.venues is not None or kind == "street"
            text += name.text
        return LabelledTweet("", text + template[at:], tuple(mentions), has_links=has_links)

    def with_other_names(self, tweet: LabelledTweet, labelled: Mapping[str, Draw]) -> LabelledTweet:
        """The same post about other places, from the catalogue or `labelled`, written in the same way."""
        text, mentions, at = "", [], 0
        for mention in tweet.mentions:
            source = (
                labelled if self._random.random() < 0.6 or mention.kind not in self._names else self._names
            )
            name = written_like(
                source[mention.kind](self._random).text, tweet.text[mention.start : mention.end]
            )
            text += tweet.text[at : mention.start]
            mentions.append(Mention(len(text), len(text) + len(name), mention.kind))
            text, at = text + name, mention.end
        return replace(tweet, text=text + tweet.text[at:], mentions=tuple(mentions), lat=None, lon=None)

    def _filled(self, part: re.Match[str], repeated: dict[str, Name]) -> Name:
        random = self._random
        _, wrapped, marker, slot, number = part.groups()
        if wrapped:
            name = Name(_PART.sub(lambda inner: self._filled(inner, repeated).text, wrapped))
        else:
            name = repeated.setdefault(slot + number, self._name(slot)) if number else self._name(slot)
        is_lower = random.random() < (0.55 if marker else 0.15)
        return name._replace(text=written_like(name.text, (marker or "") + ("x" if is_lower else "X")))

    def _name(self, slot: str) -> Name:
        random = self._random
        person = [random.choice(_GIVEN_NAMES.split()), random.choice(_SURNAMES.split())]
        match slot:
            case "person":
                return Name(" ".join(person[: random.randint(1, 2)]))
            case "user":
                return Name(
                    "@" + random.choice(["", "_"]).join(person) + random.choice(["", "", "_", "88", "x"])
                )
            case "initials":
                return Name(
                    "".join(word[0] for word in self._name("venue").text.split()).upper().ljust(3, "C")
                )
            case "url":
                return Name("https://t.co/x")
            case "address":
                return Name(f"{random.randint(1, 400)} {self._name('street').text}", ())
        slot = _STANDS_FOR.get(slot, slot)
        if slot == "chain" and random.random() < 0.3:
            slot = "food"
        return self._names.get(slot, self._names["far_city" if slot == "state" else "venue"])(random)
