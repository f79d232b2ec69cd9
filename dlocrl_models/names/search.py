"""Approximate search over many names (Yamada et al. 2015): edit distance, shared words and acronyms.

All three searches read one inverted index, and what they find is filtered by soft TF-IDF.
"""

from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dlocrl_models.arrays import (
    Array,
    compiled,
    in_place,
    inlined,
    map_arrays,
    offsets_of,
    owners,
    save_arrays,
    slicing,
)
from dlocrl_models.text.characters import HASH_BASE
from dlocrl_models.text.hash_index import ABSENT, build_index, find
from dlocrl_models.text.names import name_words
from dlocrl_models.text.similarity import is_within_edits, jaro_winkler, new_edit_table

# One index serves all kinds of term. An edit or two seldom spoils both the start and the end of a name.
WORD, START, END, ACRONYM = range(1, 5)
EDGE_LENGTH = 4
NAMES_PER_TERM = 300
NAMES_PER_SEARCH = 8
SIMILAR_WORD = 0.88
# More than all the terms of a phrase can add up to.
_EDITED = 1e6


class Spelt(NamedTuple):
    """Names as the UTF-8 of their keys. `words` gives each name's words, and `letters` each word's bytes."""

    text: Array
    letters: Array
    words: Array

    @classmethod
    def of(cls, names: Iterable[Sequence[str]]) -> "Spelt":
        text, lengths, counts = bytearray(), array("q"), array("q")
        for name in names:
            joined = "".join(name)
            text += joined.encode()
            lengths.extend(map(len, name if joined.isascii() else map(str.encode, name)))
            counts.append(len(name))
        return cls(
            np.frombuffer(text, np.uint8),
            *(offsets_of(np.frombuffer(a, np.int64)) for a in (lengths, counts)),
        )


class Found(NamedTuple):
    """In phrase order."""

    phrase: Array
    name: Array
    similarity: Array
    is_acronym: Array


class NameSearch(NamedTuple):
    """A term offers only its first `depth` names to a search, so give the most important first."""

    terms: Array
    offsets: Array
    postings: Array
    names: Spelt

    @classmethod
    def build(cls, names: Iterable[str]) -> "NameSearch":
        spelt = Spelt.of(map(name_words, names))
        hashes, offsets = _index_terms(spelt)
        postings = owners(offsets).astype(np.int32)[np.argsort(hashes, kind="stable")]
        distinct, counts = np.unique(hashes, return_counts=True)
        return cls(build_index(distinct), offsets_of(counts), postings, spelt)

    def save(self, folder: Path) -> None:
        index = {"terms": self.terms, "offsets": self.offsets, "postings": self.postings}
        save_arrays(folder, index | self.names._asdict())

    @classmethod
    def load(cls, folder: Path) -> "NameSearch":
        arrays = map_arrays(folder)
        return cls(names=Spelt(*(arrays.pop(field) for field in Spelt._fields)), **arrays)

    def search(
        self, phrases: Iterable[Sequence[str]], threshold: float, depth: int = NAMES_PER_TERM
    ) -> Found:
        """The names at least this similar to each phrase, which is given as its `name_words`."""
        phrase, name, similarity, is_acronym = _search(self, Spelt.of(phrases), threshold, depth).T
        return Found(phrase.astype(np.int64), name.astype(np.int64), similarity, is_acronym > 0)


@slicing
def _word(spelt: Spelt, word: int) -> Array:
    return spelt.text[spelt.letters[word] : spelt.letters[word + 1]]


@slicing
def _key(spelt: Spelt, name: int) -> Array:
    return spelt.text[spelt.letters[spelt.words[name]] : spelt.letters[spelt.words[name + 1]]]


@inlined
def _term(kind: int, letters: Array) -> np.uint64:
    value = np.uint64(kind)
    for letter in letters:
        value = value * np.uint64(HASH_BASE) + np.uint64(letter)
    return value


@compiled
def _spelling_terms(spelt: Spelt, name: int) -> Array:
    key = _key(spelt, name)
    terms, count = np.empty(spelt.words[name + 1] - spelt.words[name] + 2, np.uint64), 2
    terms[0], terms[1] = _term(START, key[:EDGE_LENGTH]), _term(END, key[-EDGE_LENGTH:])
    for word in range(spelt.words[name], spelt.words[name + 1]):
        terms[count], is_new = _term(WORD, _word(spelt, word)), True
        for earlier in range(count):
            is_new &= terms[earlier] != terms[count]
        count += is_new
    return terms[:count]


@compiled
def _index_terms(spelt: Spelt) -> tuple[Array, Array]:
    hashes, offsets = (
        np.empty(len(spelt.letters) + 3 * len(spelt.words), np.uint64),
        np.zeros_like(spelt.words),
    )
    for name in range(len(offsets) - 1):
        terms, starts = _spelling_terms(spelt, name), spelt.letters[spelt.words[name] : spelt.words[name + 1]]
        for at in range(len(terms)):
            hashes[offsets[name] + at] = terms[at]
        hashes[offsets[name] + len(terms)] = _term(ACRONYM, spelt.text[starts])
        offsets[name + 1] = offsets[name] + len(terms) + (len(starts) > 1)
    return hashes[: offsets[-1]], offsets


