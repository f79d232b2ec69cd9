"""Splitting hashtags, handles and unknown words into the words of a vocabulary."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dlocrl_models.arrays import Array, compiled
from dlocrl_models.text import characters
from dlocrl_models.text.characters import ALPHABET, HASH_BASE, Alphabet, code_points
from dlocrl_models.text.hash_index import ABSENT, NO_SIEVE, build_index, find, find_sieved, sieve_of

_CASE_RUN = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+(?:st|nd|rd|th)?")
_LONGEST_PIECE = 20
_LONGEST_WORD = 60
_UNKNOWN_LETTER_COST = 2.0
_ACROSS_CASE_COST = 6.0


def split_by_case(tag: str) -> list[str]:
    """`@NYPublicLibrary_5th` gives `NY`, `Public`, `Library`, `5th`."""
    return _CASE_RUN.findall(tag)


class Pieces(NamedTuple):
    """Each word's pieces: a vocabulary row (or `ABSENT`) and where each ends. `cost` is per word."""

    offsets: Array
    row: Array
    end: Array
    cost: Array


class Vocabulary(NamedTuple):
    """Words and the cost of using each, which is minus the log of its probability."""

    hashes: Array
    costs: Array
    hash_index: Array

    @classmethod
    def of(cls, words: Sequence[str], costs: Array) -> "Vocabulary":
        hashes = _folded_hashes(*code_points(words), ALPHABET.folded)
        return cls(hashes, costs.astype(np.float32), build_index(hashes))

    def split(self, codes: Array, offsets: Array, unknown_cost: float) -> Pieces:
        """The cheapest pieces of each word. A stretch outside the vocabulary costs more the longer it is."""
        # Making a sieve reads the whole index, which only many words repay.
        sieve = sieve_of(self.hash_index) if 100 * len(codes) > len(self.hash_index) else NO_SIEVE
        return Pieces(*_split(codes, offsets, self.hash_index, sieve, self.costs, unknown_cost, ALPHABET))


class WordSplitter:
    """Splits at changes of case, then finds the likeliest words in what is still run together."""

    def __init__(self, word_counts: Mapping[str, int]) -> None:
        counts = np.array(list(word_counts.values()), np.float64)
        self._log_total = float(np.log(counts.sum() + 1))
        self._vocabulary = Vocabulary.of(list(word_counts), self._log_total - np.log(counts))

    def split(self, tag: str) -> list[str]:
        runs = split_by_case(tag)
        pieces = self._vocabulary.split(*code_points(runs), self._log_total)
        words = []
        for run, first, stop in zip(runs, pieces.offsets, pieces.offsets[1:], strict=False):
            cuts = [] if run[0].isdigit() else pieces.end[first : stop - 1].tolist()
            words += [run[start:end] for start, end in zip([0, *cuts], [*cuts, len(run)], strict=True)]
        return words


@compiled
def _folded_hashes(codes: Array, offsets: Array, folded: Array) -> Array:
    hashes = np.zeros(len(offsets) - 1, np.uint64)
    for word in range(len(hashes)):
        for code in codes[offsets[word] : offsets[word + 1]]:
            hashes[word] = hashes[word] * np.uint64(HASH_BASE) + np.uint64(folded[code])
    return hashes


@compiled
def _split(
    codes: Array,
    offsets: Array,
    index: Array,
    sieve: Array,
    costs: Array,
    unknown_cost: float,
    alphabet: Alphabet,
) -> tuple[Array, ...]:
    wholes = _folded_hashes(codes, offsets, alphabet.folded)
    piece_offsets, word_costs = np.zeros(len(offsets), np.int64), np.zeros(len(wholes), np.float32)
    rows, ends = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    best = np.zeros(_LONGEST_WORD + 1)
    best_start, best_row = np.zeros(_LONGEST_WORD + 1, np.int64), np.zeros(_LONGEST_WORD + 1, np.int64)
    count = 0
    for word in range(len(wholes)):
        letters = codes[offsets[word] : min(offsets[word + 1], offsets[word] + _LONGEST_WORD)]
        whole = find(index, wholes[word])
        if whole != ABSENT:
            rows[count], ends[count], word_costs[word] = whole, len(letters), costs[whole]
            count += 1
            piece_offsets[word + 1] = count
            continue
        best[1:] = np.inf
        for start in range(len(letters)):
            if len(letters) > 1 and letters[start] in (35, 64, 95):  # '#', '@' and '_' belong to no piece.
                best[start + 1], best_start[start + 1], best_row[start + 1] = best[start], start, ABSENT - 1
                continue
            value, spent = np.uint64(0), best[start]
            for end in range(start + 1, min(start + _LONGEST_PIECE, len(letters)) + 1):
                value = value * np.uint64(HASH_BASE) + np.uint64(alphabet.folded[letters[end - 1]])
                if end - start > 1 and alphabet.kind[letters[end - 1]] == characters.UPPER:
                    spent += _ACROSS_CASE_COST * (alphabet.kind[letters[end - 2]] == characters.LOWER)
                row = find_sieved(index, sieve, value)
                cost = unknown_cost + _UNKNOWN_LETTER_COST * (end - start) if row == ABSENT else costs[row]
                if spent + cost < best[end]:
                    best[end], best_start[end], best_row[end] = spent + cost, start, row
        first, end = count, len(letters)
        word_costs[word] = best[end]
        while end:
            if best_row[end] >= ABSENT:
                rows[count], ends[count] = best_row[end], end
                count += 1
            end = best_start[end]
        for i in range((count - first) // 2):
            left, right = first + i, count - 1 - i
            rows[left], rows[right], ends[left], ends[right] = (
                rows[right],
                rows[left],
                ends[right],
                ends[left],
            )
        piece_offsets[word + 1] = count
    return piece_offsets, rows[:count], ends[:count], word_costs
