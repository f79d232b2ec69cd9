"""Geographical pair linking (Geo-PL): Algorithm 1 of the DLocRL paper."""

from typing import NamedTuple

import numpy as np

from dlocrl_models.arrays import Array, compiled
from dlocrl_models.geo import manhattan_km

# Equation 8 needs a unit for d, and a floor, since the shops of one mall share a point. This is both.
UNIT_KM = 0.1
# Pairing costs the cube of the mentions, so those of a long post are paired in runs of this many.
MOST_PAIRED = 50


class PairLinks(NamedTuple):
    """For each mention, its chosen candidate (-1 if it has none) and 1/d to the link it was paired with."""

    choice: Array
    coherence: Array


def link_pairs(text: Array, poi: Array, score: Array, lat: Array, lon: Array, beta: float) -> PairLinks:
    """`text` is each mention's text, in order. The rest are (mentions, candidates), `poi` padded with -1."""
    return PairLinks(*_link_pairs(text, poi, score.astype(np.float64), lat, lon, beta))


@compiled
def _top_pair(
    i: int, j: int, choice: Array, poi: Array, score: Array, lat: Array, lon: Array, beta: float
) -> tuple[float, int, int, float]:
    """The most confident candidates of two mentions. One that is already resolved offers only its choice."""
    best = (-np.inf, 0, 0, 0.0)
    for a in range(poi.shape[1]):
        for b in range(poi.shape[1]):
            if poi[i, a] < 0 or poi[j, b] < 0 or choice[i] not in (-1, a) or choice[j] not in (-1, b):
                continue
            confidence, coherence = (score[i, a] + score[j, b]) / 2, 0.0
            if poi[i, a] != poi[j, b]:
                km = manhattan_km(lat[i, a], lon[i, a], lat[j, b], lon[j, b])
                coherence = 0.0 if np.isnan(km) else UNIT_KM / max(km, UNIT_KM)
                confidence = (1 - beta) * confidence + beta * coherence
            if confidence > best[0]:
                best = (confidence, a, b, coherence)
    return best


@compiled
def _link_pairs(
    text: Array, poi: Array, score: Array, lat: Array, lon: Array, beta: float
) -> tuple[Array, Array]:
    choice, coherence = np.full(len(text), -1), np.zeros(len(text))
    stop = 0
    while stop < len(text):
        first = stop
        while stop < min(len(text), first + MOST_PAIRED) and text[stop] == text[first]:
            stop += 1
        mentions = [m for m in range(first, stop) if poi[m, 0] >= 0]
        if len(mentions) == 1:
            choice[mentions[0]] = np.argmax(score[mentions[0]])
        pairs = [(i, j) for i in mentions for j in mentions if i < j]
        queue = [_top_pair(i, j, choice, poi, score, lat, lon, beta) for i, j in pairs]
        while True:
            top = -1
            for at, (i, j) in enumerate(pairs):
                if min(choice[i], choice[j]) < 0 and (top < 0 or queue[at][0] > queue[top][0]):
                    top = at
            if top < 0:
                break
            for mention, candidate in ((pairs[top][0], queue[top][1]), (pairs[top][1], queue[top][2])):
                if choice[mention] < 0:
                    choice[mention], coherence[mention] = candidate, queue[top][3]
            for at, (i, j) in enumerate(pairs):
                if i in pairs[top] or j in pairs[top]:
                    queue[at] = _top_pair(i, j, choice, poi, score, lat, lon, beta)
    return choice, coherence
