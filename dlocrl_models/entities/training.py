"""Training every stage of the entity system."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import torch

from dlocrl_models.arrays import Array
from dlocrl_models.entities.base_recipe import BaseRecipe, BaseTaggers
from dlocrl_models.entities.base_tagger import BaseTagger
from dlocrl_models.entities.candidates import span_ids
from dlocrl_models.entities.decision import train_decider
from dlocrl_models.entities.knowledge import KnowledgeBase
from dlocrl_models.entities.lexicon import Lexicon, common_types
from dlocrl_models.entities.linker import EntityLinker, labelled_spans, row_of, train_entity_linker
from dlocrl_models.entities.pos import PosTagger, train_pos_tagger
from dlocrl_models.entities.proposals import Proposals, Proposer
from dlocrl_models.entities.tagger import EntityTagger
from dlocrl_models.entities.usage import read_usage
from dlocrl_models.labels import LabelledTweet
from dlocrl_models.scoring import precision_recall_f1
from dlocrl_models.settings import NO_TEACHER, EntitySettings, ModelSettings, SourceError
from dlocrl_models.text.hash_index import ABSENT, find_all
from dlocrl_models.text.tokens import key_hashes
from dlocrl_models.vector_sources import load_vectors

log = logging.getLogger(__name__)

FOLDS = 4


@dataclass(frozen=True)
class EntityTraining:
    """`train` has typed mentions, `links` titled ones, and `pos` one a word. Only `train` is needed."""

    train: Sequence[LabelledTweet]
    links: Sequence[LabelledTweet]
    pos: Sequence[LabelledTweet]
    unlabelled: Sequence[str]
    knowledge: KnowledgeBase
    settings: ModelSettings
    entity_settings: EntitySettings

    def write(self, folder: Path, cache_dir: Path | None = None) -> None:
        with TemporaryDirectory() as scratch:
            self.run(cache_dir or Path(scratch)).save(folder)

    def run(self, cache_dir: Path) -> EntityTagger:
        base = self.base_taggers(cache_dir)
        proposals, kind = self.out_of_fold(base)
        decider, found = train_decider(proposals, kind, len(self.lexicon.kinds), self.settings.seed)
        gold = sum(len(tweet.mentions) for tweet in self.train)
        for task, is_right in (
            ("segmentation", kind[found.row] != ABSENT),
            ("typed", kind[found.row] == found.kind),
        ):
            scores = precision_recall_f1(int(is_right.sum()), len(is_right), gold)
            log.info("Entities, out of fold: %s F1 %s", task, scores["f1"])
        final = BaseTagger(base.final, base.teacher if self._runs_transformer else None)
        return EntityTagger(Proposer(self.lexicon, self._linker(self.train), self.pos_tagger, final), decider)

    @cached_property
    def lexicon(self) -> Lexicon:
        index = self.knowledge.dictionary.hash_index
        texts = list(
            dict.fromkeys([*(t.text for t in (*self.train, *self.links, *self.pos)), *self.unlabelled])
        )
        mentions = [(t.text[m.start : m.end], m.kind) for t in self.train for m in t.mentions]
        names = np.unique(find_all(index, key_hashes([name for name, _ in mentions])))
        return Lexicon(
            tuple(sorted({kind for _, kind in mentions})),
            load_vectors(self.settings.vectors, texts, self.settings.seed),
            self.knowledge,
            common_types(self.knowledge, names[names != ABSENT]),
            read_usage(texts, index),
        )

    @cached_property
    def pos_tagger(self) -> PosTagger:
        torch.manual_seed(self.settings.seed)
        return train_pos_tagger(self.pos, self.lexicon, np.random.default_rng(self.settings.seed))

    def base_taggers(self, cache_dir: Path) -> BaseTaggers:
        if self._runs_transformer and self.settings.teacher == NO_TEACHER:
            raise SourceError(
                'base_tagger = "transformer" runs the teacher, so it needs one. Name a teacher.'
            )
        cache_dir.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(self.settings.seed)
        recipe, train = BaseRecipe(self.lexicon, self.settings, cache_dir), self.lexicon.examples(self.train)
        return recipe.run(train, self._fold, self.unlabelled, self._runs_transformer)

    def out_of_fold(self, base: BaseTaggers) -> tuple[Proposals, Array]:
        """The proposals in `train`, each by models that have not seen its tweet, and each one's label."""
        parts: list[Proposals] = []
        kinds = []
        for number, recogniser in enumerate(base.of_fold):
            rows = np.flatnonzero(self._fold == number)
            tweets = list(compress(self.train, self._fold == number))
            linker = self._linker(list(compress(self.train, self._fold != number)))
            proposer = Proposer(self.lexicon, linker, self.pos_tagger, BaseTagger(recogniser))
            tokens, found = proposer.propose(pa.array([tweet.text for tweet in tweets], pa.string()))
            labels = [self.lexicon.kinds.index(m.kind) for tweet in tweets for m in tweet.mentions]
            label = row_of(span_ids(found.first, found.stop), labelled_spans(tweets, tokens))
            kinds.append(np.array([*labels, ABSENT])[label])
            # The folds' tokens are numbered as if they were one batch.
            shift = max((part.stop.max(initial=0) for part in parts), default=0)
            parts.append(
                found._replace(text=rows[found.text], first=found.first + shift, stop=found.stop + shift)
            )
        return Proposals(*map(np.concatenate, zip(*parts, strict=True))), np.concatenate(kinds)

    @property
    def _runs_transformer(self) -> bool:
        return self.entity_settings.base_tagger == "transformer"

    @cached_property
    def _fold(self) -> Array:
        """Copies of a text share a fold."""
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(tweet.text, len(numbers)) % FOLDS for tweet in self.train])

    def _linker(self, typed: Sequence[LabelledTweet]) -> EntityLinker:
        return self._linker_from_links or train_entity_linker(typed, self.lexicon, self.settings.seed)

    @cached_property
    def _linker_from_links(self) -> EntityLinker | None:
        return train_entity_linker(self.links, self.lexicon, self.settings.seed) if self.links else None
