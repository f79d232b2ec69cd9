"""The recogniser's forward pass for the CPU, on the trained weights as they are.

What depends only on a word is computed once for it. Texts advance together, longest first, so that each step
is one matrix product and one compiled loop over the gates. Each direction stops after the last token that the
gate suspects.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dlocrl_models.arrays import Array, compiled, in_place, inlined, offsets_of, ranges
from dlocrl_models.tagger import spans
from dlocrl_models.tagger.features import Inputs
from dlocrl_models.text.tokens import Tokens
from dlocrl_models.text.vectors import add_means

# Few enough that a step's gates stay in the processor's cache.
TEXTS_PER_BLOCK = 192
_MARGIN = 3
_RULED_OUT = -30.0
_TANH_TERMS = (
    (55, 1485),
    (25740, 315315),
    (2837835, 18918900),
    (91891800, 310134825),
    (654729075, 654729075),
)


class Windows(NamedTuple):
    """The texts that may name something, each with the range of tokens where the names may be."""

    text: Array
    first: Array
    stop: Array


class FastRecogniser:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights
        self._projected: tuple[Array, Array, Array] | None = None
        # (offset in the window, character, filter)
        self._character_table = np.ascontiguousarray(
            np.einsum("ce,few->wcf", weights["characters.weight"], weights["convolution.weight"])
        )
        word_size = len(weights["word.bias"])
        self._directions = []
        for side, emission in enumerate(np.split(weights["emission.weight"], 2, axis=1)):
            from_input, from_state, input_bias, state_bias = (
                weights[f"directions.{side}.{name}_l0"]
                for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            )
            recurrent = np.column_stack([from_state, from_input[:, word_size:], input_bias + state_bias])
            # sigmoid(x) = (1 + tanh(x / 2)) / 2, so with these halves one tanh serves all four gates.
            halves = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), from_state.shape[1])
            to_gates = (from_input[:, :word_size].T, recurrent.T)
            matrices = (*(matrix * halves for matrix in to_gates), emission.T)
            self._directions.append(tuple(np.ascontiguousarray(matrix) for matrix in matrices))

    def emissions(self, inputs: Inputs, gate_threshold: float = 0.0) -> tuple[Array, Windows]:
        """(tokens, tags) for the tokens of each window in turn, and the windows."""
        tokens, (words, pre_labels) = inputs.tokens, self._read(inputs)
        windows = Windows(np.arange(len(tokens.offsets) - 1), tokens.offsets[:-1], tokens.offsets[1:])
        if gate_threshold:
            gate = self._gate(tokens, words, pre_labels)
            windows = Windows(*_windows(gate, tokens.offsets, gate_threshold))
        start, end = tokens.offsets[windows.text], tokens.offsets[windows.text + 1]
        rows, bias = offsets_of(windows.stop - windows.first), self._weights["emission.bias"]
        emissions, bounds = (
            np.tile(bias, (rows[-1], 1)),
            np.stack([windows.first, windows.stop, rows[:-1]], 1),
        )
        walks = (start, 1, start, windows.stop), (end - 1, -1, windows.first, end)
        for (from_word, recurrent, to_tags), (origin, step, low, high) in zip(
            self._directions, walks, strict=True
        ):
            is_read = np.bincount(tokens.word[ranges(low, high)], minlength=len(words)) > 0
            word_gates, word = words[is_read] @ from_word, (np.cumsum(is_read) - 1)[tokens.word]
            lengths, state = high - low, np.ones((TEXTS_PER_BLOCK, len(recurrent)), np.float32)
            by_length = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
            for at in range(0, len(by_length), TEXTS_PER_BLOCK):
                block = by_length[at : at + TEXTS_PER_BLOCK]
                _recur(
                    origin[block], step, lengths[block], bounds[block], word, word_gates, pre_labels,
                    recurrent, to_tags, state, emissions,
                )  # fmt: skip
        # No name may run on beyond a window.
        cut_rows = np.concatenate([rows[:-1][windows.first > start], rows[1:][windows.stop < end] - 1])
        emissions[cut_rows, 1:] += _RULED_OUT
        return emissions, windows

    def gate(self, inputs: Inputs) -> Array:
        return self._gate(inputs.tokens, *self._read(inputs))

    def _read(self, inputs: Inputs) -> tuple[Array, Array]:
        """Each word's representation, and each token's pre-label."""
        scores = self._layer("pre_label.output", self._layer("pre_label.hidden", inputs.match_features))
        pre_labels = _pre_labels(inputs.matches.first, inputs.matches.stop, scores, len(inputs.tokens.word))
        return self._words(inputs), pre_labels

    def _gate(self, tokens: Tokens, words: Array, pre_labels: Array) -> Array:
        """(tokens,) the probability of being in a name."""
        weights = self._weights
        filters = weights["gate.words.weight"]  # (gate size, word size, window)
        to_neighbours = words @ filters[:, :, ::-1].transpose(1, 2, 0).reshape(words.shape[1], -1)
        hidden = pre_labels @ weights["gate.pre_labels.weight"].T
        _spread(tokens.offsets, tokens.word, to_neighbours, hidden.reshape(-1), len(filters))
        hidden += weights["gate.words.bias"]
        logits = np.maximum(hidden, 0, out=hidden) @ weights["gate.output.weight"][0]
        return np.asarray(0.5 + 0.5 * np.tanh((logits + weights["gate.output.bias"]) / 2))

    def _words(self, inputs: Inputs) -> Array:
        """The word layer is linear in the pieces' vectors, so the whole table passes through it just once."""
        weights, table, (offsets, rows, *_) = self._weights, inputs.vectors.table, inputs.pieces
        from_mean, from_last, from_rest = np.split(
            weights["word.weight"].T, [table.shape[1], 2 * table.shape[1]]
        )
        if self._projected is None or self._projected[0] is not table:
            self._projected = table, table @ from_mean, table @ from_last
        _, mean_table, last_table = self._projected
        spelling = _convolve(inputs.spellings, self._character_table, weights["convolution.bias"])
        words: Array = np.concatenate([spelling, inputs.word_features], axis=1) @ from_rest
        words += weights["word.bias"]
        add_means(words, mean_table, rows, offsets[:-1], offsets[1:])
        add_means(words, last_table, rows, np.maximum(offsets[1:] - 1, offsets[:-1]), offsets[1:])
        return np.maximum(words, 0, out=words)

    def _layer(self, name: str, values: Array) -> Array:
        result: Array = values @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return np.maximum(result, 0, out=result)


