"""What the recogniser reads: one row for each distinct word, and one for each alias match."""

from typing import NamedTuple

import numpy as np

from dlocrl_models.arrays import Array, columns, compiled, owners
from dlocrl_models.gazetteer.matching import Matches, find_matches
from dlocrl_models.gazetteer.tables import Aliases, Gazetteer, WordUsage
from dlocrl_models.geo import KM_PER_DEGREE, manhattan_km
from dlocrl_models.text import tokens as shapes
from dlocrl_models.text.hash_index import find_all
from dlocrl_models.text.hashtags import Pieces
from dlocrl_models.text.tokens import Tokens, Words, key_hashes
from dlocrl_models.vectors import WordVectors

CHARACTER_IDS = 256
LONGEST_SPELLING = 20
SPAN_FEATURES = 19
FAR_KM = 30.0
_SEPARATORS = [ord(c) for c in ",@(|/:!?"]


class Inputs(NamedTuple):
    tokens: Tokens
    vectors: WordVectors
    pieces: Pieces
    word_features: Array  # (words, features)
    spellings: Array  # (words, LONGEST_SPELLING), 0 as padding
    matches: Matches
    match_features: Array  # (matches, features)


def featurise(tokens: Tokens, lat: Array, lon: Array, vectors: WordVectors, gazetteer: Gazetteer) -> Inputs:
    """`lat` and `lon` hold each text's geotag, or NaN."""
    words = tokens.words
    pieces = vectors.split(words.codes, words.offsets)
    word_features = describe_words(words, pieces, gazetteer.word_usage)
    matches = find_matches(tokens, gazetteer.aliases.hash_index)
    text, localities = owners(matches.offsets), gazetteer.alias_usage.locality_checkins
    is_break = breaks_a_name(words)
    match_features = columns(
        _span_features(
            tokens, matches, gazetteer.aliases, localities, is_break, pieces.cost, lat[text], lon[text]
        ),
        gazetteer.alias_features.take(matches.alias, axis=0),
    )
    return Inputs(tokens, vectors, pieces, word_features, spellings(words), matches, match_features)


def describe_words(words: Words, pieces: Pieces, usage: WordUsage) -> Array:
    return columns(
        np.eye(len(shapes.SHAPES), dtype=np.float32)[words.shape],
        np.eye(len(shapes.MARKERS), dtype=np.float32)[words.marker],
        np.log1p(np.diff(pieces.offsets)),
        np.minimum(pieces.cost, 40) / 20,
        usage.features[find_all(usage.hash_index, words.key_hash)],
    )


def breaks_a_name(words: Words) -> Array:
    """Words that seldom stand inside one place's name, as people write it."""
    is_separator = np.isin(words.codes[words.offsets[:-1]], _SEPARATORS) & (words.marker == shapes.PLAIN)
    return np.asarray(is_separator | np.isin(words.key_hash, key_hashes(["at", "in"])))


@compiled
def spellings(words: Words) -> Array:
    ids = np.zeros((len(words.shape), LONGEST_SPELLING), np.uint8)
    for word in range(len(ids)):
        for i, code in enumerate(
            words.codes[words.offsets[word] : words.offsets[word + 1]][:LONGEST_SPELLING]
        ):
            ids[word, i] = code if code < 128 else 128 + code % 128
    return ids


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
    localities: Array,
    is_break: Array,
    word_costs: Array,
    lat: Array,
    lon: Array,
) -> Array:
    words = tokens.words
    features = np.zeros((len(matches.alias), SPAN_FEATURES), np.float32)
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
        row[0] = word_count == 1
        row[1] = word_count > 2
        row[2] = word_count > aliases.word_count[alias]  # "a round" spells the alias "around" by accident.
        row[3] = word_count < matches.stop[match] - matches.first[match]
        row[4] = capitalised / word_count
        row[5] = words.shape[opening] == shapes.UPPER_CASE
        row[6] = words.marker[opening] == shapes.HASHTAG
        row[7] = words.marker[opening] == shapes.HANDLE
        row[8] = min(letters, 20) / 10
        row[9] = min(cost, 40) / 20
        row[10] = matches.is_outermost[match]
        row[11] = 2 * (1 - matches.coverage[match])
        row[15] = tags > (words.marker[opening] != shapes.PLAIN)
        row[16] = breaks > 0
        # An alias may be a name and then its city, or hold a second name.
        for later in range(match + 1, len(matches.alias)):
            if matches.first[later] >= matches.stop[match]:
                break
            if matches.stop[later] == matches.stop[match]:
                row[17] = max(row[17], localities[matches.alias[later]] > 0)
                row[18] = max(row[18], matches.stop[later] - matches.first[later] > 1)
        if not np.isnan(lat[match]):
            km = nearest_km(aliases, alias, lat[match], lon[match])
            row[12], row[13], row[14] = 1, 2 / (1 + (km / 0.3) ** 2), 1 / (1 + km / 2)
    return features
