"""Fitting the recogniser's network to examples."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from dlocrl_models.arrays import Array, padded
from dlocrl_models.networks import batches_by_length, best_device, fit, mixed_precision, weights_of
from dlocrl_models.tagger.examples import Encoder, Example, label_ranges
from dlocrl_models.tagger.features import Inputs
from dlocrl_models.tagger.model import RecogniserNet, make_batch
from dlocrl_models.tagger.recogniser import Recogniser, RecogniserConfig, RecogniserShape
from dlocrl_models.tagger.spans import Spans

_GATE_WEIGHT = 0.2


def new_network(encoder: Encoder, **layer_sizes: int) -> RecogniserNet:
    inputs = encoder.inputs([])
    sizes = (2 * encoder.vectors.size, inputs.word_features.shape[1], inputs.match_features.shape[1])
    return RecogniserNet(RecogniserShape(encoder.kinds, *sizes, **layer_sizes))


def as_recogniser(net: RecogniserNet) -> Recogniser:
    return Recogniser(weights_of(net), RecogniserConfig(net.shape))


def with_gate(recogniser: Recogniser, samples: Iterable[Inputs], lost_share: float) -> Recogniser:
    """With the highest threshold at which the gate loses at most this share of the names in any sample."""
    ungated = Recogniser(recogniser.weights, replace(recogniser.config, gate_threshold=0))
    scores = [ungated.gate(inputs)[ungated.find(inputs).text] for inputs in samples]
    threshold = min(
        (np.quantile(part, lost_share, method="lower") for part in scores if len(part)), default=0
    )
    return Recogniser(recogniser.weights, replace(recogniser.config, gate_threshold=float(threshold)))


def are_labelled(spans: Spans, examples: Sequence[Example], inputs: Inputs) -> Array:
    _, first, stop = label_ranges(examples, inputs.tokens)
    spread = len(inputs.tokens.word) + 1
    return np.isin(spans.first * spread + spans.stop, first * spread + stop)


def span_f1(spans: Spans, examples: Sequence[Example], inputs: Inputs) -> float:
    labelled = sum(len(example.labels) for example in examples)
    return float(200 * are_labelled(spans, examples, inputs).sum() / max(len(spans.first) + labelled, 1))


def fit_recogniser(
    title: str,
    net: RecogniserNet,
    draw_epoch: Callable[[], Iterable[tuple[Encoder, Sequence[Example]]]],
    epochs: int,
    rng: np.random.Generator,
    rate: float = 6e-3,
    batch_size: int = 64,
    in_bfloat16: bool = False,
) -> None:
    """An epoch is one or more sets of examples, each with the encoder that reads it.

    `in_bfloat16` nearly halves a wide network's time, on a CPU that has that type.
    """
    device = best_device()
    precision = mixed_precision(device) if in_bfloat16 and device.type == "cpu" else nullcontext()
    net.to(device)

    def loss(inputs: Inputs, tags: Array, shares: Array, texts: Array) -> Tensor:
        batch, offsets = make_batch(inputs, texts, device), inputs.tokens.offsets
        token, mask = padded(offsets[texts], offsets[texts + 1] - offsets[texts])
        path = torch.from_numpy(tags[token] * mask).to(device)
        with precision:
            emissions, gate = net(batch)
        emissions, wanted = emissions.float(), torch.from_numpy(shares[token]).to(device)
        # The CRF scores one path. This term swaps that path's emissions for their mean under the soft labels.
        doubt = torch.eye(net.crf.num_tags, device=device)[path] - wanted
        total: Tensor = (doubt * emissions)[batch.mask].sum() - net.crf(emissions, path, batch.mask)
        if gate is not None:
            is_in_name = 1 - wanted[batch.mask][:, 0]
            total += _GATE_WEIGHT * binary_cross_entropy_with_logits(
                gate[batch.mask], is_in_name, reduction="sum"
            )
        return total / batch_size

    def epoch_losses() -> list[Callable[[], Tensor]]:
        losses: list[Callable[[], Tensor]] = []
        for encoder, examples in draw_epoch():
            inputs = encoder.inputs(examples)
            tags, shares = encoder.targets(examples, inputs.tokens)
            batches = batches_by_length(np.diff(inputs.tokens.offsets), batch_size, rng)
            losses += [partial(loss, inputs, tags, shares, texts) for texts in batches]
        return [losses[i] for i in rng.permutation(len(losses))]

    layers = [p for name, p in net.named_parameters() if not name.startswith("crf.")]
    # Decay would wear away the scores that forbid impossible tag sequences.
    groups: list[dict[str, Any]] = [
        {"params": layers},
        {"params": list(net.crf.parameters()), "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, rate, weight_decay=0.03, fused=True)
    fit(title, net, optimiser, epoch_losses, epochs)
