"""Making a venue's name readable, and reducing it to the keys by which records are compared."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from dlocrl.places.catalog.vocabulary import COMPARED_AS, JOINING_WORDS, TRADE_WORDS, TYPE_WORDS
from dlocrl_models.text.hashtags import WordSplitter, split_by_case
from dlocrl_models.text.names import name_key, name_words

HANDLE = re.compile(r"(?<!\w)@(\w+)", re.ASCII)
_BRACKET = re.compile(r"[(\[（]")
_BRACKETS = re.compile(r"\s*[(\[（]([^()\[\]（）]*)[)\]）]")
SEPARATOR = re.compile(r"\s+[-–—@/]\s+|\s*[|•·]\s*|[:,]\s+|\s+[aA]t\s+|(?<=\w)@\s*")
_REGION = re.compile(r", [A-Z]{2}$")
_IMPLIED_WORD = re.compile(
    r" (?:(?:(?<=[ml]rt )|(?<=metro )|(?<=subway ))(?:station|stn)|(?<=shopping )cent(?:er|re))$"
)
_CASED_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_VOWEL = re.compile(r"[AEIOUY]|^(?:ST|MT|MRS?|DR|RD)$|^\d+(?:ST|ND|RD|TH)$")
_SMALL_WORDS = ("and", "at", "by", "for", "in", "of", "on", "the")
_MIN_HANDLES_WITH_TAG = 2


class NameParts(NamedTuple):
    readable: str
    name_key: str
    words: str  # The keys of the words outside brackets, joined by spaces.
    match_key: str  # Blind to "the", "and", abbreviations, brackets and a city at the end.
    stem: str  # The same without a closing "Restaurant" or "Bar & Grill".
    brand_key: str  # The match key of what comes before a branch: "Starbucks @ Plaza".
    qualifier: str  # The key of what is in brackets.


class NameReader:
    """Knows how one city spells its names, and how it signs them (`…Nyc`, `…SG`)."""

    def __init__(self, name_counts: Mapping[str, int], cities: Iterable[str]) -> None:
        plain = sorted((name for name in name_counts if not HANDLE.search(name)), key=name_counts.__getitem__)
        self._spellings = {
            name_key(name): name
            for name in sorted(plain, key=lambda name: not name.isupper())
            if not name.islower()
        }
        cased = Counter(word for name in plain if not name.isupper() for word in _CASED_WORD.findall(name))
        self._cased_words = {word.upper(): word for word, _ in reversed(cased.most_common())}
        word_counts = Counter(word for name in plain for word in re.findall("[a-z]+", name.lower()))
        handles = {handle for name in name_counts for handle in HANDLE.findall(name)}
        city_words = [words for city in cities if (words := name_words(city))]
        self.city_tags = _city_tags(handles, city_words)
        self._handle_endings = {*self.city_tags, "usa", "official"}
        self.city_endings = {(tag,) for tag in self.city_tags} | {
            (*city, *extra) for city in city_words for extra in ((), ("city",))
        }
        self._splitter = WordSplitter(word_counts + Counter(dict.fromkeys(self.city_tags, len(handles))))

    def read(self, name: str) -> NameParts:
        readable = " ".join(self._spell_handles(name).split()) if "@" in name else name
        readable = self._without_capitals(readable) if readable.isupper() else readable
        outside, bracketed = split_brackets(readable)
        outside = _REGION.sub("", outside).strip() or readable
        words = name_words(outside)
        core = _IMPLIED_WORD.sub("", " ".join(self.without_city(words))).split()
        key = _match_key(core)
        stem = without_ending(core, TRADE_WORDS)
        brand = SEPARATOR.split(outside, 1)[0]
        return NameParts(
            readable,
            name_key(readable),
            " ".join(words),
            key,
            # "Bryant Park Grill" is not "Bryant Park".
            key if stem == core or stem[-1] in TYPE_WORDS else _match_key(stem),
            key if brand == outside else _match_key(name_words(brand)),
            name_key("".join(bracketed)),
        )

    def without_city(self, words: list[str]) -> list[str]:
        for length in (3, 2, 1):
            if tuple(words[-length:]) in self.city_endings and _can_stand_alone(words[:-length]):
                return words[:-length]
        return words

    def _without_capitals(self, name: str) -> str:
        """Registers keep names in CAPITALS. Each word takes the case that other names give it, if any do."""

        def cased(found: re.Match[str]) -> str:
            word = found[0]
            is_initials = not _VOWEL.search(word) or (len(word) <= 4 and word == name)
            known: str = self._cased_words.get(word, word if is_initials else word.capitalize())
            if word.lower() in JOINING_WORDS and len(word) > 1:
                known = word.lower() if found.start() and word.lower() in _SMALL_WORDS else word.capitalize()
            return known.capitalize() if known.islower() and known not in _SMALL_WORDS else known

        region = _REGION.search(name)
        return _CASED_WORD.sub(cased, _REGION.sub("", name)) + (region[0] if region else "")

    def _spell_handles(self, name: str) -> str:
        if HANDLE.fullmatch(name):
            return self._spell(name[1:])
        return self._spellings.get(name_key(name)) or HANDLE.sub(lambda found: self._spell(found[1]), name)

    def _spell(self, handle: str) -> str:
        """The name as people write it elsewhere, else the handle's own words; without a closing "Nyc"."""
        words = self._splitter.split(handle) if handle.islower() else split_by_case(handle)
        if words and (last := self._splitter.split(words[-1]))[-1].lower() in self.city_tags:
            words[-1:] = last
        keys = [word.lower() for word in words]
        if len(keys) > 1 and keys[-1] in self._handle_endings and _can_stand_alone(keys[:-1]):
            words.pop()
        spelt = " ".join(
            word.upper() if word.lower() in self.city_tags else word[0].upper() + word[1:] for word in words
        )
        return self._spellings.get(name_key(spelt)) or spelt.replace("Mc ", "Mc") or handle


