"""The entities that each n-gram might mean: by its exact name, a few edits, shared words or an acronym."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dlocrl_models.arrays import Array, offsets_of, owners, ranges, values_of
from dlocrl_models.entities import usage
from dlocrl_models.entities.lexicon import Lexicon
from dlocrl_models.entities.usage import count_in, written
from dlocrl_models.names.matching import LONGEST_MATCH
from dlocrl_models.tagger.features import Inputs
from dlocrl_models.text import tokens as shapes
from dlocrl_models.text.tokens import is_capitalised

LEAST_SIMILARITY = 0.9
SENSES_PER_NAME = 3
_SEARCH_DEPTH = 60
_LONGEST_ACRONYM, _LONGEST_SEARCHED = 6, 60
_INSIDE_NAMES = [ord(c) for c in "&'’-."]


class Candidates(NamedTuple):
    """Ranges of tokens, each paired with a name in the dictionary and one of that name's senses."""

    first: Array
    stop: Array
    name: Array
    sense: Array
    similarity: Array
    is_acronym: Array


def span_ids(first: Array, stop: Array) -> Array:
    """One number for each range of tokens, in the order of the ranges."""
    return np.asarray(first.astype(np.int64) << 32 | stop)


def find_candidates(
    texts: pa.Array, inputs: Inputs, lexicon: Lexicon, only: Array | None = None
) -> Candidates:
    """For every n-gram, or `only` for those with these `span_ids`."""
    tokens, matches, knowledge = inputs.tokens, inputs.matches, lexicon.knowledge
    first, stop = _searched(inputs, lexicon)
    if only is not None:
        is_wanted = np.isin(span_ids(first, stop), only)
        first, stop = first[is_wanted], stop[is_wanted]
    spellings = pa.array(written(texts.to_pylist(), tokens, first, stop), pa.string()).dictionary_encode()
    phrases, phrase = lexicon.vectors.words_in(spellings.dictionary.to_pylist()), spellings.indices.to_numpy()
    found = knowledge.search.search(phrases, LEAST_SIMILARITY, _SEARCH_DEPTH)
    offsets = offsets_of(np.bincount(found.phrase, minlength=len(phrases)))
    span, hit = owners(offsets_of(np.diff(offsets)[phrase])), values_of(offsets, phrase)
    exact = (matches.first, matches.stop, matches.alias, matches.coverage, np.zeros(len(matches.alias), bool))
    near = (
        first[span],
        stop[span],
        knowledge.searched_name[found.name[hit]],
        0.99 * found.similarity[hit],
        found.is_acronym[hit],
    )
    first, stop, name, similarity, is_acronym = map(np.concatenate, zip(exact, near, strict=True))
    starts = knowledge.dictionary.offsets[name]
    senses = np.minimum(
        knowledge.dictionary.offsets[name + 1] - starts, np.where(similarity < 1, 1, SENSES_PER_NAME)
    )
    if only is not None:
        senses *= np.isin(span_ids(first, stop), only)
    row = owners(offsets_of(senses))
    return Candidates(
        first[row], stop[row], name[row], ranges(starts, starts + senses), similarity[row], is_acronym[row]
    )


def _searched(inputs: Inputs, lexicon: Lexicon) -> tuple[Array, Array]:
    """A search costs a thousand look-ups, so it is kept for n-grams that could be a name and match none.

    They open and close with a word that has a capital, here or usually, and hold at most two that have not.
    """
    tokens, words, matches = inputs.tokens, inputs.tokens.words, inputs.matches
    usual = lexicon.usage.of(words.key_hash)
    is_word, is_tag = words.shape <= shapes.MIXED_CASE, words.marker != shapes.PLAIN
    is_common = (usual[:, usage.FREQUENCY] > 0.8) & (usual[:, usage.CAPITALISED] < 0.2)
    looks_like_name = is_capitalised(words.shape) | is_tag | (usual[:, usage.CAPITALISED] > 0.5)
    can_bound = (is_word & looks_like_name & ~is_common)[tokens.word]
    is_joining_mark = np.isin(words.codes[words.offsets[:-1]], _INSIDE_NAMES)
    is_break = (is_tag | (words.shape >= shapes.PUNCTUATION) & ~is_joining_mark)[tokens.word]

    edges, text = np.flatnonzero(can_bound), owners(tokens.offsets)
    reach = np.searchsorted(edges, np.minimum(edges + LONGEST_MATCH, tokens.offsets[text[edges] + 1]))
    first, stop = (
        np.repeat(edges, reach - np.arange(len(edges))),
        edges[ranges(np.arange(len(edges)), reach)] + 1,
    )
    letters, is_single = count_in(words.key_length[tokens.word], first, stop), stop - first == 1
    is_whole = is_single | (count_in(is_break, first, stop) == 0) & (count_in(~can_bound, first, stop) <= 2)
    is_initials = (
        is_single & (words.shape[tokens.word[first]] == shapes.UPPER_CASE) & (letters <= _LONGEST_ACRONYM)
    )
    is_known = np.isin(span_ids(first, stop), span_ids(matches.first, matches.stop)[matches.coverage == 1])
    kept = is_whole & (is_initials | ~is_known) & (letters > 1) & (letters <= _LONGEST_SEARCHED)
    return first[kept], stop[kept]
