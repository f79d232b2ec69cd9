"""BILOU tags, and the probability of each span under a linear-chain CRF."""

from typing import NamedTuple

import numpy as np

from dlocrl_models.arrays import Array, compiled

# Tag 0 is "outside"; then each kind has these four.
ROLES = BEGIN, INSIDE, LAST, UNIT = range(4)
FORBIDDEN = -1e4


class Chain(NamedTuple):
    """A CRF's scores for the first tag, for each step (from, to), and for the last tag."""

    start: Array
    step: Array
    end: Array


class Spans(NamedTuple):
    """Token ranges in order, with each one's probability of being a name of each kind."""

    text: Array
    first: Array
    stop: Array
    by_kind: Array

    @property
    def probability(self) -> Array:
        return np.asarray(np.minimum(self.by_kind.sum(axis=1), 1))

    def take(self, rows: Array) -> "Spans":
        return Spans(*(column[rows] for column in self))

    def without_overlap(self, preference: Array) -> Array:
        """The rows that remain when each, in order of preference, shuts out those that it overlaps."""
        return np.flatnonzero(_without_overlap(self, preference))


def tag_count(kind_count: int) -> int:
    return 1 + len(ROLES) * kind_count


def span_tags(length: int, kind: int) -> list[int]:
    roles = [UNIT] if length == 1 else [BEGIN, *[INSIDE] * (length - 2), LAST]
    return [1 + len(ROLES) * kind + role for role in roles]


def constraints(kind_count: int) -> Chain:
    """Zero where BILOU allows a tag to come, `FORBIDDEN` elsewhere."""
    kind, role = np.divmod(np.arange(tag_count(kind_count)) - 1, len(ROLES))
    is_open, continues = (kind >= 0) & (role <= INSIDE), (kind >= 0) & ((role == INSIDE) | (role == LAST))
    allowed = np.where(is_open[:, None], continues & (kind[:, None] == kind), ~continues)
    return Chain(*(np.where(ok, 0, FORBIDDEN).astype(np.float32) for ok in (~continues, allowed, ~is_open)))


def likely_spans(emissions: Array, offsets: Array, chain: Chain, floor: float) -> Spans:
    """Every span whose probability reaches `floor`, overlapping or not. `emissions` is (tokens, tags)."""
    potentials = np.exp(np.maximum(emissions - emissions.max(axis=1, keepdims=True), -60))
    weights = Chain(*(np.exp(scores.astype(np.float64)) for scores in chain))
    return Spans(*_forward_backward(potentials, offsets, weights, floor))


def best_spans(spans: Spans, threshold: float) -> Spans:
    """The likeliest spans that do not overlap. Choosing by span, not by path, pools the kinds' evidence."""
    spans = spans.take(np.flatnonzero(spans.probability >= threshold))
    return spans.take(spans.without_overlap(np.argsort(-spans.probability, kind="stable")))


@compiled
def _without_overlap(spans: Spans, order: Array) -> Array:
    kept = np.zeros(len(order), np.bool_)
    if len(order):
        taken = np.zeros(spans.stop.max(), np.bool_)
        for span in order:
            tokens = taken[spans.first[span] : spans.stop[span]]
            if not tokens.any():
                kept[span], tokens[:] = True, True
    return kept


@compiled
def _forward_backward(potentials: Array, offsets: Array, chain: Chain, floor: float) -> tuple[Array, ...]:
    tags = len(chain.start)
    kinds, longest = tags // 4, 1
    for text in range(len(offsets) - 1):
        longest = max(longest, offsets[text + 1] - offsets[text])
    # `ahead[t]` is scaled to sum to one; `behind` takes the same scales, so their product is a probability.
    ahead, behind, scale = np.zeros((longest, tags)), np.zeros((longest, tags)), np.zeros(longest)
    open_span, by_kind = np.zeros(kinds), np.zeros(kinds)
    places, probabilities = [np.int64(0) for _ in range(0)], [0.0 for _ in range(0)]
    for text in range(len(offsets) - 1):
        emitted = potentials[offsets[text] : offsets[text + 1]]
        length, all_outside = len(emitted), 1.0
        for t in range(length):
            total = 0.0
            for tag in range(tags):
                ahead[t, tag] = 0.0 if t else chain.start[tag]
            for previous in range(tags if t else 0):
                mass = ahead[t - 1, previous]
                for tag in range(tags):
                    ahead[t, tag] += mass * chain.step[previous, tag]
            for tag in range(tags):
                ahead[t, tag] *= emitted[t, tag] * (chain.end[tag] if t == length - 1 else 1.0)
                total += ahead[t, tag]
            scale[t] = 1 / total
            for tag in range(tags):
                ahead[t, tag] *= scale[t]
            all_outside *= (chain.step[0, 0] if t else chain.start[0]) * emitted[t, 0] * scale[t]
        if length == 0 or 1 - all_outside * chain.end[0] < floor:
            continue
        for tag in range(tags):
            behind[length - 1, tag] = 1.0
        for t in range(length - 2, -1, -1):
            for previous in range(tags):
                total = 0.0
                for tag in range(tags):
                    closing = chain.end[tag] if t == length - 2 else 1.0
                    total += chain.step[previous, tag] * emitted[t + 1, tag] * closing * behind[t + 1, tag]
                behind[t, previous] = total * scale[t + 1]
        for first in range(length):
            for last in range(first, length):
                found = still_open = 0.0
                for kind in range(kinds):
                    base = 1 + 4 * kind
                    if last == first:
                        by_kind[kind] = ahead[first, base + UNIT] * behind[first, base + UNIT]
                        open_span[kind] = ahead[first, base + BEGIN]
                        still_open += open_span[kind] * behind[first, base + BEGIN]
                    else:
                        previous = base + (BEGIN if last == first + 1 else INSIDE)
                        mass = open_span[kind] * scale[last]
                        closing = chain.end[base + LAST] if last == length - 1 else 1.0
                        closed = (
                            mass * chain.step[previous, base + LAST] * emitted[last, base + LAST] * closing
                        )
                        by_kind[kind] = closed * behind[last, base + LAST]
                        open_span[kind] = (
                            mass * chain.step[previous, base + INSIDE] * emitted[last, base + INSIDE]
                        )
                        still_open += open_span[kind] * behind[last, base + INSIDE]
                    found += by_kind[kind]
                if found >= floor:
                    places.extend([np.int64(text), offsets[text] + first, offsets[text] + last + 1])
                    for kind in range(kinds):
                        probabilities.append(by_kind[kind])
                if still_open < floor:
                    break
    table = np.array(places).reshape(-1, 3)
    return (
        table[:, 0].copy(),
        table[:, 1].copy(),
        table[:, 2].copy(),
        np.array(probabilities).reshape(-1, kinds),
    )
