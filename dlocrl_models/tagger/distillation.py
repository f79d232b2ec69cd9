"""A teacher's labels for a pool of texts. They are kept by each text's hash, so the file holds no tweet."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from dlocrl_models.arrays import Array, owners
from dlocrl_models.settings import NO_TEACHER
from dlocrl_models.storage import read_json
from dlocrl_models.tagger.examples import Example, Label
from dlocrl_models.tagger.features import Inputs
from dlocrl_models.tagger.recogniser import Recogniser
from dlocrl_models.tagger.spans import Chain, Spans, likely_spans
from dlocrl_models.text.tokens import LOWER_CASE, PLAIN, tokenise

SPAN_FLOOR = 0.02
# From fewer labels a transformer learns less than the first student already knows.
FEWEST_TEACHER_MENTIONS = 200
# A transformer's time goes by the length of what it reads, so its work is limited in characters.
CHARACTERS_PER_EPOCH, CHARACTERS_TAUGHT = 200_000, 2_000_000

SoftLabels = dict[str, tuple[Label, ...]]


class Mix(NamedTuple):
    """The teacher and the student err differently, and together beat either.

    Both are overconfident, so the weights sum to less than one. `outside` favours no name at all, to undo
    their training on samples that were rich in names.
    """

    teacher: float
    student: float
    outside: float

    def spans(self, taught: Array, student: Recogniser, inputs: Inputs, floor: float) -> Spans:
        own = student.emissions(inputs)
        emissions = self.teacher * np.where(is_unread(taught)[:, None], own, taught) + self.student * own
        emissions[:, 0] += self.outside
        chain = Chain(*(self.student * scores for scores in student.chain))
        return likely_spans(emissions, inputs.tokens.offsets, chain, floor)


def is_unread(taught: Array) -> Array:
    """For each token. Past the start of a long text, a teacher's emissions are the same for every tag."""
    return np.asarray(np.ptp(taught, axis=1) == 0)


def can_teach(teacher: str, train: Sequence[Example]) -> bool:
    mentions = sum(len(example.labels) for example in train)
    return teacher != NO_TEACHER and mentions >= FEWEST_TEACHER_MENTIONS


def epoch_size(train: Sequence[Example]) -> int:
    """How many labelled tweets the teacher reads in an epoch. It needs fewer of those with no name."""
    characters = sum(len(example.text) for example in train)
    return int(len(train) * min(0.8, CHARACTERS_PER_EPOCH / max(characters, 1)))


def most_alike(pool: Sequence[Example], train: Sequence[Example], count: int) -> list[Example]:
    """Those whose lower-case words are likelier in `train` than in the pool: its language and its topics."""
    tokens = tokenise([example.text for example in (*train, *pool)])
    is_plain = (tokens.words.shape == LOWER_CASE) & (tokens.words.marker == PLAIN)
    text, word = (
        owners(tokens.offsets)[is_plain[tokens.word]] - len(train),
        tokens.word[is_plain[tokens.word]],
    )
    ours, theirs = (np.bincount(word[chosen], minlength=len(is_plain)) for chosen in (text < 0, text >= 0))
    evidence = np.log((ours + 0.5) / (theirs * ours.sum() / max(theirs.sum(), 1) + 0.5))
    totals, lengths = (np.bincount(text[text >= 0], w, len(pool)) for w in (evidence[word[text >= 0]], None))
    return [pool[i] for i in np.argsort(-totals / (lengths + 2), kind="stable")[:count]]


def most_doubtful(
    pool: Sequence[Example], count: int, rng: np.random.Generator, characters: int = CHARACTERS_TAUGHT
) -> list[Example]:
    """A teacher is slow, so it mostly gets the texts that the student is unsure of."""
    doubt = []
    for example in pool:
        spans: dict[tuple[int, int], float] = {}
        for label in example.labels:
            spans[label[:2]] = spans.get(label[:2], 0) + label.probability
        doubt.append(sum(abs(min(p, 1 - p)) for p in spans.values()) ** 0.5 + 0.05 * bool(spans) + 0.015)
    chosen = [pool[i] for i in np.argsort(rng.exponential(size=len(pool)) / doubt)[:count]]
    return chosen[: np.searchsorted(np.cumsum([len(example.text) for example in chosen]), characters)]


def by_text_hash(examples: Sequence[Example]) -> SoftLabels:
    return {_key(example): example.labels for example in examples}


def with_soft_labels(pool: Sequence[Example], soft_labels: SoftLabels) -> list[Example]:
    """Those of the pool that the teacher labelled."""
    return [e._replace(labels=soft_labels[key]) for e in pool if (key := _key(e)) in soft_labels]


def read_soft_labels(path: Path) -> SoftLabels | None:
    return read_json(path, SoftLabels) if path.exists() else None


def write_soft_labels(path: Path, soft_labels: SoftLabels) -> None:
    path.with_suffix(".part").write_bytes(msgspec.json.encode(soft_labels))
    path.with_suffix(".part").replace(path)


def _key(example: Example) -> str:
    return hashlib.blake2b(example.text.encode(), digest_size=8).hexdigest()
