"""MLPs that run together, as one batched matrix product per layer."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from botorch_ict.utils.random import Random
from botorch_ict.utils.rows import map_rows

_LARGE = 2**19
_ACTIVATIONS: dict[str, tuple[Callable[..., Tensor], Callable[..., Tensor]]] = {
    "relu": (functional.relu, lambda grad, z: torch.ops.aten.threshold_backward(grad, z, 0)),
    "silu": (functional.silu, torch.ops.aten.silu_backward),
}


@dataclass(frozen=True)
class Network:
    """The shape of an MLP. `E` of them have their parameters θ in the rows of one `E x P` tensor.

    Attributes:
        sizes: The widths of the input, the hidden layers and the output.
        activation: "relu" or "silu".
        skip: Each hidden layer after the first adds to its input, and does not replace it.
    """

    sizes: tuple[int, ...]
    activation: str
    skip: bool = False

    def initialize(self, members: int, random: Random) -> Tensor:
        """Draw `E x P` float32 parameters as `torch.nn.Linear` does."""
        blocks = [
            (2 * random.uniform(members, (fan_in + 1) * fan_out).float() - 1)
            / math.sqrt(max(fan_in, 1))
            for fan_in, fan_out in itertools.pairwise(self.sizes)
        ]
        return torch.cat(blocks, 1)

    def layers(self, theta: Tensor) -> list[tuple[Tensor, Tensor]]:
        """View θ as an `E x in x out` weight and an `E x 1 x out` bias for each layer."""
        shapes = [
            (rows, out) for fan_in, out in itertools.pairwise(self.sizes) for rows in (fan_in, 1)
        ]
        blocks = theta.split_with_sizes([rows * out for rows, out in shapes], 1)
        views = [
            block.view(theta.shape[0], *shape) for block, shape in zip(blocks, shapes, strict=True)
        ]
        return list(zip(views[::2], views[1::2], strict=True))

    def predict(self, theta: Tensor, U: Tensor) -> Tensor:
        """Map `n x k` inputs to `E x n x m` predictions, in bounded memory."""

        def rows(chunk: Tensor) -> Tensor:
            return Pass(self, theta, chunk).output.transpose(0, 1)

        return map_rows(rows, U, len(theta) * sum(self.sizes[1:])).transpose(0, 1)


class Pass:
    """A forward pass of every member, which can be differentiated with respect to θ.

    Backpropagation is spelled out because Eq. 8 needs what autograd hides: the gradient of point
    i's loss for a layer is the outer product of that layer's input hᵢ and its error δᵢ.

    Args:
        network: The shape of a member.
        theta: `E x P` parameters.
        U: `n x k` inputs for all members, or `E x n x k` for each.

    Attributes:
        output: `E x n x m` predictions.
    """

    def __init__(self, network: Network, theta: Tensor, U: Tensor) -> None:
        self.network, self._theta, self._layers = network, theta, network.layers(theta)
        activate, self._activation_backward = _ACTIVATIONS[network.activation]
        self._inputs = [U.expand(theta.shape[0], -1, -1)]
        self._sums: list[Tensor] = []
        for layer, (weight, bias) in enumerate(self._layers[:-1]):
            h = self._inputs[-1]
            self._sums.append(z := torch.baddbmm(bias, h, weight))
            self._inputs.append(activate(z) + h if layer and network.skip else activate(z))
        weight, bias = self._layers[-1]
        self.output = torch.baddbmm(bias, self._inputs[-1], weight)

    def errors(self, targets: Tensor) -> list[Tensor]:
        """Each layer's `E x n x out` errors δ, a point's loss ℓᵢ being its mean squared error."""
        errors = [(self.output - targets) * (2 / targets.shape[-1])]
        skipped = None
        for (weight, _), z in zip(self._layers[:0:-1], self._sums[::-1], strict=True):
            error = errors[0]
            if (live := self._live(error, weight)) is not None:
                error, weight = error[..., live], weight[..., live]
            slope = error.bmm(weight.mT)
            if self.network.skip:
                slope = skipped = slope if skipped is None else slope + skipped
            errors.insert(0, self._activation_backward(slope, z))
        return errors

    def gradient(self, errors: list[Tensor], weights: Tensor, out: Tensor | None = None) -> Tensor:
        """Σᵢ wᵢ ∇ℓᵢ(θ) as `E x P`, for weights that broadcast to `E x n`, in `out` if given."""
        out = torch.empty_like(self._theta) if out is None else out
        layers, weights = self.network.layers(out), weights[..., None]
        for h, error, (weight, bias) in zip(self._inputs, errors, layers, strict=True):
            weighted = error * weights
            bias.copy_(weighted.sum(1, keepdim=True))
            if (live := self._live(weighted, weight)) is not None:
                weight.zero_()[..., live] = h.mT.bmm(weighted[..., live]).to(weight)
            elif weight.numel() > _LARGE and h.dtype == weight.dtype:
                torch.bmm(h.mT, weighted, out=weight)  # Fresh memory would double the time.
            else:
                weight.copy_(h.mT.bmm(weighted))
        return out

    def alignment(self, errors: list[Tensor], other: Self, its_errors: list[Tensor]) -> Tensor:
        """⟨∇ℓᵢ, ∇ℓⱼ⟩ as `E x n x n′`, between these points and those of another pass.

        That is the sum over layers of (hᵢ · hⱼ + 1)(δᵢ · δⱼ), so no gradient is formed.
        """
        layers = zip(self._inputs, errors, other._inputs, its_errors, strict=True)
        terms = [(h.bmm(g.mT) + 1) * delta.bmm(its.mT) for h, delta, g, its in layers]
        return torch.stack(terms).sum(0, dtype=self._theta.dtype)

    def _live(self, error: Tensor, weight: Tensor) -> Tensor | None:
        """The units of a large layer that have any error, if they are few enough to pick out.

        The paper's learning rate silences nine ReLUs in ten. On a GPU, finding them would mean
        waiting for the device.
        """
        if self.network.activation != "relu" or weight.numel() <= _LARGE or not error.is_cpu:
            return None
        live = error.abs().sum((0, 1)).nonzero().flatten()
        return live if 2 * len(live) < error.shape[-1] else None
