"""Adapting the base model to one city's labels."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from dlocrl_models.labels import LabelledTweet
from dlocrl_models.networks import use_device, weights_of, with_weights
from dlocrl_models.places.annotator import Annotator
from dlocrl_models.places.base import BASE_MODEL
from dlocrl_models.places.calibration import calibrated, outcomes
from dlocrl_models.places.features import PlaceEncoder
from dlocrl_models.places.gazetteer.tables import KINDS, Gazetteer
from dlocrl_models.places.hyperparameters import Hyperparameters
from dlocrl_models.places.linker.examples import LinkExamples, link_examples, with_moved_points
from dlocrl_models.places.linker.linker import Linker
from dlocrl_models.places.linker.model import LinkerNet
from dlocrl_models.places.linker.trainer import fit_linker
from dlocrl_models.settings import ModelSettings
from dlocrl_models.storage import write_json
from dlocrl_models.tagger import distillation
from dlocrl_models.tagger.examples import Encoder, Example, labelled_by
from dlocrl_models.tagger.model import network_of
from dlocrl_models.tagger.recogniser import Recogniser
from dlocrl_models.tagger.sampling import Sampler
from dlocrl_models.tagger.trainer import as_recogniser, fit_recogniser
from dlocrl_models.text.vectors import VECTORS_FOLDER, WordVectors, vectors_folder


@dataclass(frozen=True)
class Training:
    """`texts` are the city's unlabelled tweets, which only a teacher reads. `dev` only calibrates."""

    train: Sequence[LabelledTweet]
    dev: Sequence[LabelledTweet]
    gazetteer: Gazetteer
    texts: Sequence[LabelledTweet]
    settings: ModelSettings
    hyperparameters: Hyperparameters = Hyperparameters()  # noqa: RUF009  (it is frozen)
    base: Path = BASE_MODEL

    def write_recogniser(self, folder: Path, cache: Path | None = None) -> None:
        """Adapt and save the recogniser. `cache` keeps the teacher's labels for a run that starts again."""
        shutil.copytree(vectors_folder(self.base), folder / VECTORS_FOLDER, copy_function=shutil.copyfile)
        write_json(folder / "hyperparameters.json", self.hyperparameters)
        encoder = PlaceEncoder(KINDS, WordVectors.load(folder / VECTORS_FOLDER), self.gazetteer)
        adapt_recogniser(
            Recogniser.load(self.base),
            encoder,
            self.train,
            self.texts,
            self.settings,
            self.hyperparameters,
            cache,
        ).save(folder)

    def write_linker(self, folder: Path) -> None:
        """Adapt and save the linker, and calibrate both models. Call `write_recogniser` first."""
        chosen, vectors = self.hyperparameters, WordVectors.load(folder / VECTORS_FOLDER)
        recogniser, linker = Recogniser.load(folder), Linker.load(self.base)
        rng = _begin(self.settings)
        linked = [tweet for tweet in self.train if tweet.has_links and tweet.mentions]

        def epoch() -> Iterator[LinkExamples]:
            drawn = [linked[i] for i in rng.permutation(len(linked))[: chosen.most_per_epoch]]
            yield link_examples(with_moved_points(drawn, rng), self.gazetteer, vectors, rng)

        net = with_weights(LinkerNet(linker.config.shape), linker.weights)
        epochs = min(chosen.linker_epochs, self.settings.max_epochs)
        fit_linker(net, epoch, epochs, rng, chosen.linker_rate, chosen.batch_size)
        linker = Linker(weights_of(net), linker.config)
        if sum(len(tweet.mentions) for tweet in self.dev) >= chosen.fewest_mentions_to_calibrate:
            seen = outcomes(Annotator(recogniser, linker, vectors, self.gazetteer), self.dev)
            recogniser, linker = calibrated(recogniser, linker, [seen])
        recogniser.save(folder)
        linker.save(folder)


def adapt_recogniser(
    start: Recogniser,
    encoder: Encoder,
    tweets: Sequence[LabelledTweet],
    texts: Sequence[LabelledTweet],
    settings: ModelSettings,
    chosen: Hyperparameters,
    cache: Path | None = None,
) -> Recogniser:
    """Trains on the labels and then, if the settings name a teacher, on its labels for `texts` too."""
    rng, net = _begin(settings), network_of(start)
    sampler, train = Sampler(rng), encoder.examples(with_moved_points(tweets, rng))

    def fit(title: str, taught: Sequence[Example], epochs: int, rate: float) -> None:
        def epoch() -> Iterator[tuple[Encoder, Sequence[Example]]]:
            drawn = sampler.some(train, chosen.most_per_epoch)
            own = sampler.varied([*drawn, *sampler.with_names_swapped(drawn)], hidden_share=0.2)
            yield encoder, [*own, *sampler.varied(taught)]

        size = chosen.batch_size * (4 if taught else 1)
        fit_recogniser(title, net, epoch, min(epochs, settings.max_epochs), rng, rate, size)

    fit("Recogniser", [], chosen.recogniser_epochs, chosen.recogniser_rate)
    if texts and distillation.can_teach(settings.place_teacher, train):
        pool = encoder.examples(texts)
        soft_labels = distillation.read_soft_labels(cache) if cache else None
        if soft_labels is None:
            soft_labels = _taught(as_recogniser(net), encoder, train, pool, settings, chosen, sampler)
            if cache:
                distillation.write_soft_labels(cache, soft_labels)
        taught = distillation.with_soft_labels(pool, soft_labels)
        fit("Recogniser with the teacher's labels", taught, chosen.taught_epochs, chosen.taught_rate)
    return Recogniser(weights_of(net), start.config)


def _taught(
    student: Recogniser,
    encoder: Encoder,
    train: Sequence[Example],
    pool: Sequence[Example],
    settings: ModelSettings,
    chosen: Hyperparameters,
    sampler: Sampler,
) -> distillation.SoftLabels:
    from dlocrl_models.tagger.teacher import Teacher  # Importing transformers takes seconds.

    teacher, count = (
        Teacher.pretrained(settings.place_teacher, encoder, network_of(student)),
        distillation.epoch_size(train),
    )
    epochs = min(chosen.teacher_epochs, settings.max_epochs)
    teacher.fit(lambda: sampler.varied(sampler.balanced(train, count), hidden_share=0.1), epochs, sampler.rng)
    inputs = encoder.inputs(pool)
    screened = labelled_by(student.likely_spans(inputs, distillation.SPAN_FLOOR / 4), pool, inputs.tokens)
    doubtful = distillation.most_doubtful(screened, chosen.most_taught, sampler.rng)
    return teacher.soft_labels(doubtful, student, distillation.Mix(*chosen.mix))


def _begin(settings: ModelSettings) -> np.random.Generator:
    use_device(settings.device)
    torch.manual_seed(settings.seed)
    return np.random.default_rng(settings.seed)
