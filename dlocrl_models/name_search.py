"""Approximate search over many names (Yamada et al. 2015): edit distance, shared words and acronyms.

All three searches read one inverted index, and what they find is filtered by soft TF-IDF.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from rapidfuzz import process
from rapidfuzz.distance import OSA, JaroWinkler

from dlocrl_models.arrays import Array, map_arrays, offsets_of, save_arrays
from dlocrl_models.text.hash_index import ABSENT, build_index, find_all
from dlocrl_models.text.names import name_words
from dlocrl_models.text.tokens import key_hashes

# Each kind of term has a letter before it, so that one index serves them all.
WORD, START, END, ACRONYM = "wsea"
EDGE_LENGTH = 4
NAMES_PER_TERM = 300
NAMES_PER_SEARCH = 8
SIMILAR_WORD = 0.88


class Found(NamedTuple):
    name: int
    similarity: float
    is_acronym: bool


@dataclass(frozen=True)
class NameSearch:
    """A term lists at most `NAMES_PER_TERM` names to a search, so give the most important names first."""

    terms: Array
    offsets: Array
    postings: Array
    text: Array
    text_offsets: Array

    @classmethod
    def build(cls, names: Sequence[str]) -> "NameSearch":
        spelt = [name_words(name) for name in names]
        terms = pa.array((_index_terms(words) for words in spelt), pa.list_(pa.string()), size=len(spelt))
        hashes, term = np.unique(key_hashes(terms.flatten()), return_inverse=True)
        postings = terms.value_parent_indices().to_numpy()[np.argsort(term, kind="stable")]
        encoded = [" ".join(words).encode() for words in spelt]
        return cls(
            build_index(hashes),
            offsets_of(np.bincount(term)),
            postings.astype(np.int32),
            np.frombuffer(b"".join(encoded), np.uint8),
            offsets_of([len(name) for name in encoded]),
        )

    def save(self, folder: Path) -> None:
        save_arrays(folder, vars(self))

    @classmethod
    def load(cls, folder: Path) -> "NameSearch":
        return cls(**map_arrays(folder))

    def words(self, name: int) -> list[str]:
        return self.text[self.text_offsets[name] : self.text_offsets[name + 1]].tobytes().decode().split()

    def search(self, phrases: Sequence[Sequence[str]], threshold: float) -> list[list[Found]]:
        """For each phrase, given as its words' keys, the names at least this similar, best first."""
        rows = self._rows(term for words in phrases for term in _query_terms(words))
        near = [self._near(words, rows) for words in phrases]
        words_of = {name: self.words(name) for names in near for name in names}
        rows |= self._rows(WORD + word for words in words_of.values() for word in words)
        weights = {term[1:]: self._rarity(row) for term, row in rows.items() if term[0] == WORD}
        results = []
        for words, names in zip(phrases, near, strict=True):
            acronyms = self._names(rows[ACRONYM + "".join(words)])[:NAMES_PER_SEARCH].tolist()
            found = [Found(name, similarity(words, words_of[name], weights), False) for name in names]
            # An acronym is compared with the name's acronym, and the index holds only equal ones.
            found += [Found(name, 1.0, True) for name in acronyms if name not in names]
            results.append(
                sorted((f for f in found if f.similarity >= threshold), key=lambda f: -f.similarity)
            )
        return results

    def _rows(self, terms: Iterable[str]) -> dict[str, int]:
        distinct = list(set(terms))
        return dict(zip(distinct, find_all(self.terms, key_hashes(distinct)).tolist(), strict=True))

    def _names(self, row: int) -> Array:
        return (
            self.postings[self.offsets[row] : self.offsets[row + 1]] if row != ABSENT else self.postings[:0]
        )

    def _rarity(self, row: int) -> float:
        return math.log(1 + len(self.text_offsets) / max(len(self._names(row)), 1))

    def _near(self, words: Sequence[str], rows: dict[str, int]) -> list[int]:
        """The names that share the most of a phrase's rare words and ends, and those a few edits away."""
        terms = [rows[term] for term in _query_terms(words) if term[0] != ACRONYM]
        lists = [self._names(row)[:NAMES_PER_TERM] for row in terms]
        names, which = np.unique(np.concatenate(lists), return_inverse=True)
        shared = np.bincount(which, np.repeat([self._rarity(row) for row in terms], [len(n) for n in lists]))
        key = "".join(words)
        lengths = self.text_offsets[names + 1] - self.text_offsets[names]
        excess = np.abs(lengths - len(" ".join(words).encode()))
        ranked = names[np.lexsort((excess, -shared))].tolist()
        close = {name: "".join(self.words(name)) for name in names[excess <= 3].tolist()}
        edited = process.extract(key, close, scorer=OSA.distance, score_cutoff=_most_edits(key), limit=4)
        return list(dict.fromkeys([*(name for _, _, name in edited), *ranked[:NAMES_PER_SEARCH]]))


def similarity(phrase: Sequence[str], name: Sequence[str], weights: dict[str, float]) -> float:
    """Soft TF-IDF (Cohen et al. 2003). Hashtags have no spaces, so near-equal keys count as single words."""
    if not phrase or not name:
        return 0.0
    total, unmatched, phrase_weights = 0.0, list(name), []
    for word in phrase:
        best = process.extractOne(word, unmatched, scorer=JaroWinkler.similarity, score_cutoff=SIMILAR_WORD)
        # A misspelt word looks rare, so it takes the weight of the word that it stands for.
        phrase_weights.append(weights[unmatched.pop(best[2]) if best else word])
        total += phrase_weights[-1] ** 2 * best[1] if best else 0
    score = total / math.hypot(*phrase_weights) / math.hypot(*(weights[word] for word in name))
    ours, theirs = "".join(phrase), "".join(name)
    if OSA.distance(ours, theirs) <= _most_edits(ours):
        return max(score, JaroWinkler.similarity(ours, theirs))
    return score


def _most_edits(key: str) -> int:
    return min(len(key) // 5, 2)


def _query_terms(words: Sequence[str]) -> list[str]:
    key = "".join(words)
    edges = [START + key[:EDGE_LENGTH], END + key[-EDGE_LENGTH:]]
    return [*dict.fromkeys(WORD + word for word in words), *edges, ACRONYM + key]


def _index_terms(words: Sequence[str]) -> list[str]:
    acronym = [ACRONYM + "".join(word[0] for word in words)] if len(words) > 1 else []
    return [*_query_terms(words)[:-1], *acronym]
