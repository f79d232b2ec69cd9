"""A transformer, fine-tuned on the labels, that labels more tweets for the small recogniser to learn from."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from dlocrl_models.arrays import Array, owners, padded, values_of
from dlocrl_models.hub import model_folder
from dlocrl_models.networks import (
    batches_by_length,
    best_device,
    fit,
    mixed_precision,
    progress,
    weights_of,
    with_weights,
)
from dlocrl_models.settings import NO_TEACHER, SourceError
from dlocrl_models.storage import load_network, save_network
from dlocrl_models.tagger.distillation import SPAN_FLOOR, Mix, SoftLabels, by_text_hash
from dlocrl_models.tagger.examples import Encoder, Example, labelled_by
from dlocrl_models.tagger.features import Inputs
from dlocrl_models.tagger.model import RecogniserNet, make_batch
from dlocrl_models.tagger.recogniser import Recogniser, RecogniserShape
from dlocrl_models.tagger.spans import tag_count
from dlocrl_models.tagger.transformer import TeacherNet
from dlocrl_models.text.tokens import LINK

log = logging.getLogger(__name__)

MOST_PIECES = 160
PIECES_PER_TOKEN = 6
# Shown every match, it would trust them, and miss the names that no list holds.
UNHINTED_SHARE = 0.25
# Any kind of name may follow it. With no word before them, even well-known names go unrecognised.
_NEUTRAL_CONTEXT = " about"

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class Teacher:
    def __init__(self, net: TeacherNet, tokenizer: Any, encoder: Encoder) -> None:
        self._device, self._tokenizer, self.encoder = best_device(), tokenizer, encoder
        self.net, self._tokenising = net.to(self._device).eval(), Lock()

    @classmethod
    def pretrained(cls, name: str, encoder: Encoder, student: RecogniserNet) -> "Teacher":
        try:
            folder = model_folder(name)
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            # On CUDA, kernels would be fetched from the hub. Weights stored in float16 cannot be trained.
            body = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32, use_kernels=False)
            net = TeacherNet(body, student.shape)
        except (OSError, ValueError) as error:
            advice = f'Name a hub model or a folder, or "{NO_TEACHER}" to train without one.'
            raise SourceError(f"The teacher {name!r} could not be loaded: {error}\n{advice}") from error
        # The student has already learnt what a match is worth.
        net.pre_label.load_state_dict(student.pre_label.state_dict())
        net.train_only_layers(are_lower_frozen=best_device().type == "cpu")
        return cls(net, tokenizer, encoder)

    def save(self, folder: Path) -> None:
        save_network(folder, "teacher", weights_of(self.net), self.net.shape)
        self.net.body.config.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)

    @classmethod
    def load(cls, folder: Path, encoder: Encoder) -> "Teacher":
        weights, shape = load_network(folder, "teacher", RecogniserShape)
        body = transformers.AutoModel.from_config(transformers.AutoConfig.from_pretrained(folder))
        net = with_weights(TeacherNet(body, shape), weights)
        return cls(net, transformers.AutoTokenizer.from_pretrained(folder), encoder)

    def fit(
        self,
        draw_epoch: Callable[[], Sequence[Example]],
        epochs: int,
        rng: np.random.Generator,
        batch_size: int = 16,
    ) -> None:
        def loss(inputs: Inputs, pieces: Sequence[Array], shares: Array, texts: Array) -> Tensor:
            offsets = inputs.tokens.offsets
            token, mask = padded(offsets[texts], offsets[texts + 1] - offsets[texts])
            wanted = torch.from_numpy(shares[token[mask]]).to(self._device)
            return (
                nn.functional.cross_entropy(self._logits(inputs, pieces, texts), wanted, reduction="sum")
                / 100
            )

        def epoch_losses() -> list[Callable[[], Tensor]]:
            examples = draw_epoch()
            inputs = self.encoder.inputs(examples)
            pieces, (_, shares) = (
                self._pieces(examples, inputs),
                self.encoder.targets(examples, inputs.tokens),
            )
            return [
                partial(loss, inputs, pieces, shares, t) for t in _batches(inputs, pieces, batch_size, rng)
            ]

        trained = [(name, p) for name, p in self.net.named_parameters() if p.requires_grad]
        groups = [
            {"params": [p for name, p in trained if name.startswith("body.") == is_body], "lr": rate}
            for is_body, rate in ((True, 8e-5), (False, 1.5e-3))
        ]
        fit("Teacher", self.net, torch.optim.AdamW(groups, fused=True), epoch_losses, epochs)

    def soft_labels(self, examples: Sequence[Example], student: Recogniser, mix: Mix) -> SoftLabels:
        log.info("The teacher labels %s texts", f"{len(examples):,}")
        inputs = self.encoder.inputs(examples)
        spans = mix.spans(self.emissions(examples, inputs), student, inputs, SPAN_FLOOR)
        return by_text_hash(labelled_by(spans, examples, inputs.tokens))

    @torch.inference_mode()
    def emissions(self, examples: Sequence[Example], inputs: Inputs) -> Array:
        """(tokens, tags) log-probabilities."""
        offsets, pieces = inputs.tokens.offsets, self._pieces(examples, inputs)
        emissions = np.zeros((offsets[-1], tag_count(len(self.encoder.kinds))), np.float32)
        size = 48 if self._device.type == "cpu" else 512
        for texts in progress(_batches(inputs, pieces, size), "Teacher labels tweets"):
            emissions[values_of(offsets, texts)] = (
                self._logits(inputs, pieces, texts).log_softmax(1).cpu().numpy()
            )
        return emissions

    @torch.inference_mode()
    def read_phrases(self, phrases: Sequence[str]) -> tuple[Array, Array]:
        """Each phrase's probability of every tag, and its state, when it is read as one token on its own."""
        with self._tokenising:
            *opening, closing = self._tokenizer(_NEUTRAL_CONTEXT)["input_ids"]
            bare = self._tokenizer([f" {phrase}" for phrase in phrases], add_special_tokens=False)
        pieces = [
            np.array([[*opening, *ids, closing], [-2] * len(opening) + [0] * len(ids) + [-2]])
            for ids in (ids[: 2 * PIECES_PER_TOKEN] for ids in bare["input_ids"])
        ]
        tags = np.zeros((len(phrases), tag_count(len(self.encoder.kinds))), np.float32)
        states = np.zeros((len(phrases), self.net.body.config.hidden_size), np.float16)
        batches = batches_by_length(np.array([text.shape[1] for text in pieces]), 256)
        for rows in progress(batches, "Teacher reads names"):
            no_pre_labels = torch.zeros(len(rows), 1, self.net.hint.in_features, device=self._device)
            logits, state = self._run([pieces[row] for row in rows], no_pre_labels)
            tags[rows], states[rows] = logits[:, 0].softmax(1).cpu().numpy(), state[:, 0].cpu().numpy()
        return tags, states

    def _pieces(self, examples: Sequence[Example], inputs: Inputs) -> list[Array]:
        """For each text, (2, pieces): the transformer's own ids, and the token that each belongs to."""
        tokens = inputs.tokens
        is_link = (tokens.words.shape[tokens.word] == LINK).tolist()
        places = zip(
            owners(tokens.offsets).tolist(), tokens.start.tolist(), tokens.end.tolist(), is_link, strict=True
        )
        written = [" http" if link else _spaced(examples[row].text, a, b) for row, a, b, link in places]
        distinct = list(set(written))
        with self._tokenising:
            bare = self._tokenizer(["", *distinct], add_special_tokens=False)["input_ids"][1:]
            opening, closing = self._tokenizer("")["input_ids"]
        ids = dict(zip(distinct, bare, strict=True))
        # Two positions go to the special pieces, and RoBERTa's family keeps two more for padding.
        most = min(MOST_PIECES, self.net.body.config.max_position_embeddings - 4)
        texts = []
        for first, stop in zip(tokens.offsets.tolist(), tokens.offsets[1:].tolist(), strict=False):
            pairs = [
                (i, at) for at, word in enumerate(written[first:stop]) for i in ids[word][:PIECES_PER_TOKEN]
            ]
            texts.append(np.array([(opening, -2), *pairs[:most], (closing, -2)]).T)
        return texts

    def _logits(self, inputs: Inputs, pieces: Sequence[Array], texts: Array) -> Tensor:
        """(tokens of these texts, tags)"""
        batch = make_batch(inputs, texts, self._device)
        pre_labels = self.net.pre_label(batch)
        if self.net.training:
            pre_labels = pre_labels * (torch.rand(len(texts), 1, 1) >= UNHINTED_SHARE).to(self._device)
        return self._run([pieces[text] for text in texts], pre_labels)[0][batch.mask]

    def _run(self, pieces: Sequence[Array], pre_labels: Tensor) -> tuple[Tensor, Tensor]:
        ids = np.full((len(pieces), max(text.shape[1] for text in pieces)), self._tokenizer.pad_token_id)
        token_of_piece = np.full(ids.shape, -1)
        for row, text in enumerate(pieces):
            ids[row, : text.shape[1]], token_of_piece[row, : text.shape[1]] = text
        with mixed_precision(self._device):
            outputs: tuple[Tensor, Tensor] = self.net(
                *(torch.from_numpy(a).to(self._device) for a in (ids, token_of_piece)), pre_labels
            )
        return outputs


def _spaced(text: str, start: int, end: int) -> str:
    """Byte-level vocabularies spell a word differently after a space, which CoNLL also puts before commas."""
    token = text[start:end]
    is_spaced = start == 0 or (text[start - 1].isspace() and token[0] not in ",.:;!?)" and token != "'s")
    return " " * is_spaced + token


def _batches(
    inputs: Inputs, pieces: Sequence[Array], size: int, rng: np.random.Generator | None = None
) -> list[Array]:
    has_tokens = np.diff(inputs.tokens.offsets) > 0
    return batches_by_length(np.array([text.shape[1] for text in pieces]) * has_tokens, size, rng)
