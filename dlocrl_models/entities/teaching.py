"""Distillation: a transformer, fine-tuned on the labels, labels the tweets that are richest in names."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from dlocrl_models.arrays import Array, map_arrays, owners, save_arrays
from dlocrl_models.entities.hyperparameters import Hyperparameters
from dlocrl_models.entities.lexicon import Lexicon, TextOnly
from dlocrl_models.entities.name_vectors import NO_NAME_VECTORS, name_vectors
from dlocrl_models.entities.usage import capitalised_phrases
from dlocrl_models.names.matching import span_hashes
from dlocrl_models.settings import ModelSettings
from dlocrl_models.storage import written_once
from dlocrl_models.tagger import distillation
from dlocrl_models.tagger.examples import Example, labelled_by
from dlocrl_models.tagger.recogniser import Recogniser
from dlocrl_models.tagger.sampling import Sampler
from dlocrl_models.tagger.spans import constraints, likely_spans
from dlocrl_models.tagger.trainer import new_network
from dlocrl_models.text.names import name_key
from dlocrl_models.text.tokens import MIXED_CASE, PLAIN, UNCASED, Tokens, key_hashes
from dlocrl_models.text.usage import WordUsage

if TYPE_CHECKING:
    from dlocrl_models.tagger.teacher import Teacher

log = logging.getLogger(__name__)

_LABELLED_AT_ONCE, _SCREENED_AT_ONCE = 4_000, 20_000
_MOST_NAMED_PER_EPOCH = 4_000
_SUSPECTED = 0.05
_VARYING_PARTS = re.compile(r"^RT\b|https?:\S+|@\w+|\d+")


@dataclass(frozen=True)
class Teaching:
    """`cache` keeps the teacher and what it has said, so a stopped run loses minutes at most."""

    train: Sequence[Example]
    encoder: TextOnly
    settings: ModelSettings
    hyperparameters: Hyperparameters
    cache: Path

    @cached_property
    def teacher(self) -> "Teacher":
        from dlocrl_models.tagger.teacher import Teacher  # Importing transformers takes seconds.

        def train(folder: Path) -> None:
            torch.manual_seed(self.settings.seed)
            sampler = Sampler(np.random.default_rng(self.settings.seed), lower_case_share=0.05)
            named, nameless = ([e for e in self.train if bool(e.labels) == has] for has in (True, False))

            def epoch() -> list[Example]:
                """Tweets with no name teach less, so it reads half as many of those."""
                drawn = (
                    named
                    if len(named) < _MOST_NAMED_PER_EPOCH
                    else sampler.some(named, _MOST_NAMED_PER_EPOCH)
                )
                return sampler.varied([*drawn, *sampler.some(nameless, len(drawn) // 2)])

            teacher = Teacher.pretrained(
                self.settings.entity_teacher, self.encoder, new_network(self.encoder)
            )
            teacher.fit(
                epoch, min(self.hyperparameters.teacher_epochs, self.settings.max_epochs), sampler.rng
            )
            teacher.save(folder)

        return Teacher.load(written_once(self.cache / "teacher", train), self.encoder)

    def name_vectors(self, pool: Sequence[Example], name_index: Array) -> WordUsage:
        """Of the pool's capitalised words, and of its capitalised phrases that are names in the index."""
        chosen = self.hyperparameters
        names = capitalised_phrases([example.text for example in pool], name_index)[
            : chosen.most_name_vectors
        ]
        if not names:
            return NO_NAME_VECTORS

        def write(folder: Path) -> None:
            log.info("The teacher reads %s names", f"{len(names):,}")
            vectors = name_vectors(
                key_hashes(names), *self.teacher.read_phrases(names), chosen.name_vector_size
            )
            save_arrays(folder, vectors._asdict())

        return WordUsage(**map_arrays(written_once(self.cache / f"name_vectors-{len(names)}", write)))

    def taught(
        self, pool: Sequence[Example], student: Callable[[], Recogniser], lexicon: Lexicon
    ) -> list[Example]:
        """Up to `most_taught` of the pool, with the teacher's soft labels. `student` helps to choose them."""
        chosen, path = self.hyperparameters, self.cache / "soft_labels.json"
        soft_labels = distillation.read_soft_labels(path) or {}
        done = {example.text for example in distillation.with_soft_labels(pool, soft_labels)}
        if len(done) < min(chosen.most_taught, len(pool)):
            alike = distillation.most_alike(without_near_copies(pool), self.train, chosen.most_screened)
            ranked = richest_in_names(alike, self.train, student(), lexicon, self.settings.seed)
            waiting = [e for e in ranked if e.text not in done][: chosen.most_taught - len(done)]
            for at in range(0, len(waiting), _LABELLED_AT_ONCE):
                log.info("The teacher has labelled %s of %s tweets", f"{at:,}", f"{len(waiting):,}")
                soft_labels |= distillation.by_text_hash(self._labelled(waiting[at : at + _LABELLED_AT_ONCE]))
                distillation.write_soft_labels(path, soft_labels)
        return distillation.with_soft_labels(pool, soft_labels)

    def _labelled(self, examples: Sequence[Example]) -> list[Example]:
        """Those that are short enough for the teacher to read whole."""
        inputs, chain = self.encoder.inputs(examples), constraints(len(self.encoder.kinds))
        emissions = self.hyperparameters.teacher_sharpness * self.teacher.emissions(examples, inputs)
        spans = likely_spans(emissions, inputs.tokens.offsets, chain, distillation.SPAN_FLOOR)
        unread = np.bincount(owners(inputs.tokens.offsets), distillation.is_unread(emissions), len(examples))
        return list(compress(labelled_by(spans, examples, inputs.tokens), unread == 0))


