"""Finding every run of tokens that spells an alias."""

from typing import NamedTuple

import numpy as np

from dlocrl_models.arrays import Array, compiled
from dlocrl_models.text.characters import ALPHABET, Alphabet
from dlocrl_models.text.hash_index import ABSENT, NO_SIEVE, find_sieved
from dlocrl_models.text.tokens import LINK, PLAIN, PUNCTUATION, Tokens

LONGEST_MATCH = 10
SHORTEST_TAG_PREFIX = 5


class Matches(NamedTuple):
    """In token order; `offsets` gives each text's. `coverage` is under 1 where an alias only opens a tag."""

    offsets: Array
    first: Array
    stop: Array
    alias: Array
    coverage: Array
    is_outermost: Array


def find_matches(tokens: Tokens, alias_index: Array, sieve: Array = NO_SIEVE) -> Matches:
    return Matches(*_match(tokens, alias_index, sieve, ALPHABET))


@compiled
def span_hashes(tokens: Tokens, first: Array, stop: Array) -> Array:
    """The hash of each span's `name_key`."""
    hashes = np.zeros(len(first), np.uint64)
    for span in range(len(first)):
        for word in tokens.word[first[span] : stop[span]]:
            hashes[span] = hashes[span] * tokens.words.key_scale[word] + tokens.words.key_hash[word]
    return hashes


@compiled
def _single_words(tokens: Tokens, index: Array, sieve: Array, alphabet: Alphabet) -> tuple[Array, Array]:
    """Each word's own alias or, for `#CornerBarSG`, the longest alias that covers its first half or more."""
    words = tokens.words
    alias, coverage = np.empty(len(words.shape), np.int32), np.ones(len(words.shape), np.float32)
    for word in range(len(alias)):
        alias[word] = find_sieved(index, sieve, words.key_hash[word])
        if alias[word] != ABSENT or words.marker[word] == PLAIN:
            continue
        value, length = np.uint64(0), 0
        for code in words.codes[words.offsets[word] : words.offsets[word + 1]]:
            value = value * alphabet.key_scale[code] + alphabet.key_hash[code]
            length += alphabet.key_length[code]
            if (
                length >= max(SHORTEST_TAG_PREFIX, words.key_length[word] / 2)
                and find_sieved(index, sieve, value) != ABSENT
            ):
                alias[word], coverage[word] = (
                    find_sieved(index, sieve, value),
                    length / words.key_length[word],
                )
    return alias, coverage


@compiled
def _match(tokens: Tokens, index: Array, sieve: Array, alphabet: Alphabet) -> tuple[Array, ...]:
    words = tokens.words
    word_alias, word_coverage = _single_words(tokens, index, sieve, alphabet)
    can_bound = (words.key_length > 0) & (words.shape != LINK) & (words.shape != PUNCTUATION)
    offsets = np.zeros(len(tokens.offsets), np.int64)
    # Room for the worst case costs nothing: pages that are never written are never given memory.
    room = len(tokens.word) * LONGEST_MATCH
    firsts, stops, aliases = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.int32)
    coverage, is_outermost = np.empty(room, np.float32), np.empty(room, np.bool_)
    count = 0
    for text in range(len(offsets) - 1):
        reached = 0
        for first in range(tokens.offsets[text], tokens.offsets[text + 1]):
            opening = tokens.word[first]
            if not can_bound[opening] or alphabet.folded[words.codes[words.offsets[opening]]] == 39:  # 's
                continue
            value, count_before = np.uint64(0), count
            for last in range(first, min(first + LONGEST_MATCH, tokens.offsets[text + 1])):
                word = tokens.word[last]
                if words.shape[word] == LINK:
                    break
                value = value * words.key_scale[word] + words.key_hash[word]
                if not can_bound[word]:
                    continue
                alias = word_alias[word] if last == first else find_sieved(index, sieve, value)
                if alias != ABSENT:
                    firsts[count], stops[count], aliases[count] = first, last + 1, alias
                    coverage[count], is_outermost[count] = word_coverage[word] if last == first else 1, False
                    count += 1
            if count > count_before and stops[count - 1] > reached:
                is_outermost[count - 1], reached = True, stops[count - 1]
        offsets[text + 1] = count
    return (
        offsets,
        firsts[:count].copy(),
        stops[:count].copy(),
        aliases[:count].copy(),
        coverage[:count].copy(),
        is_outermost[:count].copy(),
    )
