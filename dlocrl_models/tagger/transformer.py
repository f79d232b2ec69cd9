"""The teacher's network: a pretrained transformer that also sees the pre-labels."""

import threading
from typing import Any

import torch
from torch import Tensor, nn

from dlocrl_models.tagger.model import PreLabel
from dlocrl_models.tagger.recogniser import RecogniserShape
from dlocrl_models.tagger.spans import ROLES, tag_count

# The pre-labels enter above this share of the layers. On a CPU, those below are frozen to save time.
LOWER_SHARE = 1 / 3


class TeacherNet(nn.Module):
    def __init__(self, body: Any, shape: RecogniserShape) -> None:
        super().__init__()
        self.body, self.shape = body, shape
        size, pre_label_size = body.config.hidden_size, len(ROLES) * shape.pre_label_size
        self.pre_label = PreLabel(shape)
        self.hint = nn.Linear(pre_label_size, size, bias=False)
        nn.init.normal_(self.hint.weight, std=0.01)
        # A tag's score is its role's plus its kind's, so that rare kinds share what is learnt about edges.
        tag = torch.arange(tag_count(len(shape.kinds)))
        role, kind = (1 + (tag - 1) % len(ROLES)) * (tag > 0), (tag + len(ROLES) - 1) // len(ROLES)
        self.parts: Tensor
        parts = torch.cat([nn.functional.one_hot(role), nn.functional.one_hot(kind)], dim=1)
        self.register_buffer("parts", parts.T.float().contiguous())
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(size + pre_label_size, len(self.parts)))
        self._running = threading.local()
        self._upper_layers()[0].register_forward_pre_hook(self._add_hints)

    def train_only_layers(self, are_lower_frozen: bool) -> None:
        self.body.requires_grad_(False)
        (self._upper_layers() if are_lower_frozen else self._layers()).requires_grad_(True)

    def _layers(self) -> nn.ModuleList:
        return next(module for module in self.body.modules() if isinstance(module, nn.ModuleList))

    def _upper_layers(self) -> nn.ModuleList:
        return self._layers()[int(len(self._layers()) * LOWER_SHARE) :]

    def _add_hints(self, _: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return (arguments[0] + self._running.hints, *arguments[1:])

    def forward(self, pieces: Tensor, token_of_piece: Tensor, pre_labels: Tensor) -> tuple[Tensor, Tensor]:
        """Each token's logits, and its state: the mean of its pieces' in the last layer.

        `token_of_piece` is -1 for padding and -2 for pieces that are only context.
        """
        steps = torch.arange(pre_labels.shape[1], device=pieces.device)
        belongs = (token_of_piece[:, :, None] == steps).float()  # (texts, pieces, steps)
        self._running.hints = belongs @ self.hint(pre_labels)
        states = self.body(input_ids=pieces, attention_mask=token_of_piece != -1).last_hidden_state
        tokens = (belongs / belongs.sum(dim=1, keepdim=True).clamp(min=1)).transpose(1, 2) @ states
        logits: Tensor = self.head(torch.cat([tokens, pre_labels], dim=2)) @ self.parts
        # Of the tokens past the end of a long text, it has no opinion.
        return logits.float() * belongs.amax(dim=1)[:, :, None], tokens.float()
