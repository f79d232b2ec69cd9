"""Training the linker, and tuning its decisions on mentions that it did not train on."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor

from dlocrl_models.arrays import Array, offsets_of, values_of
from dlocrl_models.networks import batches_by_length, best_device, fit
from dlocrl_models.places.gazetteer.tables import Gazetteer
from dlocrl_models.places.linker.candidates import MOST_CANDIDATES
from dlocrl_models.places.linker.decision import Decision, Scored
from dlocrl_models.places.linker.examples import LinkExamples
from dlocrl_models.places.linker.linker import Linker
from dlocrl_models.places.linker.model import LinkerNet, make_batch

BETAS = (0.0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8)


class Judged(NamedTuple):
    """A network's scores, and the truth."""

    scored: Scored
    is_right: Array
    is_linkable: Array

    @classmethod
    def of(cls, linker: Linker, examples: LinkExamples, gazetteer: Gazetteer) -> "Judged":
        scored = Scored.of(
            examples.text, examples.candidates, linker.probabilities(examples.pairs), gazetteer
        )
        return cls(scored, examples.is_right, examples.is_linkable)

    def outcomes(self, decision: Decision) -> tuple[Array, Array, Array]:
        """For mentions with candidates: the evidence, the probability, and whether the choice is right."""
        choices, held = decision.choose(self.scored), self.scored.poi[:, 0] >= 0
        is_right = self.is_right[np.arange(len(held)), choices.place]
        return choices.evidence[held], choices.probability[held], is_right[held]

    def f1(self, decision: Decision) -> float:
        _, probability, is_right = self.outcomes(decision)
        is_linked = probability >= decision.threshold
        return float(200 * (is_linked & is_right).sum() / max(is_linked.sum() + self.is_linkable.sum(), 1))


def tune_decision(sets: Sequence[Judged]) -> Decision:
    """The weight of Geo-PL, with its calibration, that gives the best mean F1."""
    decisions = []
    for beta in BETAS:
        decision = Decision(beta)
        evidence, _, is_right = map(np.concatenate, zip(*(s.outcomes(decision) for s in sets), strict=True))
        decisions.append(replace(decision, calibration=decision.calibration.fitted(evidence, is_right)))
    return max(decisions, key=lambda d: sum(s.f1(d) * len(s.is_right) for s in sets))


def _answer_logits(logits: Tensor, mention: Array, place: Array, mention_count: int) -> Tensor:
    """(mentions, candidates + 1). The last answer is to abstain, which candidates must beat."""
    table = logits.new_full((mention_count, MOST_CANDIDATES + 1), -torch.inf)
    table[:, -1] = 0
    table[mention, place] = logits
    return table


def fit_linker(
    net: LinkerNet,
    draw_epoch: Callable[[], Iterable[LinkExamples]],
    epochs: int,
    rng: np.random.Generator,
    rate: float,
    batch_size: int,
) -> None:
    device = best_device()
    net.to(device)

    def loss(examples: LinkExamples, offsets: Array, mentions: Array) -> Tensor:
        pairs, rows, is_right = examples.pairs, values_of(offsets, mentions), examples.is_right[mentions]
        within = np.repeat(np.arange(len(mentions)), offsets[mentions + 1] - offsets[mentions])
        logits = _answer_logits(
            net(make_batch(pairs, rows, device)), within, pairs.place[rows], len(mentions)
        )
        # Duplicates of the real place are all right answers, so it is their total that should be high.
        answers = torch.from_numpy(np.column_stack([is_right, ~is_right.any(axis=1)])).to(device)
        right = logits.masked_fill(~answers, -torch.inf)
        return (logits.logsumexp(dim=1) - right.logsumexp(dim=1)).sum() / batch_size

    def epoch_losses() -> list[Callable[[], Tensor]]:
        losses: list[Callable[[], Tensor]] = []
        for examples in draw_epoch():
            bounds = examples.pairs.bounds
            counts = np.bincount(examples.pairs.mention, minlength=len(bounds))
            batches = batches_by_length((bounds[:, 3] - bounds[:, 0]) * (counts > 0), batch_size, rng)
            losses += [partial(loss, examples, offsets_of(counts), mentions) for mentions in batches]
        return [losses[i] for i in rng.permutation(len(losses))]

    optimiser = torch.optim.AdamW(net.parameters(), rate, weight_decay=0.05, fused=True)
    fit("Linker", net, optimiser, epoch_losses, epochs)
