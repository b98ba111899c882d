"""MLPs that run together, as one batched matrix product per layer."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from botorch_ict.utils.random import Random
from botorch_ict.utils.rows import map_rows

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
    """

    sizes: tuple[int, ...]
    activation: str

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
        shapes = [(fan_in + 1, fan_out) for fan_in, fan_out in itertools.pairwise(self.sizes)]
        blocks = theta.split([rows * columns for rows, columns in shapes], 1)
        matrices = [block.unflatten(1, shape) for block, shape in zip(blocks, shapes, strict=True)]
        return [(matrix[:, :-1], matrix[:, -1:]) for matrix in matrices]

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
        self._network, self._layers = network, network.layers(theta)
        activate, self._activation_backward = _ACTIVATIONS[network.activation]
        self._inputs = [U.expand(len(theta), -1, -1)]
        self._sums: list[Tensor] = []
        for weight, bias in self._layers[:-1]:
            self._sums.append(torch.baddbmm(bias, self._inputs[-1], weight))
            self._inputs.append(activate(self._sums[-1]))
        weight, bias = self._layers[-1]
        self.output = torch.baddbmm(bias, self._inputs[-1], weight)

    def errors(self, targets: Tensor) -> list[Tensor]:
        """Each layer's `E x n x out` errors δ, a point's loss ℓᵢ being its mean squared error."""
        errors = [(self.output - targets) * (2 / targets.shape[-1])]
        for (weight, _), z in zip(self._layers[:0:-1], self._sums[::-1], strict=True):
            errors.insert(0, self._activation_backward(errors[0] @ weight.mT, z))
        return errors

    def gradient(self, errors: list[Tensor], weights: Tensor) -> Tensor:
        """Σᵢ wᵢ ∇ℓᵢ(θ) as `E x P`, for weights that broadcast to `E x n`."""
        blocks = []
        for h, error in zip(self._inputs, errors, strict=True):
            weighted = error * weights[..., None]
            blocks += [(h.mT @ weighted).flatten(1), weighted.sum(1)]
        return torch.cat(blocks, 1)

    def alignment(self, errors: list[Tensor], direction: Tensor) -> Tensor:
        """⟨v, ∇ℓᵢ(θ)⟩ as `E x n`, for an `E x P` direction v."""
        layers = zip(self._inputs, errors, self._network.layers(direction), strict=True)
        terms = [(torch.baddbmm(b, h, w) * error).sum(-1) for h, error, (w, b) in layers]
        return torch.stack(terms).sum(0)