@slicing
def _postings(index: NameSearch, term: np.uint64) -> Array:
    row = find(index.terms, term)
    return (
        index.postings[:0] if row == ABSENT else index.postings[index.offsets[row] : index.offsets[row + 1]]
    )


@inlined
def _rarity(index: NameSearch, term: np.uint64) -> float:
    return float(np.log(1 + len(index.names.words) / max(len(_postings(index, term)), 1)))


@in_place
def _soft_tf_idf(index: NameSearch, phrases: Spelt, phrase: int, name: int) -> float:
    """Cohen et al. 2003. A misspelt word looks rare, so it takes the weight of the word it stands for."""
    names = index.names
    first, stop = names.words[name], min(names.words[name + 1], names.words[name] + 62)
    shared = ours = theirs = 0.0
    taken = 0
    for word in range(phrases.words[phrase], phrases.words[phrase + 1]):
        best, closest = SIMILAR_WORD, -1
        for other in range(first, stop):
            if not taken >> (other - first) & 1:
                closeness = jaro_winkler(_word(phrases, word), _word(names, other))
                best, closest = (closeness, other) if closeness > best else (best, closest)
        weight = _rarity(index, _term(WORD, _word(phrases, word) if closest < 0 else _word(names, closest)))
        ours += weight**2
        if closest >= 0:
            shared, taken = shared + best * weight**2, taken | 1 << (closest - first)
    for other in range(first, stop):
        theirs += _rarity(index, _term(WORD, _word(names, other))) ** 2
    return float(shared / np.sqrt(max(ours * theirs, 1e-9)))


@in_place
def _sharing_terms(index: NameSearch, terms: Array, depth: int, touched: Array, shared: Array) -> int:
    """List in `touched` the names that hold any of the terms, and add up in `shared` how rare those are."""
    count = 0
    for term in terms:
        weight = _rarity(index, term)
        for name in _postings(index, term)[:depth]:
            touched[count] = name
            count += shared[name] == 0
            shared[name] += weight
    return count


@in_place
def _merits(names: Spelt, key: Array, touched: Array, shared: Array, table: Array, merits: Array) -> None:
    """Hashtags have no spaces to go by, so a name a few edits away comes first. This clears `shared`."""
    # A loop of its own, so that the processor fetches many names at once.
    for at, name in enumerate(touched):
        merits[at] = abs(names.letters[names.words[name + 1]] - names.letters[names.words[name]] - len(key))
    most = min(len(key) // 5, 2)
    for at, name in enumerate(touched):
        is_edited = merits[at] <= most and is_within_edits(key, _key(names, name), most, table)
        merits[at] = _EDITED * is_edited + shared[name] - merits[at] / 100
        shared[name] = 0


@in_place
def _best(merits: Array, best: Array) -> int:
    """Fill `best` with the places of the highest merits, in order, and say how many there are."""
    count = 0
    for at in range(len(merits)):
        if count < len(best) or merits[at] > merits[best[-1]]:
            count = min(count + 1, len(best))
            place = count - 1
            while place and merits[best[place - 1]] < merits[at]:
                best[place], place = best[place - 1], place - 1
            best[place] = at
    return count


@compiled
def _search(index: NameSearch, phrases: Spelt, threshold: float, depth: int) -> Array:
    """(found, 4), with the columns of `Found`."""
    shared, table = np.zeros(len(index.names.words), np.float32), new_edit_table()
    found, best = [0.0 for _ in range(0)], np.empty(NAMES_PER_SEARCH, np.int64)
    for phrase in range(len(phrases.words) - 1):
        key, terms = _key(phrases, phrase), _spelling_terms(phrases, phrase)
        touched = np.empty(len(terms) * depth, np.int32)
        touched = touched[: _sharing_terms(index, terms, depth, touched, shared)]
        merits = np.empty(len(touched))
        _merits(index.names, key, touched, shared, table, merits)
        for at in best[: _best(merits, best)]:
            similarity = _soft_tf_idf(index, phrases, phrase, touched[at])
            if merits[at] >= _EDITED - 1:
                similarity = max(similarity, jaro_winkler(key, _key(index.names, touched[at])))
            if similarity >= threshold:
                found.extend([float(phrase), float(touched[at]), similarity, 0.0])
        # An acronym is compared with the name's acronym, and the index holds only equal ones.
        for name in _postings(index, _term(ACRONYM, key))[:NAMES_PER_SEARCH]:
            found.extend([float(phrase), float(name), 1.0, 1.0])
    return np.array(found).reshape(-1, 4)
