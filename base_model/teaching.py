"""A transformer, fine-tuned on New York's and the bulk posts' labels, labels many more of those posts.

It sees nothing of the other cities, so that its labels can serve the models that leave one of them out.
"""

from functools import cached_property
from pathlib import Path

import numpy as np
from msgspec import Struct

from base_model.catalogues import first_form, gazetteer
from base_model.corpus import Corpus
from base_model.recipe import Recipe
from dlocrl_models.labels import LabelledTweet
from dlocrl_models.places.features import PlaceEncoder
from dlocrl_models.places.gazetteer.tables import KINDS
from dlocrl_models.storage import written_once
from dlocrl_models.tagger import distillation
from dlocrl_models.tagger.examples import Example, labelled_by
from dlocrl_models.tagger.model import network_of
from dlocrl_models.tagger.recogniser import Recogniser
from dlocrl_models.tagger.teacher import Teacher
from dlocrl_models.text.vectors import WordVectors

_POSTS_AT_ONCE = 20_000


class TeacherHyperparameters(Struct, frozen=True):
    model: str = "FacebookAI/roberta-base"
    epochs: int = 3
    posts_per_epoch: int = 9_000
    batch_size: int = 24
    # Each round labels this many of New York's posts and of the bulk texts, and is saved.
    posts_per_round: int = 5_000
    rounds: int = 9
    mix: tuple[float, float, float] = (0.52, 0.36, 0.1)


class Teaching:
    def __init__(
        self,
        corpus: Corpus,
        recipe: Recipe,
        student: Recogniser,
        vectors: WordVectors,
        chosen: TeacherHyperparameters,
    ) -> None:
        self._corpus, self._recipe, self._student, self._chosen = corpus, recipe, student, chosen
        self.encoder = PlaceEncoder(KINDS, vectors, gazetteer(first_form("nyc"), corpus.data, corpus.work))

    @cached_property
    def teacher(self) -> Teacher:
        chosen = self._chosen

        def train(folder: Path) -> None:
            teacher = Teacher.pretrained(chosen.model, self.encoder, network_of(self._student))
            teacher.fit(
                lambda: self._recipe.teacher_epoch(chosen.posts_per_epoch),
                chosen.epochs,
                np.random.default_rng(0),
                chosen.batch_size,
            )
            teacher.save(folder)

        return Teacher.load(written_once(self._corpus.work / "teacher", train), self.encoder)

    def taught(self) -> list[Example]:
        """The posts that the student is least sure of, with the teacher's and the student's joint labels."""
        chosen, pools, rng = self._chosen, self._corpus.pool(), np.random.default_rng(0)
        files = [self._corpus.work / f"soft_labels-{number}.json" for number in range(chosen.rounds)]
        if not all(file.exists() for file in files):
            count = chosen.rounds * chosen.posts_per_round
            doubtful = [
                distillation.most_doubtful(self._screened(pool), count, rng, 1000 * count) for pool in pools
            ]
            for number, file in enumerate(files):
                if not file.exists():
                    share = slice(number * chosen.posts_per_round, (number + 1) * chosen.posts_per_round)
                    posts = [post for pool in doubtful for post in pool[share]]
                    labels = self.teacher.soft_labels(posts, self._student, distillation.Mix(*chosen.mix))
                    distillation.write_soft_labels(file, labels)
        labels = {
            key: found for file in files for key, found in (distillation.read_soft_labels(file) or {}).items()
        }
        return distillation.with_soft_labels(self.encoder.examples([*pools[0], *pools[1]]), labels)

    def _screened(self, pool: list[LabelledTweet]) -> list[Example]:
        screened = []
        for at in range(0, len(pool), _POSTS_AT_ONCE):
            examples = self.encoder.examples(pool[at : at + _POSTS_AT_ONCE])
            inputs = self.encoder.inputs(examples)
            screened += labelled_by(
                self._student.likely_spans(inputs, distillation.SPAN_FLOOR), examples, inputs.tokens
            )
        return screened
