"""Training an entity model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from dlocrl_models.calibration import Logistic, log_odds
from dlocrl_models.entities.hyperparameters import Hyperparameters
from dlocrl_models.entities.knowledge import KnowledgeBase
from dlocrl_models.entities.lexicon import Lexicon, TextOnly, common_types
from dlocrl_models.entities.linker import has_known_titles, train_entity_linker
from dlocrl_models.entities.paper.training import PaperTraining
from dlocrl_models.entities.recipe import Recipe, without_leaks
from dlocrl_models.entities.span_tagger import SpanTagger
from dlocrl_models.entities.tagger import EntityTagger, PaperStages
from dlocrl_models.entities.teaching import Teaching
from dlocrl_models.entities.usage import read_usage
from dlocrl_models.labels import LabelledTweet
from dlocrl_models.networks import use_device
from dlocrl_models.settings import NO_TEACHER, EntitySettings, ModelSettings, SourceError
from dlocrl_models.storage import write_json
from dlocrl_models.tagger.distillation import can_teach
from dlocrl_models.tagger.examples import Example
from dlocrl_models.tagger.recogniser import Recogniser, RecogniserConfig
from dlocrl_models.tagger.trainer import as_recogniser
from dlocrl_models.text.hash_index import ABSENT, find_all
from dlocrl_models.text.tokens import key_hashes
from dlocrl_models.text.vector_sources import load_vectors


@dataclass(frozen=True)
class EntityTraining:
    """`train` has typed mentions, `links` titled ones, and `pos` one a word. Only `train` is needed.

    `dev` serves only to calibrate the tagger's confidence.
    """

    train: Sequence[LabelledTweet]
    links: Sequence[LabelledTweet]
    pos: Sequence[LabelledTweet]
    unlabelled: Sequence[str]
    knowledge: KnowledgeBase
    settings: ModelSettings
    entity_settings: EntitySettings
    dev: Sequence[LabelledTweet] = ()
    hyperparameters: Hyperparameters = Hyperparameters()  # noqa: RUF009  (it is frozen)

    def write(self, folder: Path, cache_dir: Path | None = None) -> None:
        with TemporaryDirectory() as scratch:
            self.run(cache_dir or Path(scratch)).save(folder)
        write_json(folder / "hyperparameters.json", self.hyperparameters)

    def run(self, cache_dir: Path) -> EntityTagger:
        """`cache_dir` keeps the teacher and its labels, the slowest parts, for a run that starts again."""
        runs_transformer = self.entity_settings.base_tagger == "transformer"
        if runs_transformer and self.settings.teacher == NO_TEACHER:
            raise SourceError(
                'base_tagger = "transformer" runs the teacher, so it needs one. Name a teacher.'
            )
        use_device(self.settings.device)
        lexicon, chosen = self.lexicon, self.hyperparameters
        train, teaching = lexicon.examples(self.train), self._teaching(cache_dir)
        if taught := self._taught(teaching):
            names = self.knowledge.dictionary.hash_index
            lexicon = replace(lexicon, name_vectors=teaching.name_vectors(self._pool, names))
        recipe = self._recipe(lexicon)
        spans = SpanTagger(recipe.recogniser(train, taught), teaching.teacher if runs_transformer else None)
        tagger = EntityTagger(lexicon, spans, self.knowledge)

        links = self.links if has_known_titles(self.links, self.knowledge) else []
        if self.entity_settings.system == "paper":
            return self._with_paper_stages(tagger, links or self.train, recipe, taught)
        linker = train_entity_linker(links, lexicon, self.settings.seed, chosen) if links else None
        return replace(self._calibrated(tagger), linker=linker)

    @cached_property
    def lexicon(self) -> Lexicon:
        index = self.knowledge.dictionary.hash_index
        labelled = (tweet.text for tweet in (*self.train, *self.links, *self.pos))
        texts = list(dict.fromkeys([*labelled, *self.unlabelled]))
        mentions = [(t.text[m.start : m.end], m.kind) for t in self.train for m in t.mentions]
        names = np.unique(find_all(index, key_hashes([name for name, _ in mentions])))
        return Lexicon(
            tuple(sorted({kind for _, kind in mentions})),
            load_vectors(self.settings.vectors, texts, self.settings.seed),
            self.knowledge,
            common_types(self.knowledge, names[names != ABSENT], self.hyperparameters.most_types),
            read_usage(texts, index),
        )

    def taught(self, cache_dir: Path) -> list[Example]:
        """The unlabelled tweets that the teacher chose, with its labels."""
        return self._taught(self._teaching(cache_dir))

    @cached_property
    def _pool(self) -> list[Example]:
        known = {tweet.text for tweet in (*self.train, *self.dev)}
        return [Example(text) for text in dict.fromkeys(self.unlabelled) if text not in known]

    def _taught(self, teaching: Teaching) -> list[Example]:
        if not self._pool or not can_teach(self.settings.entity_teacher, teaching.train):
            return []
        recipe = self._recipe(self.lexicon)
        return teaching.taught(self._pool, lambda: recipe.recogniser(teaching.train, []), self.lexicon)

    def _teaching(self, cache_dir: Path) -> Teaching:
        cache_dir.mkdir(parents=True, exist_ok=True)
        encoder = TextOnly(self.lexicon.kinds, self.lexicon.vectors)
        return Teaching(encoder.examples(self.train), encoder, self.settings, self.hyperparameters, cache_dir)

    def _recipe(self, lexicon: Lexicon) -> Recipe:
        return Recipe(lexicon, self.knowledge, self.settings, self.hyperparameters)

    def _calibrated(self, tagger: EntityTagger) -> EntityTagger:
        gold = {(row, m.start, m.end, m.kind) for row, tweet in enumerate(self.dev) for m in tweet.mentions}
        if len(gold) < self.hyperparameters.fewest_mentions_to_calibrate:
            return tagger
        found = tagger.annotate(pa.table({"text": [tweet.text for tweet in self.dev]}))
        spans = zip(
            *found.select(["row", "char_start", "char_end", "type"]).to_pydict().values(), strict=True
        )
        is_right = np.array([span in gold for span in spans], bool)
        calibration = Logistic().fitted(log_odds(found["confidence"].to_numpy()), is_right)
        old = tagger.spans.recogniser
        new = Recogniser(old.weights, RecogniserConfig(old.config.shape, old.config.threshold, calibration))
        return replace(tagger, spans=tagger.spans._replace(recogniser=new))

    def _with_paper_stages(
        self, tagger: EntityTagger, links: Sequence[LabelledTweet], recipe: Recipe, taught: Sequence[Example]
    ) -> EntityTagger:
        paper = PaperTraining(
            self.train, links, self.pos, tagger.lexicon, self.settings.seed, self.hyperparameters
        )
        train = self.lexicon.examples(self.train)
        safe = without_leaks(taught, train, paper.fold)
        start = recipe.from_teacher("Entity tagger for the folds", safe) if safe else None
        of_fold = []
        for number in np.unique(paper.fold).tolist():
            title = f"Entity tagger without fold {number + 1}"
            rest = [example for example, fold in zip(train, paper.fold, strict=True) if fold != number]
            net = recipe.fine_tuned(title, start, rest, safe) if start else recipe.from_labels(title, rest)
            of_fold.append(as_recogniser(net))
        return replace(
            tagger, linker=paper.linker, paper=PaperStages(paper.pos_tagger, paper.decider(of_fold))
        )
