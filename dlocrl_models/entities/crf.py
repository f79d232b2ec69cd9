"""A CRF that trains faster with many tags."""

from torch import Tensor, where
from torchcrf import CRF

_LEAST_LOG_POTENTIAL = -30.0


class ManyTagCRF(CRF):  # type: ignore[misc]
    """Each step of the forward algorithm is a matrix product, not a log-sum-exp over all pairs of tags."""

    def _compute_normalizer(self, emissions: Tensor, mask: Tensor) -> Tensor:
        # Not detached: the clamp would then reward raising all of a token's emissions together.
        highest = emissions.amax(dim=2)  # (steps, texts)
        potentials = (emissions - highest[:, :, None]).clamp(min=_LEAST_LOG_POTENTIAL).exp().unbind()
        steps = self.transitions.exp()
        ahead, total = self.start_transitions.exp() * potentials[0], (highest * mask).sum(dim=0)
        for potential, is_token in zip(potentials[1:], mask[1:], strict=True):
            scale = ahead.detach().sum(dim=1, keepdim=True)
            ahead, total = ahead / scale, total + scale[:, 0].log()
            ahead = where(is_token[:, None], ahead @ steps * potential, ahead)
        normaliser: Tensor = total + (ahead @ self.end_transitions.exp()).log()
        return normaliser
