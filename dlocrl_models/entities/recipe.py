"""How the tagger is trained: on the labels alone, or on a teacher's too."""

import copy
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import torch

from dlocrl_models.arrays import Array
from dlocrl_models.entities.crf import ManyTagCRF
from dlocrl_models.entities.hyperparameters import Hyperparameters
from dlocrl_models.entities.knowledge import KnowledgeBase
from dlocrl_models.entities.lexicon import Lexicon
from dlocrl_models.entities.name_swaps import NameSwaps, labelled_names, listed_names
from dlocrl_models.networks import weights_of, with_weights
from dlocrl_models.settings import ModelSettings
from dlocrl_models.tagger.examples import Example, Label
from dlocrl_models.tagger.model import RecogniserNet
from dlocrl_models.tagger.recogniser import Recogniser, RecogniserConfig
from dlocrl_models.tagger.sampling import Sampler
from dlocrl_models.tagger.trainer import fit_recogniser, new_network
from dlocrl_models.text.names import name_key


class Recipe:
    """`names` is the knowledge base whose names are swapped into sentences. The tagger need not read it."""

    def __init__(
        self, lexicon: Lexicon, names: KnowledgeBase, settings: ModelSettings, chosen: Hyperparameters
    ) -> None:
        self._lexicon, self._names, self._settings, self._chosen = lexicon, names, settings, chosen
        self._sampler = Sampler(np.random.default_rng(settings.seed), chosen.lower_case_share)

    def recogniser(self, train: Sequence[Example], taught: Sequence[Example]) -> Recogniser:
        torch.manual_seed(self._settings.seed)
        if taught:
            net = self.from_teacher("Entity tagger with the teacher's labels", taught)
            net = self.fine_tuned("Entity tagger, fine-tuning", net, train, taught)
        else:
            net = self.from_labels("Entity tagger", train)
        return Recogniser(weights_of(net), RecogniserConfig(net.shape, self._chosen.threshold))

    def from_labels(self, title: str, train: Sequence[Example]) -> RecogniserNet:
        net, swaps, chosen = self._new_network(self._chosen.dropout), self._swaps(train), self._chosen
        self._fit(title, net, lambda: [*train, *swaps(train)], chosen.labelled_epochs, chosen.learning_rate)
        return net

    def from_teacher(self, title: str, taught: Sequence[Example]) -> RecogniserNet:
        net, swaps = self._new_network(self._chosen.taught_dropout), self._swaps(taught)
        # Transitions are scored on the likeliest path and emissions on the soft labels. If both were learnt,
        # the loss would have no minimum, and a long run would drift until it broke down.
        net.crf.requires_grad_(False)

        def epoch() -> list[Example]:
            drawn = self._sampler.some(taught, int(self._chosen.swapped_share * len(taught)))
            return [*taught, *swaps(drawn)]

        self._fit(title, net, epoch, self._chosen.taught_epochs, self._chosen.learning_rate)
        return net

    def fine_tuned(
        self, title: str, net: RecogniserNet, train: Sequence[Example], taught: Sequence[Example]
    ) -> RecogniserNet:
        """A copy, trained further on the labels, with enough of the teacher's not to forget those."""
        swaps, count = self._swaps([*train, *taught]), self._chosen.closing_taught_per_label * len(train)

        def epoch() -> list[Example]:
            return [*train, *swaps(train), *self._sampler.some(taught, count)]

        self._fit(
            title, net := copy.deepcopy(net), epoch, self._chosen.closing_epochs, self._chosen.closing_rate
        )
        return net

    def _new_network(self, dropout: float) -> RecogniserNet:
        net = new_network(
            self._lexicon,
            word_size=self._chosen.word_size,
            hidden_size=self._chosen.hidden_size,
            pre_label_size=self._chosen.pre_label_size,
            match_size=self._chosen.match_size,
        )
        net.crf = with_weights(ManyTagCRF(net.crf.num_tags, batch_first=True), weights_of(net.crf))
        net.dropout.p = dropout
        return net

    def _swaps(self, examples: Sequence[Example]) -> NameSwaps:
        labelled, rng = labelled_names(examples, len(self._lexicon.kinds)), self._sampler.rng
        return NameSwaps(
            labelled, listed_names(self._names, labelled, rng), self._chosen.listed_name_share, rng
        )

    def _fit(
        self, title: str, net: RecogniserNet, epoch: Callable[[], Sequence[Example]], epochs: int, rate: float
    ) -> None:
        sampler, epochs = self._sampler, min(epochs, self._settings.max_epochs)
        size = int(np.clip(len(epoch()) // 100, 16, 128))
        fit_recogniser(
            title,
            net,
            lambda: [(self._lexicon, sampler.varied(epoch()))],
            epochs,
            sampler.rng,
            rate,
            size,
            in_bfloat16=True,
        )


def without_leaks(taught: Sequence[Example], train: Sequence[Example], fold: Array) -> list[Example]:
    """The teacher has seen every fold, so its label for a name in just one fold would leak that fold."""

    def key(example: Example, label: Label) -> str:
        return name_key(example.text[label.start : label.end])

    folds_of = defaultdict(set)
    for example, number in zip(train, fold.tolist(), strict=True):
        for label in example.labels:
            folds_of[key(example, label)].add(number)
    return [e for e in taught if all(len(folds_of.get(key(e, label), ())) != 1 for label in e.labels)]
