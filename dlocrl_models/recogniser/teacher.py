"""A transformer, fine-tuned on the labels, that labels more tweets for the small recogniser to learn from."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from dlocrl_models.arrays import Array, owners, padded, values_of
from dlocrl_models.networks import batches_by_length, best_device, fit, mixed_precision, progress
from dlocrl_models.recogniser.examples import Encoder, Example
from dlocrl_models.recogniser.features import Inputs
from dlocrl_models.recogniser.model import PreLabel, RecogniserNet, make_batch
from dlocrl_models.recogniser.spans import ROLES, Chain, Spans, constraints, likely_spans
from dlocrl_models.recogniser.trainer import as_recogniser
from dlocrl_models.settings import NO_TEACHER, SourceError
from dlocrl_models.text.tokens import LINK

# On a CPU, the top layers are dropped and the bottom ones frozen, which nearly halves the time.
KEPT_SHARE, FROZEN_SHARE = 0.75, 0.25
MOST_PIECES = 160
PIECES_PER_TOKEN = 6
BATCH_SIZE = 16
TEACHER_SHARE = 0.6
# Shown every match, it would trust them, and miss the names that no list holds.
UNHINTED_SHARE = 0.25


class TeacherNet(nn.Module):
    def __init__(self, name: str, student: RecogniserNet, is_trimmed: bool) -> None:
        super().__init__()
        self.body = transformers.AutoModel.from_pretrained(name)
        layers = next(module for module in self.body.modules() if isinstance(module, nn.ModuleList))
        frozen = int(len(layers) * FROZEN_SHARE) * is_trimmed
        if is_trimmed:
            del layers[max(round(len(layers) * KEPT_SHARE), 1) :]
        self.body.requires_grad_(False)
        layers[frozen:].requires_grad_(True)
        size, shape = self.body.config.hidden_size, student.shape
        # The student has already learnt what an alias match is worth.
        self.pre_label: PreLabel = copy.deepcopy(student.pre_label)
        pre_label_size = len(ROLES) * shape.pre_label_size
        self.hint = nn.Linear(pre_label_size, size, bias=False)
        nn.init.normal_(self.hint.weight, std=0.01)
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(size + pre_label_size, student.crf.num_tags))
        self._hints = torch.zeros(0)
        layers[frozen].register_forward_pre_hook(self._add_hints)

    def _add_hints(self, _: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return (arguments[0] + self._hints, *arguments[1:])

    def forward(self, pieces: Tensor, token_of_piece: Tensor, pre_labels: Tensor) -> Tensor:
        """`token_of_piece` is -1 for padding and -2 for special pieces. A token is the mean of its pieces."""
        steps = torch.arange(pre_labels.shape[1], device=pieces.device)
        belongs = (token_of_piece[:, :, None] == steps).float()  # (texts, pieces, steps)
        self._hints = belongs @ self.hint(pre_labels)
        states = self.body(input_ids=pieces, attention_mask=token_of_piece != -1).last_hidden_state
        tokens = (belongs / belongs.sum(dim=1, keepdim=True).clamp(min=1)).transpose(1, 2) @ states
        logits: Tensor = self.head(torch.cat([tokens, pre_labels], dim=2))
        # Of the tokens past the end of a long text, it has no opinion.
        return logits.float() * belongs.amax(dim=1)[:, :, None]


class Teacher:
    def __init__(self, name: str, encoder: Encoder, student: RecogniserNet) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._encoder, self._student, self._device = encoder, as_recogniser(student), best_device()
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            self.net = TeacherNet(name, student, is_trimmed=self._device.type == "cpu").to(self._device)
        except (OSError, ValueError) as error:
            advice = f'Name a hub model or a folder, or "{NO_TEACHER}" to train without one.'
            raise SourceError(f"The teacher {name!r} could not be loaded: {error}\n{advice}") from error

    def fit(self, draw_epoch: Callable[[], Sequence[Example]], epochs: int, rng: np.random.Generator) -> None:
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
            inputs = self._encoder.inputs(examples)
            pieces, (_, shares) = (
                self._pieces(examples, inputs),
                self._encoder.targets(examples, inputs.tokens),
            )
            return [
                partial(loss, inputs, pieces, shares, t) for t in _batches(inputs, pieces, BATCH_SIZE, rng)
            ]

        trained = [(name, p) for name, p in self.net.named_parameters() if p.requires_grad]
        groups = [
            {"params": [p for name, p in trained if name.startswith("body.") == is_body], "lr": rate}
            for is_body, rate in ((True, 8e-5), (False, 1.5e-3))
        ]
        fit("Teacher", self.net, torch.optim.AdamW(groups, fused=True), epoch_losses, epochs)

    def likely_spans(self, examples: Sequence[Example], inputs: Inputs, floor: float) -> Spans:
        """With the student's opinion mixed in: they err differently, and together beat either."""
        student, rest = self._student, 1 - TEACHER_SHARE
        emissions = TEACHER_SHARE * self.emissions(examples, inputs) + rest * student.emissions(inputs)
        limits = constraints(len(self._encoder.kinds))
        chain = Chain(*(rest * learnt + limit for learnt, limit in zip(student.chain, limits, strict=True)))
        return likely_spans(emissions, inputs.tokens.offsets, chain, floor)

    @torch.inference_mode()
    def emissions(self, examples: Sequence[Example], inputs: Inputs) -> Array:
        """(tokens, tags) log-probabilities."""
        offsets, pieces = inputs.tokens.offsets, self._pieces(examples, inputs)
        emissions = np.zeros((offsets[-1], len(self._student.chain.start)), np.float32)
        size = 48 if self._device.type == "cpu" else 512
        for texts in progress(_batches(inputs, pieces, size), "Teacher labels tweets"):
            emissions[values_of(offsets, texts)] = (
                self._logits(inputs, pieces, texts).log_softmax(1).cpu().numpy()
            )
        return emissions

    def _pieces(self, examples: Sequence[Example], inputs: Inputs) -> list[Array]:
        """For each text, (2, pieces): the transformer's own ids, and the token that each belongs to."""
        tokens = inputs.tokens
        is_link = (tokens.words.shape[tokens.word] == LINK).tolist()
        places = zip(
            owners(tokens.offsets).tolist(), tokens.start.tolist(), tokens.end.tolist(), is_link, strict=True
        )
        written = [" http" if link else _spaced(examples[row].text, a, b) for row, a, b, link in places]
        distinct = list(set(written))
        ids = dict(
            zip(distinct, self._tokenizer(distinct, add_special_tokens=False)["input_ids"], strict=True)
        )
        opening, closing = self._tokenizer("")["input_ids"]
        texts = []
        for first, stop in zip(tokens.offsets.tolist(), tokens.offsets[1:].tolist(), strict=False):
            pairs = [
                (i, at) for at, word in enumerate(written[first:stop]) for i in ids[word][:PIECES_PER_TOKEN]
            ]
            texts.append(np.array([(opening, -2), *pairs[:MOST_PIECES], (closing, -2)]).T)
        return texts

    def _logits(self, inputs: Inputs, pieces: Sequence[Array], texts: Array) -> Tensor:
        """(tokens of these texts, tags)"""
        ids = np.full(
            (len(texts), max(pieces[text].shape[1] for text in texts)), self._tokenizer.pad_token_id
        )
        token_of_piece = np.full(ids.shape, -1)
        for row, text in enumerate(texts):
            ids[row, : pieces[text].shape[1]], token_of_piece[row, : pieces[text].shape[1]] = pieces[text]
        batch = make_batch(inputs, texts, self._device)
        pre_labels = self.net.pre_label(batch)
        if self.net.training:
            pre_labels = pre_labels * (torch.rand(len(texts), 1, 1) >= UNHINTED_SHARE).to(self._device)
        with mixed_precision(self._device):
            logits: Tensor = self.net(
                *(torch.from_numpy(a).to(self._device) for a in (ids, token_of_piece)), pre_labels
            )
        return logits[batch.mask]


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
