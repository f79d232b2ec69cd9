"""A trained recogniser. It runs without PyTorch."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from msgspec import Struct

from dlocrl_models.arrays import Array, offsets_of, owners
from dlocrl_models.calibration import Logistic, log_odds
from dlocrl_models.storage import load_network, save_network
from dlocrl_models.tagger.fast import FastRecogniser
from dlocrl_models.tagger.features import Inputs
from dlocrl_models.tagger.spans import Chain, Spans, best_spans, constraints, likely_spans


class RecogniserShape(Struct, frozen=True):
    kinds: tuple[str, ...]
    vector_size: int
    word_features: int
    match_features: int
    filters: int = 32
    word_size: int = 96
    pre_label_size: int = 6
    hidden_size: int = 64
    match_size: int = 32
    gate_size: int = 0


class RecogniserConfig(Struct, frozen=True):
    """Most texts name nothing. `find` skips those where the gate gives no token `gate_threshold`."""

    shape: RecogniserShape
    threshold: float = 0.45
    calibration: Logistic = Logistic()
    gate_threshold: float = 0.0


class Recogniser:
    def __init__(self, weights: Mapping[str, Array], config: RecogniserConfig) -> None:
        self.weights, self.config = weights, config
        learnt = (weights[f"crf.{part}transitions"] for part in ("start_", "", "end_"))
        self.chain = Chain(*map(np.add, learnt, constraints(len(config.shape.kinds))))
        self._fast = FastRecogniser(weights)

    def emissions(self, inputs: Inputs) -> Array:
        return self._fast.emissions(inputs)[0]

    def gate(self, inputs: Inputs) -> Array:
        """For each text, the highest probability that the gate gives a token of being in a name."""
        best = np.zeros(len(inputs.tokens.offsets) - 1, np.float32)
        np.maximum.at(best, owners(inputs.tokens.offsets), self._fast.gate(inputs))
        return best

    def likely_spans(self, inputs: Inputs, floor: float) -> Spans:
        return likely_spans(self.emissions(inputs), inputs.tokens.offsets, self.chain, floor)

    def find(self, inputs: Inputs) -> Spans:
        threshold = self.config.threshold
        emissions, windows = self._fast.emissions(inputs, self.config.gate_threshold)
        offsets = offsets_of(windows.stop - windows.first)
        found = likely_spans(emissions, offsets, self.chain, threshold)
        shift = (windows.first - offsets[:-1])[found.text]
        found = Spans(windows.text[found.text], found.first + shift, found.stop + shift, found.by_kind)
        return best_spans(found, threshold)

    def confidence(self, spans: Spans) -> Array:
        return self.config.calibration(log_odds(spans.probability))

    def save(self, folder: Path) -> None:
        save_network(folder, "recogniser", self.weights, self.config)

    @classmethod
    def load(cls, folder: Path) -> "Recogniser":
        return cls(*load_network(folder, "recogniser", RecogniserConfig))
