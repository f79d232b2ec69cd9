"""A teacher's labels for a pool of texts. They are kept by each text's hash, so the file holds no tweet."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from dlocrl_models.recogniser.examples import Example, Label
from dlocrl_models.storage import read_json

Lessons = dict[str, tuple[Label, ...]]


class Pool(NamedTuple):
    """Texts with the teacher's labels, and the rest, with the first student's own."""

    taught: Sequence[Example]
    untaught: Sequence[Example]


def most_doubtful(pool: Sequence[Example], count: int, rng: np.random.Generator) -> list[Example]:
    """A teacher is slow, so it mostly gets the texts that the student is unsure of."""
    doubt = []
    for example in pool:
        spans: dict[tuple[int, int], float] = {}
        for label in example.labels:
            spans[label[:2]] = spans.get(label[:2], 0) + label.probability
        doubt.append(sum(abs(min(p, 1 - p)) for p in spans.values()) ** 0.5 + 0.05 * bool(spans) + 0.015)
    return [pool[i] for i in np.argsort(rng.exponential(size=len(pool)) / doubt)[:count]]


def as_lessons(examples: Sequence[Example]) -> Lessons:
    return {_key(example): example.labels for example in examples}


def with_lessons(pool: Sequence[Example], lessons: Lessons) -> Pool:
    taught = [example._replace(labels=lessons[key]) for example in pool if (key := _key(example)) in lessons]
    return Pool(taught, [example for example in pool if _key(example) not in lessons])


def read_lessons(path: Path) -> Lessons | None:
    return read_json(path, Lessons) if path.exists() else None


def write_lessons(path: Path, lessons: Lessons) -> None:
    path.with_suffix(".part").write_bytes(msgspec.json.encode(lessons))
    path.with_suffix(".part").replace(path)


def _key(example: Example) -> str:
    return hashlib.blake2b(example.text.encode(), digest_size=8).hexdigest()