@in_place
def _spread(offsets: Array, word: Array, to_neighbours: Array, hidden: Array, size: int) -> None:
    """The gate's convolution: each token adds its word's row to the `size` values of each token around it."""
    width = to_neighbours.shape[1]
    for text in range(len(offsets) - 1):
        for token in range(offsets[text], offsets[text + 1]):
            origin = token * size - (width - size) // 2
            low, high = max(origin, offsets[text] * size), min(origin + width, offsets[text + 1] * size)
            target, given = hidden[low:high], to_neighbours[word[token], low - origin :]
            for i in range(len(target)):
                target[i] += given[i]


@compiled
def _windows(gate: Array, offsets: Array, threshold: float) -> tuple[Array, Array, Array]:
    """From each text's first token at the threshold to its last, with a margin."""
    first, stop = offsets[1:].copy(), offsets[:-1].copy()
    for text in range(len(first)):
        for token in range(offsets[text], offsets[text + 1]):
            if gate[token] >= threshold:
                first[text] = min(first[text], max(token - _MARGIN, offsets[text]))
                stop[text] = min(token + 1 + _MARGIN, offsets[text + 1])
    texts = np.flatnonzero(first < stop)
    return texts, first[texts], stop[texts]


@compiled
def _convolve(spellings: Array, table: Array, bias: Array) -> Array:
    pooled = np.zeros((len(spellings), len(bias)), np.float32)
    width = spellings.shape[1]
    for word in range(len(spellings)):
        best = pooled[word]
        for at in range(width):
            if spellings[word, at] == 0:
                break
            left = table[0, spellings[word, at - 1] if at else 0]
            middle = table[1, spellings[word, at]]
            right = table[2, spellings[word, at + 1] if at + 1 < width else 0]
            for i in range(len(bias)):
                value = bias[i] + left[i] + middle[i] + right[i]
                best[i] = value if value > best[i] else best[i]
    return pooled


