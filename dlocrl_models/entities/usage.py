"""How often tweets write a word or a name, and how often with capitals. It holds hashes, and no text."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from dlocrl_models.arrays import Array, named_columns, offsets_of, owners
from dlocrl_models.names.matching import find_matches, span_hashes
from dlocrl_models.text import tokens as shapes
from dlocrl_models.text.hash_index import ABSENT, find_all
from dlocrl_models.text.tokens import Tokens, is_capitalised, key_hashes, tokenise
from dlocrl_models.text.usage import WordUsage, word_usage

FEATURES = IS_SEEN, FREQUENCY, CAPITALISED, LOWER_CASE, TAGGED = range(5)
_FEWEST_USES = 3
_TEXTS_AT_ONCE = 50_000


def capital_shares(tokens: Tokens) -> Array:
    """For each text, the share of its words with a capital. Where it is high, capitals mean little."""
    words, text, count = tokens.words, owners(tokens.offsets), len(tokens.offsets) - 1
    is_word = ((words.shape <= shapes.MIXED_CASE) & (words.marker == shapes.PLAIN))[tokens.word]
    capitals = np.bincount(text, is_word & is_capitalised(words.shape)[tokens.word], count)
    return np.asarray(capitals / np.maximum(np.bincount(text, is_word, count), 1))


def count_in(flags: Array, first: Array, stop: Array) -> Array:
    """The sum of a value for each token, over each range of tokens."""
    totals = offsets_of(flags)
    return np.asarray(totals[stop] - totals[first])


def written(texts: Sequence[str], tokens: Tokens, first: Array, stop: Array) -> list[str]:
    rows = (np.searchsorted(tokens.offsets, first, "right") - 1).tolist()
    starts, ends = tokens.start[first].tolist(), tokens.end[stop - 1].tolist()
    return [texts[row][start:end] for row, start, end in zip(rows, starts, ends, strict=True)]


def read_usage(texts: Sequence[str], name_index: Array) -> WordUsage:
    """Of every single word, and every phrase that is a name in the index."""
    of_chunks = (_uses(tokenise(chunk), name_index) for chunk in _chunks(texts))
    hashes, *flags = map(np.concatenate, zip(*of_chunks, strict=True))
    distinct, phrase, uses = np.unique(hashes, return_inverse=True, return_counts=True)
    mid_sentence, capitalised, lower, tagged = (np.bincount(phrase, flag, len(uses)) for flag in flags)
    features = named_columns(
        is_seen=np.ones(len(uses)),
        frequency=np.log1p(uses * 1e5 / max(len(texts), 1e4)) / 5,
        capitalised=(capitalised + 0.5) / (mid_sentence + 1),
        lower_case=lower / uses,
        tagged=tagged / uses,
    )
    return word_usage(distinct[uses >= _FEWEST_USES], features[uses >= _FEWEST_USES])


def capitalised_phrases(texts: Sequence[str], name_index: Array) -> list[str]:
    """Those in the index, and other words in common use, as each is most often spelt. The commonest first."""
    spellings: Counter[str] = Counter()
    for chunk in _chunks(texts):
        tokens = tokenise(chunk)
        first, stop = _phrases(tokens, name_index)
        is_capital = (is_capitalised(tokens.words.shape) & (tokens.words.marker != shapes.HANDLE))[
            tokens.word
        ]
        is_kept = is_capital[first] & is_capital[stop - 1]
        spellings.update(name.lstrip("#") for name in written(chunk, tokens, first[is_kept], stop[is_kept]))
    names = [name for name, _ in spellings.most_common()]
    hashes, best, phrase = np.unique(key_hashes(names), return_index=True, return_inverse=True)
    uses = np.bincount(phrase, [spellings[name] for name in names])
    is_kept = (uses >= _FEWEST_USES) | (find_all(name_index, hashes) != ABSENT)
    return [names[at] for at in best[is_kept][np.argsort(-uses[is_kept], kind="stable")]]


def no_usage() -> WordUsage:
    """For a model that may hold nothing counted from posts."""
    return word_usage(np.zeros(0, np.uint64), np.zeros((0, len(FEATURES)), np.float32))


def _chunks(texts: Sequence[str]) -> list[Sequence[str]]:
    return [texts[at : at + _TEXTS_AT_ONCE] for at in range(0, max(len(texts), 1), _TEXTS_AT_ONCE)]


def _phrases(tokens: Tokens, name_index: Array) -> tuple[Array, Array]:
    """The range of every single token, and of every longer run that is a name in the index."""
    matches, every = find_matches(tokens, name_index), np.arange(len(tokens.word))
    is_phrase = matches.stop - matches.first > 1
    first = np.concatenate([every, matches.first[is_phrase]])
    return first, np.concatenate([every + 1, matches.stop[is_phrase]])


def _uses(tokens: Tokens, name_index: Array) -> tuple[Array, ...]:
    first, stop = _phrases(tokens, name_index)
    shape, is_tag = tokens.words.shape[tokens.word], tokens.words.marker[tokens.word] != shapes.PLAIN
    text, is_capital = owners(tokens.offsets), is_capitalised(shape)
    # A capital says nothing at the start of a sentence, or in a headline.
    follows_word = np.roll((shape <= shapes.NUMBER) & ~is_tag, 1) & (np.roll(text, 1) == text)
    is_mid_sentence = (follows_word & ~is_tag & (capital_shares(tokens) < 0.5)[text])[first]
    return (
        span_hashes(tokens, first, stop),
        is_mid_sentence,
        is_mid_sentence & is_capital[first] & is_capital[stop - 1],
        ~is_tag[first] & (count_in(is_capital, first, stop) == 0),
        is_tag[first],
    )
