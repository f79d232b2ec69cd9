"""The linker's forward pass for the CPU, on the trained weights as they are. `model.py` is its slow twin."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from dlocrl_models.arrays import Array, columns, compiled, inlined
from dlocrl_models.places.linker.features import LONGEST_CONTEXT, TIPS, TITLE, Pairs
from dlocrl_models.tagger.fast import lstm_cells, tanh

_PAIRS_PER_BLOCK = 128


class FastLinker:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights

    def logits(self, pairs: Pairs) -> Array:
        """(pairs,) the log-odds of each candidate against abstaining."""
        weights, narrow = self._weights, self._weights["narrow.weight"].T
        words, profiles = pairs.word_vectors @ narrow, (pairs.profile_texts @ narrow)[pairs.profile]
        opening, first, stop, closing = pairs.bounds[pairs.mention].T
        left, right = (np.minimum(length, LONGEST_CONTEXT) for length in (stop - opening, closing - first))
        contexts = {"left": (stop - left, 1, left), "right": (first + right - 1, -1, right)}
        described = [
            self._context(side, words, profiles, pairs.word, *walk) for side, walk in contexts.items()
        ]
        values = columns(
            *described,
            profiles.reshape(len(profiles), 3 * len(narrow.T)) / 2,
            weights["group.weight"][pairs.group[pairs.profile]],
            pairs.counts[pairs.profile],
            pairs.features,
        )
        hidden = np.maximum(values @ weights["mlp.0.weight"].T + weights["mlp.0.bias"], 0)
        return np.asarray(hidden @ weights["mlp.3.weight"][0] + weights["mlp.3.bias"])

    def _context(
        self, side: str, words: Array, profiles: Array, word: Array, origin: Array, step: int, lengths: Array
    ) -> Array:
        weights = {
            name.removeprefix(f"{side}."): w for name, w in self._weights.items() if name.startswith(side)
        }
        states = []
        for name, part in (("title", TITLE), ("tips", TIPS)):
            shares = np.ones(lengths.sum(), np.float32)
            if f"{name}_attention.score.weight" in weights:
                from_word, from_profile, score = (
                    weights[f"{name}_attention.{layer}.weight"]
                    for layer in ("from_word", "from_profile", "score")
                )
                _attend(
                    words @ from_word.T,
                    profiles[:, part] @ from_profile.T,
                    score[0],
                    word,
                    origin,
                    step,
                    lengths,
                    shares,
                )
            from_input, from_state, input_bias, state_bias = (
                weights[f"{name}_lstm.{kind}_{source}_l0"]
                for kind, source in product(("weight", "bias"), ("ih", "hh"))
            )
            # sigmoid(x) = (1 + tanh(x / 2)) / 2, so with these halves one tanh serves all four gates.
            halves = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), from_state.shape[1])
            gates = (
                words @ from_input.T * halves,
                np.ascontiguousarray(from_state.T * halves),
                (input_bias + state_bias) * halves,
            )
            states.append(_recur(*gates, shares, word, origin, step, lengths))
        gate = 0.5 + 0.5 * np.tanh((columns(*states) @ weights["gate.weight"].T + weights["gate.bias"]) / 2)
        fused = states[1] + gate * (states[0] - states[1])
        return np.asarray(np.maximum.reduceat(fused, np.cumsum(lengths) - lengths) if len(fused) else fused)


@compiled
def _attend(
    words: Array,
    profiles: Array,
    score: Array,
    word: Array,
    origin: Array,
    step: int,
    lengths: Array,
    shares: Array,
) -> None:
    at, mixed = 0, np.empty(len(score), np.float32)
    for pair in range(len(origin)):
        total = 0.0
        for t in range(lengths[pair]):
            given = word[origin[pair] + step * t]
            for i in range(len(score)):
                mixed[i] = score[i] * tanh(words[given, i] + profiles[pair, i])
            shares[at + t] = np.exp(_sum(mixed))
            total += shares[at + t]
        for t in range(lengths[pair]):
            shares[at + t] *= lengths[pair] / total
        at += lengths[pair]


@inlined
def _sum(values: Array) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@compiled
def _recur(
    word_gates: Array,
    recurrent: Array,
    bias: Array,
    shares: Array,
    word: Array,
    origin: Array,
    step: int,
    lengths: Array,
) -> Array:
    """(steps of all the pairs, hidden size). The pairs advance together, so a step is one matrix product."""
    size = len(recurrent)
    states, first = np.empty((len(shares), size), np.float32), np.cumsum(lengths) - lengths
    by_length = np.argsort(-lengths, kind="mergesort")
    for at in range(0, len(by_length), _PAIRS_PER_BLOCK):
        block = by_length[at : at + _PAIRS_PER_BLOCK]
        cells, outputs = np.zeros((len(block), size), np.float32), np.zeros((len(block), size), np.float32)
        gates, active = np.empty((len(block), 4 * size), np.float32), len(block)
        for t in range(lengths[block[0]]):
            while lengths[block[active - 1]] <= t:
                active -= 1
            np.dot(outputs[:active], recurrent, gates[:active])
            for row in range(active):
                given, share = word[origin[block[row]] + step * t], shares[first[block[row]] + t]
                for i in range(4 * size):
                    gates[row, i] += share * word_gates[given, i] + bias[i]
            lstm_cells(gates[:active], cells, outputs)
            for row in range(active):
                for i in range(size):
                    states[first[block[row]] + t, i] = outputs[row, i]
    return states
