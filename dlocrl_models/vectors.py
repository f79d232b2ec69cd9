"""Word vectors with no unknown words: a word outside the table is pooled from the pieces it splits into."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dlocrl_models.arrays import Array, compiled, map_arrays, offsets_of, save_arrays, values_of
from dlocrl_models.text.hashtags import Pieces, Vocabulary
from dlocrl_models.text.tokens import Words

# High enough that a word is spelt out in known pieces wherever that is possible.
_UNKNOWN_COST = 40.0


@dataclass(frozen=True)
class WordVectors:
    vocabulary: Vocabulary
    table: Array

    @property
    def size(self) -> int:
        return int(self.table.shape[1])

    def split(self, codes: Array, offsets: Array) -> Pieces:
        return self.vocabulary.split(codes, offsets, _UNKNOWN_COST)

    def pool(self, pieces: Pieces) -> Array:
        """(words, 2 * size): the pieces' mean, then the last piece, which says most in `@CornerBar`."""
        return _pool(pieces.offsets, pieces.row, self.table)

    def of(self, words: Words, chosen: Array | None = None) -> Array:
        """(words, size): the mean of each word's pieces."""
        codes, offsets = words.codes, words.offsets
        if chosen is not None:
            codes, offsets = codes[values_of(offsets, chosen)], offsets_of(np.diff(offsets)[chosen])
        return np.ascontiguousarray(self.pool(self.split(codes, offsets))[:, : self.size])

    def save(self, folder: Path) -> None:
        save_arrays(folder, {"table": self.table, **self.vocabulary._asdict()})

    @classmethod
    def load(cls, folder: Path) -> "WordVectors":
        arrays = map_arrays(folder)
        table = arrays.pop("table")
        return cls(Vocabulary(**arrays), table)


@compiled
def _pool(offsets: Array, rows: Array, table: Array) -> Array:
    size = table.shape[1]
    pooled = np.zeros((len(offsets) - 1, 2 * size), np.float32)
    for word in range(len(pooled)):
        mean, last = pooled[word, :size], pooled[word, size:]
        share = np.float32(1 / max(offsets[word + 1] - offsets[word], 1))
        for row in rows[offsets[word] : offsets[word + 1]]:
            if row >= 0:
                vector = table[row]
                for i in range(size):
                    mean[i] += share * vector[i]
                    last[i] = vector[i]
    return pooled