def split_brackets(name: str) -> tuple[str, list[str]]:
    """What stands outside brackets, and what inside each pair."""
    if not _BRACKET.search(name):
        return name.strip(), []
    return _BRACKETS.sub(" ", name).strip(), _BRACKETS.findall(name)


def _can_stand_alone(words: list[str]) -> bool:
    """ "Bank of Boston" and "Hotel Boston" need their city."""
    return bool(words) and words[-1] not in JOINING_WORDS and is_distinctive(words)


def is_distinctive(words: Iterable[str]) -> bool:
    return any(word not in TYPE_WORDS and word not in JOINING_WORDS for word in words)


def without_ending(words: list[str], endings: frozenset[str]) -> list[str]:
    """Drops closing words that are among `endings`, while one word at least is left."""
    end = len(words)
    while end > 1 and (words[end - 1] in endings or words[end - 1] in JOINING_WORDS):
        end -= 1
    return words[:end]


def is_subsequence(short: str, long: str) -> bool:
    letters = iter(long)
    return all(letter in letters for letter in short)


def _match_key(words: list[str]) -> str:
    return "".join([COMPARED_AS.get(word, word) for word in words if word not in ("the", "and")] or words)


def _city_tags(handles: Iterable[str], cities: list[list[str]]) -> list[str]:
    """The abbreviations of these cities that several handles end with, commonest first."""
    endings = Counter(words[-1].lower() for handle in handles if len(words := split_by_case(handle)) > 1)
    tags = set()
    for city in cities:
        key, initials = "".join(city), "".join(word[0] for word in city)
        tags |= {
            ending
            for ending, count in endings.items()
            if count >= _MIN_HANDLES_WITH_TAG
            and 2 <= len(ending) <= 5
            and ending[0] == key[0]
            and ending not in COMPARED_AS
            and (
                ending == initials
                or (not set(ending) & set("aeiou") and is_subsequence(ending, f"{key}city"))
            )
        }
    return sorted(tags, key=lambda tag: (-endings[tag], tag))
