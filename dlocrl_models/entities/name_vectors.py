"""What the teacher knows of each name, as a short vector. The tagger is too small to learn that by heart."""

import numpy as np

from dlocrl_models.arrays import Array, named_columns
from dlocrl_models.calibration import log_odds
from dlocrl_models.tagger.spans import ROLES
from dlocrl_models.text.usage import WordUsage, word_usage

NO_NAME_VECTORS = word_usage(np.zeros(0, np.uint64), np.zeros((0, 0), np.float32))
_SAMPLED = 20_000


def name_vectors(hashes: Array, tags: Array, states: Array, size: int) -> WordUsage:
    """From the teacher's probability of every tag for each name, and `size` components of its state."""
    by_kind = tags[:, 1:].reshape(len(tags), -1, len(ROLES)).sum(axis=2)
    probability = by_kind.sum(axis=1)
    features = named_columns(
        is_known=np.ones(len(hashes)),
        probability=probability,
        log_odds=log_odds(probability) / 4,
        kinds=2 * np.sqrt(by_kind / probability[:, None]),
        state=_principal_components(states, size),
    )
    return word_usage(hashes, features)


def _principal_components(states: Array, size: int) -> Array:
    """Half whitened, so that the first few do not drown the rest."""
    sample = states[:: 1 + len(states) // _SAMPLED].astype(np.float32)
    mean = sample.mean(axis=0)
    variances, axes = np.linalg.eigh((sample - mean).T @ (sample - mean) / len(sample))
    variances, axes = variances[-size:].clip(min=1e-6), axes[:, -size:]
    axes = axes / (2 * (variances * variances.mean()) ** 0.25)
    return np.asarray(states @ axes - mean @ axes)