def gist(text: str) -> str:
    """The same for retweets, and for copies that differ only in links, handles, numbers or their end."""
    return name_key(_VARYING_PARTS.sub("", text))[:40]


def without_near_copies(pool: Sequence[Example]) -> list[Example]:
    return list({gist(example.text): example for example in reversed(pool)}.values())[::-1]


def richest_in_names(
    pool: Sequence[Example], train: Sequence[Example], student: Recogniser, lexicon: Lexicon, seed: int
) -> list[Example]:
    """In a random order that favours short tweets in the labels' language, with rare names of rare types."""
    familiar_words = lexicon.inputs(train).tokens.words.key_hash
    texts, names, by_kind, familiar = [], [], [], []
    for at in range(0, len(pool), _SCREENED_AT_ONCE):
        inputs = lexicon.inputs(pool[at : at + _SCREENED_AT_ONCE])
        spans = student.likely_spans(inputs, _SUSPECTED)
        texts.append(at + spans.text)
        names.append(span_hashes(inputs.tokens, spans.first, spans.stop))
        by_kind.append(spans.by_kind)
        familiar.append(_share_of_words(inputs.tokens, familiar_words))
    probability = np.concatenate(by_kind)
    kind_rarity = (probability.sum(axis=0).mean() / (probability.sum(axis=0) + 1)) ** 0.5
    # The power lifts the spans that the student only suspects, from which it has most to learn.
    worth = (probability @ kind_rarity) ** 0.7 / np.sqrt(_repeats(np.concatenate(names)))
    richness = np.bincount(np.concatenate(texts), worth, len(pool)) ** 0.5 + 0.1
    openings = Counter(_opening(example) for example in pool)
    cost = [(len(e.text) + 80) * (1 + openings[_opening(e)] / 200) ** 0.5 for e in pool]
    weight = (richness * np.concatenate(familiar).clip(0.01, 0.5) / cost) ** 4
    return [pool[i] for i in np.argsort(np.random.default_rng(seed).exponential(size=len(pool)) / weight)]


def _share_of_words(tokens: Tokens, hashes: Array) -> Array:
    """For each text, the share of its plain words that are among these."""
    words, text, count = tokens.words, owners(tokens.offsets), len(tokens.offsets) - 1
    is_plain = ((words.shape <= MIXED_CASE) | (words.shape == UNCASED)) & (words.marker == PLAIN)
    is_among = is_plain & np.isin(words.key_hash, hashes)
    among, plain = (np.bincount(text, flags[tokens.word], count) for flags in (is_among, is_plain))
    return np.asarray(among / (plain + 1))


def _repeats(values: Array) -> Array:
    _, copy_of, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(counts[copy_of])


def _opening(example: Example) -> str:
    """Apps and bots begin all their posts alike."""
    return " ".join(example.text.split()[:2])
