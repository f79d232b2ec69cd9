"""A table of features by word."""

from typing import NamedTuple

import numpy as np

from dlocrl_models.arrays import Array
from dlocrl_models.text.hash_index import build_index, find_all


class WordUsage(NamedTuple):
    """How single words are used. The last row of `features` is for unknown words."""

    hash_index: Array
    features: Array

    def of(self, hashes: Array) -> Array:
        return np.asarray(self.features[find_all(self.hash_index, hashes)])


def word_usage(hashes: Array, features: Array) -> WordUsage:
    return WordUsage(build_index(hashes), np.pad(features, ((0, 1), (0, 0))))
