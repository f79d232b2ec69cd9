"""From the linker's scores to answers: Geo-PL, then a calibrated probability, then abstention."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from dlocrl_models.arrays import Array, columns, named_columns
from dlocrl_models.calibration import Logistic, log_odds
from dlocrl_models.geo import manhattan_km
from dlocrl_models.places.gazetteer.tables import FULL_NAME, Gazetteer
from dlocrl_models.places.geopl import UNIT_KM, link_pairs
from dlocrl_models.places.linker.candidates import Candidates

SAME_PLACE_KM = 0.15
_LEAST_OF_BEST, _RULED_OUT = 0.1, -10.0
_BESIDE_KM, _AROUND_KM = 0.25, 1.0


class Scored(NamedTuple):
    """Candidates with the linker's probability for each. All but `text` are (mentions, candidates)."""

    text: Array
    poi: Array
    score: Array
    lat: Array
    lon: Array
    is_full_name: Array

    @classmethod
    def of(cls, text: Array, candidates: Candidates, score: Array, gazetteer: Gazetteer) -> "Scored":
        held, aliases = candidates.row >= 0, gazetteer.aliases
        row = candidates.row[held]
        lat, lon, is_full_name = np.full(held.shape, np.nan), np.full(held.shape, np.nan), held.copy()
        lat[held], lon[held] = aliases.lat[row], aliases.lon[row]
        is_full_name[held] = (aliases.sources[row] & FULL_NAME > 0) & (candidates.similarity[held] > 0.9)
        return cls(text, candidates.poi, score, lat, lon, is_full_name)


class Choices(NamedTuple):
    """Each mention's chosen column, the evidence that calibration weighs, and the resulting probability."""

    place: Array
    evidence: Array
    probability: Array


class Decision(Struct, frozen=True):
    beta: float = 0.5
    calibration: Logistic = Logistic((1.0, 0.0, 0.0, 0.0, 0.0, 0.0))
    threshold: float = 0.35

    def choose(self, scored: Scored) -> Choices:
        # Nearness may pick among namesakes, but must not make a winner of what the linker ruled out.
        is_plausible = scored.is_full_name | (
            scored.score >= _LEAST_OF_BEST * scored.score.max(axis=1, keepdims=True)
        )
        score = np.where(is_plausible, scored.score, _RULED_OUT)
        place, coherence = link_pairs(scored.text, scored.poi, score, scored.lat, scored.lon, self.beta)
        chosen = np.arange(len(place)), np.maximum(place, 0)
        km = manhattan_km(scored.lat[chosen][:, None], scored.lon[chosen][:, None], scored.lat, scored.lon)
        # Catalogues hold duplicates, which split the score of one real place between them.
        is_same = (km < SAME_PLACE_KM) & scored.is_full_name & scored.is_full_name[chosen][:, None]
        is_same[chosen] = True
        score = (scored.score * is_same).sum(axis=1)
        evidence = columns(log_odds(score), _support(coherence, score, scored.is_full_name[chosen]))
        return Choices(chosen[1], evidence, np.where(place >= 0, self.calibration(*evidence.T), 0))


def _support(coherence: Array, score: Array, is_full_name: Array) -> Array:
    """Features of how near the paired place is. They count for more where the score is low."""
    km = UNIT_KM / np.maximum(coherence, 1e-6)
    beside, around = (1 / (1 + (km / scale) ** 2) for scale in (_BESIDE_KM, _AROUND_KM))
    shortfall = -np.log(np.maximum(score, 1e-3))
    return named_columns(
        beside=beside * shortfall,
        around=around * shortfall,
        namesake_beside=beside * shortfall * is_full_name,
        namesake_around=around * shortfall * is_full_name,
        is_apart=(coherence > 0) * (1 - around),
    )
