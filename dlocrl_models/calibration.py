"""Turning scores into probabilities that mean what they say."""

import numpy as np
from msgspec import Struct

from dlocrl_models.arrays import Array

_EDGE = 1e-4


def log_odds(probability: Array) -> Array:
    bounded = np.clip(probability.astype(np.float64), _EDGE, 1 - _EDGE)
    return np.asarray(np.log(bounded / (1 - bounded)))


class Logistic(Struct, frozen=True):
    """A logistic regression. The default passes one column of log-odds through unchanged."""

    weights: tuple[float, ...] = (1.0,)
    bias: float = 0.0

    def __call__(self, *features: Array) -> Array:
        return np.asarray(0.5 + 0.5 * np.tanh((np.stack(features, axis=1) @ self.weights + self.bias) / 2))

    def fitted(self, features: Array, is_right: Array, stiffness: float = 4.0) -> "Logistic":
        """Fit, pulled toward this one's weights, so that a few dozen examples cannot make it wild."""
        design = np.column_stack([features, np.ones(len(features))])
        prior = np.array([*self.weights, self.bias])
        weights = prior.copy()
        # Böhning's bound on the curvature makes every step an improvement.
        curvature = np.linalg.inv(design.T @ design / 4 + stiffness * np.eye(len(prior)))
        for _ in range(300):
            predicted = 0.5 + 0.5 * np.tanh(design @ weights / 2)
            weights += curvature @ (design.T @ (is_right - predicted) - stiffness * (weights - prior))
        return Logistic(tuple(weights[:-1].tolist()), float(weights[-1]))


def expected_calibration_error(probability: Array, is_right: Array, bins: int = 5) -> float:
    """The mean gap between confidence and accuracy, over bins of equal count."""
    groups = np.array_split(np.argsort(probability, kind="stable"), bins)
    return float(
        sum(abs(probability[g].sum() - is_right[g].sum()) for g in groups) / max(len(probability), 1)
    )
