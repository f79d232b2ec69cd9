"""What the recogniser reads: the catalogue's aliases in a text, and what each match is worth."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from dlocrl_models.arrays import Array, compiled, named_columns, owners
from dlocrl_models.geo import KM_PER_DEGREE, manhattan_km
from dlocrl_models.names.matching import LONGEST_MATCH, Matches, find_matches
from dlocrl_models.places.gazetteer.tables import GROUPS, Aliases, Gazetteer
from dlocrl_models.tagger.examples import Encoder, Example
from dlocrl_models.tagger.features import Inputs, describe_words, spellings
from dlocrl_models.text import tokens as shapes
from dlocrl_models.text.hash_index import ABSENT
from dlocrl_models.text.tokens import Tokens, Words, key_hashes, tokenise
from dlocrl_models.text.vectors import WordVectors

FAR_KM = 30.0
_AT = ord("@")
_SEPARATORS = [ord(c) for c in ",@(|/:!?"]


class SpanFeature(IntEnum):
    """The columns that say how a match is written, and how far its places are from the geotag."""

    IS_ONE_WORD = 0
    IS_LONG = auto()
    HAS_EXTRA_SPACES = auto()
    HAS_PUNCTUATION = auto()
    CAPITALISED_SHARE = auto()
    IS_UPPER_CASE = auto()
    IS_HASHTAG = auto()
    IS_HANDLE = auto()
    LETTERS = auto()
    RARITY = auto()
    IS_OUTERMOST = auto()
    UNCOVERED_SHARE = auto()
    HAS_INNER_TAG = auto()
    HAS_SEPARATOR = auto()
    ENDS_IN_CITY = auto()
    ENDS_IN_NAME = auto()
    ENDS_IN_AREA = auto()
    ECHOED_SHARE = auto()
    HAS_GEOTAG = auto()
    IS_THERE = auto()
    NEARNESS = auto()


_SPAN_FEATURES = len(SpanFeature)


@dataclass(frozen=True)
class PlaceEncoder(Encoder):
    gazetteer: Gazetteer

    def inputs(self, examples: Sequence[Example]) -> Inputs:
        lat, lon = np.array([(e.lat, e.lon) for e in examples], np.float64).reshape(-1, 2).T
        return featurise(tokenise([e.text for e in examples]), lat, lon, self.vectors, self.gazetteer)


def featurise(tokens: Tokens, lat: Array, lon: Array, vectors: WordVectors, gazetteer: Gazetteer) -> Inputs:
    """`lat` and `lon` hold each text's geotag, or NaN."""
    words = tokens.words
    pieces = vectors.split(words.codes, words.offsets)
    matches = find_matches(tokens, gazetteer.aliases.hash_index, gazetteer.alias_sieve)
    aliases, alias = np.unique(matches.alias, return_inverse=True)
    text, described = owners(matches.offsets), _describe_aliases(aliases, gazetteer)
    written = _span_features(
        tokens, matches, gazetteer.aliases, described.is_city[alias], described.is_area[alias],
        breaks_a_name(words), pieces.cost, lat[text], lon[text],
    )  # fmt: skip
    matches, match_features = _with_echoes(tokens, matches, written, described.features, alias)
    word_features = describe_words(words, pieces, gazetteer.word_usage)
    return Inputs(tokens, vectors, pieces, word_features, spellings(words), matches, match_features)


class _DescribedAliases(NamedTuple):
    features: Array
    is_city: Array
    is_area: Array


def _describe_aliases(aliases: Array, gazetteer: Gazetteer) -> _DescribedAliases:
    offsets = gazetteer.aliases.offsets
    has_places = offsets[aliases + 1] > offsets[aliases]
    likeliest = gazetteer.aliases.poi[offsets[aliases[has_places]]]
    group, prominence = np.zeros((len(aliases), len(GROUPS))), np.zeros(len(aliases))
    group[has_places, gazetteer.column("group", likeliest)] = 1
    prominence[has_places] = np.log(gazetteer.column("prominence", likeliest)) / 2
    features = named_columns(
        usage=gazetteer.alias_features[aliases],
        localities=gazetteer.localities.features(aliases),
        has_places=has_places,
        group=group,
        prominence=prominence,
    )
    localities = gazetteer.localities
    is_city = localities.is_city(aliases) | (localities.region[aliases] > 0)
    return _DescribedAliases(features, is_city, group[:, GROUPS.index("area")] > 0)


def _with_echoes(
    tokens: Tokens, matches: Matches, written: Array, by_alias: Array, alias: Array
) -> tuple[Matches, Array]:
    """A word that repeats the name after a post's "@ " is a match too, even if the catalogue lacks it."""
    echo, share = _echoes(tokens)
    added = Matches(matches.offsets, echo, echo + 1, np.full(len(echo), ABSENT), share, share > 0)
    at = np.searchsorted(matches.first, echo)
    merged = [np.insert(old, at, new) for old, new in zip(matches[1:], added[1:], strict=True)]
    # The largest array of a batch, so it is made once: the alias's columns, then the others in their place.
    features = np.pad(by_alias, ((0, 1), (_SPAN_FEATURES, 0))).take(np.insert(alias, at, -1), axis=0)
    is_echo = merged[2] == ABSENT
    features[~is_echo, :_SPAN_FEATURES] = written
    features[is_echo, SpanFeature.ECHOED_SHARE] = 1 + share
    return Matches(np.searchsorted(merged[0], tokens.offsets), *merged), features


