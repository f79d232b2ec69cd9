"""What the linker reads: one row for each pair of a mention and a candidate, and one for each profile."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from dlocrl_models.arrays import Array, columns, compiled, named_columns, offsets_of, ranges
from dlocrl_models.geo import manhattan_km
from dlocrl_models.names.matching import span_hashes
from dlocrl_models.places.gazetteer.tables import COUNTS, FULL_NAME, KINDS, SOURCES, Gazetteer
from dlocrl_models.places.linker.candidates import Candidates, Mentions
from dlocrl_models.places.linker.names import compare_names
from dlocrl_models.text import tokens as shapes
from dlocrl_models.text.hash_index import find_all
from dlocrl_models.text.tokens import Tokens, tokenise
from dlocrl_models.text.vectors import WordVectors

NO_GEOTAG_KM = 5.0
LONGEST_CONTEXT = 40
# As much as a tweet holds. Read whole for each mention, a long post would cost its length squared.
_NEARBY_TOKENS = 100
TITLE, ADDRESS, TIPS = range(3)
_QUALIFIER = r"\s*\(.*|^[Tt]he "


class Pairs(NamedTuple):
    mention: Array  # (pairs,) the row of each pair in `Candidates`, ascending
    place: Array  # (pairs,) and its column
    profile: Array  # (pairs,) into the three below
    profile_texts: Array  # (profiles, 3, vector size): title, address, tips
    group: Array  # (profiles,)
    counts: Array  # (profiles, 3)
    features: Array  # (pairs, features), the distance first
    word_vectors: Array  # (words, vector size)
    word: Array  # (tokens,)
    bounds: Array  # (mentions, 4): the text's first token, the mention's first and stop, the text's stop
    is_named_after: Array  # (pairs,) the candidate is only named after the park or the beach that is meant


def describe_pairs(
    mentions: Mentions, candidates: Candidates, gazetteer: Gazetteer, vectors: WordVectors
) -> Pairs:
    mention, place = np.nonzero(candidates.poi >= 0)
    rows, profile = np.unique(candidates.poi[mention, place], return_inverse=True)
    pois, tokens = gazetteer.pois.take(rows), mentions.tokens
    names = pc.replace_substring_regex(pois["name"], _QUALIFIER, "")
    title, tips = tokenise(names), tokenise(pois["tip_words"])
    bracketed = pc.replace_substring_regex(pois["name"], r"^[^(]*", "")
    address = tokenise(
        pc.binary_join_element_wise(
            bracketed, pois["address"].fill_null(""), pois["locality"].fill_null(""), " "
        )
    )
    tip_weights = np.asarray(pc.list_flatten(pois["tip_weights"]).to_numpy(), np.float32)
    texts = [
        _mean_vectors(title, vectors),
        _mean_vectors(address, vectors),
        _mean_vectors(tips, vectors, tip_weights),
    ]
    text = np.searchsorted(tokens.offsets, mentions.first, side="right") - 1
    opening = np.maximum(tokens.offsets[text], mentions.first - _NEARBY_TOKENS)
    closing = np.minimum(tokens.offsets[text + 1], mentions.stop + _NEARBY_TOKENS)
    bounds = np.stack([opening, mentions.first, mentions.stop, closing], axis=1)
    row, alias = candidates.row[mention, place], candidates.alias[mention, place]
    similarity, log_share = candidates.similarity[mention, place], candidates.log_share[mention, place]
    aliases, keys = gazetteer.aliases, span_hashes(tokens, mentions.first, mentions.stop)
    marker, kind = tokens.words.marker[tokens.word[mentions.first[mention]]], pois["kind"].to_numpy()[profile]
    is_area, is_namesake = (
        kind == KINDS.index("area"),
        (aliases.sources[row] & FULL_NAME > 0) & (similarity > 0.96),
    )
    km = manhattan_km(mentions.lat[mention], mentions.lon[mention], aliases.lat[row], aliases.lon[row])
    compared, is_indoors = compare_names(candidates, mention, place, names, profile, gazetteer)
    features = named_columns(
        distance=_distance_features(km, mention, len(bounds)),
        log_share=log_share / 3,
        share=np.exp(log_share) * 2,
        weight=np.log(aliases.weight[row]) / 4,
        prominence=np.log(pois["prominence"].to_numpy()[profile]) / 2,
        # Less one, because a training comment is itself among the authors counted.
        own_authors=np.log(np.maximum(aliases.own_authors[row], 1)) / 2,
        sources=np.unpackbits(aliases.sources[row, None], axis=1, count=len(SOURCES), bitorder="little"),
        is_exact=similarity == 1,
        similarity=(similarity - 1) * 5,
        is_title=keys[mention] == span_hashes(title, title.offsets[:-1], title.offsets[1:])[profile],
        namesakes=np.log1p(np.bincount(mention, is_namesake)[mention] - is_namesake),
        is_handle=marker == shapes.HANDLE,
        is_hashtag=marker == shapes.HASHTAG,
        chain_size=np.log(pois["chain_size"].to_numpy()[profile]) / 2,
        kind=np.eye(len(KINDS))[kind],
        area_share=mentions.area_share[mention],
        kind_mismatch=2 * np.abs(mentions.area_share[mention] - is_area),
        names=compared,
        meaning=_cosines(_mean_vectors(tokenise(mentions.surface), vectors)[mention], texts[TITLE][profile]),
        shared_words=columns(
            *(_shared_words(tokens, bounds[mention], p, profile) for p in (title, address, tips))
        ),
        alias=gazetteer.alias_features[alias],
        localities=gazetteer.localities.features(find_all(aliases.hash_index, keys))[mention],
    )
    used, word, bounds = _context_words(tokens, bounds)
    return Pairs(
        mention,
        place,
        profile,
        np.stack(texts, axis=1),
        pois["group"].to_numpy().astype(np.int64),
        columns(*(np.log1p(pois[name].to_numpy()) / 8 for name in COUNTS)),
        features,
        vectors.of(tokens.words, used),
        word,
        bounds,
        is_indoors & ~is_namesake & (marker != shapes.HANDLE) & (aliases.own_authors[row] == 0),
    )


def _distance_features(km: Array, mention: Array, mention_count: int) -> Array:
    is_placed = ~np.isnan(km)
    km = np.where(is_placed, km, NO_GEOTAG_KM)
    nearest = np.full(mention_count, np.inf)
    np.minimum.at(nearest, mention, km)
    return named_columns(
        distance=np.log1p(np.minimum(km, 100)) / 2,
        is_placed=is_placed,
        nearness=columns(*(is_placed * 2 / (1 + (km / scale) ** 2) for scale in (0.15, 0.4, 2))),
        is_nearest=is_placed & (km == nearest[mention]),
        rival_nearness=is_placed * (km > nearest[mention]) * 2 / (1 + (nearest[mention] / 0.4) ** 2),
    )


def _cosines(a: Array, b: Array) -> Array:
    lengths = np.sqrt(np.einsum("ij,ij->i", a, a) * np.einsum("ij,ij->i", b, b))
    return np.asarray(2 * np.einsum("ij,ij->i", a, b) / np.maximum(lengths, 1e-6))


def _context_words(tokens: Tokens, bounds: Array) -> tuple[Array, Array, Array]:
    """Most tweets name no place, so keep only the words of those that do."""
    lengths = bounds[:, 3] - bounds[:, 0]
    used, word = np.unique(tokens.word[ranges(bounds[:, 0], bounds[:, 3])], return_inverse=True)
    return used, word, bounds + (offsets_of(lengths)[:-1] - bounds[:, 0])[:, None]


def _mean_vectors(tokens: Tokens, vectors: WordVectors, weights: Array | None = None) -> Array:
    if weights is None:
        weights = (tokens.words.key_length[tokens.word] > 0).astype(np.float32)
    return _weighted_means(vectors.of(tokens.words), tokens.word, weights, tokens.offsets)


@compiled
def _weighted_means(word_vectors: Array, word: Array, weights: Array, offsets: Array) -> Array:
    means = np.zeros((len(offsets) - 1, word_vectors.shape[1]), np.float32)
    for text in range(len(means)):
        mean, total = means[text], max(weights[offsets[text] : offsets[text + 1]].sum(), 1e-6)
        for token in range(offsets[text], offsets[text + 1]):
            vector, share = word_vectors[word[token]], np.float32(weights[token] / total)
            for i in range(len(mean)):
                mean[i] += share * vector[i]
    return means


@compiled
def _shared_words(tokens: Tokens, bounds: Array, parts: Tokens, profile: Array) -> Array:
    """The share of a profile's words that stand in the mention, and how many more stand around it."""
    shared = np.zeros((len(profile), 2), np.float32)
    for pair in range(len(profile)):
        opening, first, stop, closing = bounds[pair]
        inside = around = count = 0
        for word in parts.word[parts.offsets[profile[pair]] : parts.offsets[profile[pair] + 1]]:
            if parts.words.key_length[word] < 2:
                continue
            is_inside = is_around = False
            for token in range(opening, closing):
                if tokens.words.key_hash[tokens.word[token]] == parts.words.key_hash[word]:
                    is_inside |= first <= token < stop
                    is_around |= parts.words.key_length[word] > 3
            count, inside, around = count + 1, inside + is_inside, around + (is_around and not is_inside)
        shared[pair, 0], shared[pair, 1] = inside / max(count, 1), min(around, 2)
    return shared
