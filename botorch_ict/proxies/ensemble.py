"""The trained proxies, as a function of designs."""

from dataclasses import replace
from typing import Any, Self

import torch
from torch import Tensor

from botorch_ict.proxies.config import ICTConfig
from botorch_ict.proxies.features import Features
from botorch_ict.proxies.network import Network
from botorch_ict.proxies.warp import Warp
from botorch_ict.utils.rows import map_rows
from botorch_ict.utils.state import FittedState


class Ensemble(FittedState):
    """`E` proxies, between the features that they see and the warp of what they predict.

    Attributes:
        network: The shape of a proxy.
        theta: `E x P` float32 parameters.
    """

    theta: Tensor
    sizes: Tensor
    skip: Tensor

    def __init__(self, config: ICTConfig) -> None:
        super().__init__("theta", "sizes", "skip")
        self.features, self.warp = Features(config.plain), Warp()
        self.network = Network((), config.activation)

    def set_weights(self, network: Network, theta: Tensor) -> None:
        """Take on the given proxies."""
        self.network, self.theta = network, theta
        self.sizes = torch.tensor(network.sizes, device=theta.device)
        self.skip = torch.tensor(network.skip, device=theta.device)

    def forward(self, X: Tensor) -> Tensor:
        """Map `n x d` designs to `E x n x m` standardized predictions, in their precision."""
        theta = self.theta.to(X.dtype)

        def predict(chunk: Tensor) -> Tensor:
            return self.network.predict(theta, self.features(chunk, X.dtype)).transpose(0, 1)

        return self.warp.inverse(map_rows(predict, X, self.network.sizes[0]).transpose(0, 1))

    def subset(self, outputs: list[int]) -> Self:
        """The same proxies with only the given outputs."""
        *hidden, fan_in, m = self.network.sizes
        body, head = self.theta.tensor_split([self.theta.shape[1] - (fan_in + 1) * m], 1)
        head = head.unflatten(1, (fan_in + 1, m))[..., outputs].flatten(1)
        other = self.shallow_copy()
        network = replace(self.network, sizes=(*hidden, fan_in, len(outputs)))
        other.set_weights(network, torch.cat([body, head], 1))
        other.warp = self.warp.subset(outputs)
        return other

    def _load_from_state_dict(self, *args: Any) -> None:
        super()._load_from_state_dict(*args)
        self.network = replace(
            self.network, sizes=tuple(self.sizes.tolist()), skip=bool(self.skip.any())
        )