@compiled
def _echoes(tokens: Tokens) -> tuple[Array, Array]:
    """Tokens before a lone "@" that spell a run of the words after it, and the run's share of those words."""
    words, shares = tokens.words, np.zeros(len(tokens.word), np.float32)
    for text in range(len(tokens.offsets) - 1):
        opening, closing = tokens.offsets[text], tokens.offsets[text + 1]
        at = closing - 1
        while at > opening and not (
            words.marker[tokens.word[at]] == shapes.PLAIN
            and words.codes[words.offsets[tokens.word[at]]] == _AT
        ):
            at -= 1
        stop, letters = at + 1, 0
        while (
            at > opening
            and stop < min(closing, at + LONGEST_MATCH)
            and words.shape[tokens.word[stop]] != shapes.LINK
        ):
            stop, letters = stop + 1, letters + words.key_length[tokens.word[stop]]
        for first in range(at + 1, stop):
            key, length = np.uint64(0), 0
            for word in tokens.word[first:stop]:
                key, length = (
                    key * words.key_scale[word] + words.key_hash[word],
                    length + words.key_length[word],
                )
                for token in range(opening, at if length > 2 else opening):
                    if words.key_hash[tokens.word[token]] == key:
                        shares[token] = max(shares[token], length / letters)
    echo = np.flatnonzero(shares)
    return echo, shares[echo]


def breaks_a_name(words: Words) -> Array:
    """Words that seldom stand inside one place's name, as people write it."""
    is_separator = np.isin(words.codes[words.offsets[:-1]], _SEPARATORS) & (words.marker == shapes.PLAIN)
    return np.asarray(is_separator | np.isin(words.key_hash, key_hashes(["at", "in"])))


@compiled
def nearest_km(aliases: Aliases, alias: int, lat: float, lon: float) -> float:
    nearest = FAR_KM
    for row in range(aliases.offsets[alias], aliases.offsets[alias + 1]):
        if abs(aliases.lat[row] - lat) * KM_PER_DEGREE < nearest:
            nearest = min(nearest, manhattan_km(lat, lon, aliases.lat[row], aliases.lon[row]))
    return nearest


@compiled
def _span_features(
    tokens: Tokens,
    matches: Matches,
    aliases: Aliases,
    is_city: Array,
    is_area: Array,
    is_break: Array,
    word_costs: Array,
    lat: Array,
    lon: Array,
) -> Array:
    words = tokens.words
    features = np.zeros((len(matches.alias), _SPAN_FEATURES), np.float32)
    for match, alias in enumerate(matches.alias):
        word_count = capitalised = letters = tags = breaks = 0
        cost = 0.0
        for word in tokens.word[matches.first[match] : matches.stop[match]]:
            word_count += words.shape[word] != shapes.PUNCTUATION
            capitalised += shapes.TITLE_CASE <= words.shape[word] <= shapes.MIXED_CASE
            letters += words.key_length[word]
            cost += word_costs[word]
            tags += words.marker[word] != shapes.PLAIN
            breaks += is_break[word]
        opening, row = tokens.word[matches.first[match]], features[match]
        row[SpanFeature.IS_ONE_WORD.value] = word_count == 1
        row[SpanFeature.IS_LONG.value] = word_count > 2
        # "a round" spells the alias "around" by accident.
        row[SpanFeature.HAS_EXTRA_SPACES.value] = word_count > aliases.word_count[alias]
        row[SpanFeature.HAS_PUNCTUATION.value] = word_count < matches.stop[match] - matches.first[match]
        row[SpanFeature.CAPITALISED_SHARE.value] = capitalised / word_count
        row[SpanFeature.IS_UPPER_CASE.value] = words.shape[opening] == shapes.UPPER_CASE
        row[SpanFeature.IS_HASHTAG.value] = words.marker[opening] == shapes.HASHTAG
        row[SpanFeature.IS_HANDLE.value] = words.marker[opening] == shapes.HANDLE
        row[SpanFeature.LETTERS.value] = min(letters, 20) / 10
        row[SpanFeature.RARITY.value] = min(cost, 40) / 20
        row[SpanFeature.IS_OUTERMOST.value] = matches.is_outermost[match]
        row[SpanFeature.UNCOVERED_SHARE.value] = 2 * (1 - matches.coverage[match])
        row[SpanFeature.HAS_INNER_TAG.value] = tags > (words.marker[opening] != shapes.PLAIN)
        row[SpanFeature.HAS_SEPARATOR.value] = breaks > 0
        # An alias may be a name and then its city, or hold a second name.
        for later in range(match + 1, len(matches.alias)):
            if matches.first[later] >= matches.stop[match]:
                break
            if matches.stop[later] == matches.stop[match]:
                row[SpanFeature.ENDS_IN_CITY.value] = max(row[SpanFeature.ENDS_IN_CITY.value], is_city[later])
                row[SpanFeature.ENDS_IN_AREA.value] = max(row[SpanFeature.ENDS_IN_AREA.value], is_area[later])
                row[SpanFeature.ENDS_IN_NAME.value] = max(
                    row[SpanFeature.ENDS_IN_NAME.value], matches.stop[later] - matches.first[later] > 1
                )
        if not np.isnan(lat[match]):
            km = nearest_km(aliases, alias, lat[match], lon[match])
            row[SpanFeature.HAS_GEOTAG.value] = 1
            row[SpanFeature.IS_THERE.value] = 2 / (1 + (km / 0.3) ** 2)
            row[SpanFeature.NEARNESS.value] = 1 / (1 + km / 2)
    return features
