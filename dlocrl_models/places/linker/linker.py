"""A trained linker. It runs without PyTorch."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from msgspec import Struct

from dlocrl_models.arrays import Array
from dlocrl_models.calibration import Logistic, log_odds
from dlocrl_models.places.base import MODEL_FORMAT
from dlocrl_models.places.gazetteer.tables import Gazetteer
from dlocrl_models.places.linker.candidates import MOST_CANDIDATES, Candidates, Mentions
from dlocrl_models.places.linker.decision import Decision, Scored
from dlocrl_models.places.linker.fast import FastLinker
from dlocrl_models.places.linker.features import Pairs, describe_pairs
from dlocrl_models.storage import load_network, save_network
from dlocrl_models.text.vectors import WordVectors


class LinkerShape(Struct, frozen=True):
    vector_size: int
    pair_features: int
    has_title_attention: bool = True
    has_tips_attention: bool = True
    word_size: int = 16
    hidden_size: int = 16
    mlp_size: int = 96


# The network holds a state for each word near each pair, and long posts may be all names.
_PAIRS_AT_ONCE = 8192


class LinkerConfig(Struct, frozen=True):
    """`joint` turns `joint_evidence` into the probability that the span and the link are both right."""

    shape: LinkerShape
    decision: Decision = Decision()
    joint: Logistic = Logistic((1.0, 0.0, 0.0))
    format: int = MODEL_FORMAT


class Linker:
    def __init__(self, weights: Mapping[str, Array], config: LinkerConfig) -> None:
        self.weights, self.config = weights, config
        self._fast = FastLinker(weights)

    def score(
        self, mentions: Mentions, candidates: Candidates, gazetteer: Gazetteer, vectors: WordVectors
    ) -> Scored:
        pairs = describe_pairs(mentions, candidates, gazetteer, vectors)
        return Scored.of(mentions.text, candidates, self.probabilities(pairs), gazetteer)

    def probabilities(self, pairs: Pairs) -> Array:
        """(mentions, candidates) probabilities. Abstaining, with log-odds of zero, takes the rest."""
        odds = np.zeros((len(pairs.bounds), MOST_CANDIDATES), np.float64)
        for start in range(0, len(pairs.mention), _PAIRS_AT_ONCE):
            rows = slice(start, start + _PAIRS_AT_ONCE)
            some = pairs._replace(
                mention=pairs.mention[rows], profile=pairs.profile[rows], features=pairs.features[rows]
            )
            odds[some.mention, pairs.place[rows]] = np.exp(self._fast.logits(some).astype(np.float64))
        # A rule, since labels hold too few such cases for the network to learn it in every city.
        odds[pairs.mention[pairs.is_named_after], pairs.place[pairs.is_named_after]] = 0
        return np.asarray(odds / (1 + odds.sum(axis=1, keepdims=True)), np.float32)

    def save(self, folder: Path) -> None:
        save_network(folder, "linker", self.weights, self.config)

    @classmethod
    def load(cls, folder: Path) -> "Linker":
        return cls(*load_network(folder, "linker", LinkerConfig))


def joint_evidence(link: Array, span: Array) -> Array:
    """(mentions, 3) from the probabilities of each link and of its span."""
    return np.stack([log_odds(link * span), np.log(np.maximum(link, 1e-4)), np.log(span)], axis=1)