@compiled
def _pre_labels(first: Array, stop: Array, scores: Array, token_count: int) -> Array:
    size = scores.shape[1]
    slots = np.zeros((token_count, 4 * size), np.float32)
    for match in range(len(first)):
        for token in range(first[match], stop[match]):
            opens, closes = token == first[match], token == stop[match] - 1
            role = (
                (spans.UNIT if closes else spans.BEGIN) if opens else spans.LAST if closes else spans.INSIDE
            )
            for i in range(size):
                slots[token, role * size + i] = max(slots[token, role * size + i], scores[match, i])
    return slots


@inlined
def tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, cut off: within 4e-6 of tanh, and unlike libm's it vectorises."""
    limit = np.float32(7.0)
    x = limit if x > limit else -limit if x < -limit else x
    s = x * x
    above, below = np.float32(0), np.float32(1)
    for upper, lower in _TANH_TERMS:
        above, below = above * s + np.float32(upper), below * s + np.float32(lower)
    return np.float32(x * above / below)


@compiled
def lstm_cells(gates: Array, cells: Array, outputs: Array) -> None:
    """One step for each row of `gates`, whose sigmoid gates come halved."""
    size, half = cells.shape[1], np.float32(0.5)
    flat, by_gate = gates.reshape(-1), gates.reshape(len(gates), 4, size)
    for i in range(len(flat)):
        flat[i] = tanh(flat[i])
    for row in range(len(gates)):
        for i in range(size):
            admit, keep = half + half * by_gate[row, 0, i], half + half * by_gate[row, 1, i]
            cells[row, i] = keep * cells[row, i] + admit * by_gate[row, 2, i]
        for i in range(size):
            outputs[row, i] = half + half * by_gate[row, 3, i]
    squashed, flat = outputs.reshape(-1), cells.reshape(-1)
    for i in range(len(gates) * size):
        squashed[i] *= tanh(flat[i])


@compiled
def _recur(
    origin: Array,
    step: int,
    lengths: Array,
    bounds: Array,
    word: Array,
    word_gates: Array,
    pre_labels: Array,
    recurrent: Array,
    to_tags: Array,
    state: Array,
    emissions: Array,
) -> None:
    """One direction over texts sorted longest first. A row of `state` is the output, the pre-label and 1."""
    size = len(to_tags)
    cells, outputs = np.zeros((len(origin), size), np.float32), np.zeros((len(origin), size), np.float32)
    gates = np.empty((len(origin), 4 * size), np.float32)
    scores = np.empty((len(origin), to_tags.shape[1]), np.float32)
    active = len(origin)
    for t in range(lengths[0]):
        while lengths[active - 1] <= t:
            active -= 1
        # Rows are indexed in place, since each slice would cost a counted reference.
        for row in range(active):
            token = origin[row] + step * t
            for i in range(size):
                state[row, i] = outputs[row, i]
            for i in range(pre_labels.shape[1]):
                state[row, np.uint64(size) + np.uint64(i)] = pre_labels[token, i]
        np.dot(state[:active], recurrent, gates[:active])
        for row in range(active):
            given = word[origin[row] + step * t]
            for i in range(4 * size):
                gates[row, i] += word_gates[given, i]
        lstm_cells(gates[:active], cells, outputs)
        np.dot(outputs[:active], to_tags, scores[:active])
        for row in range(active):
            token, first, stop = origin[row] + step * t, bounds[row, 0], bounds[row, 1]
            for tag in range(scores.shape[1] if first <= token < stop else 0):
                emissions[bounds[row, 2] + token - first, tag] += scores[row, tag]
