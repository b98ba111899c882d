"""A space as the searches see it: a set of tensors to sample from and project onto."""

import math

import numpy as np
import torch
from torch import Tensor

from botorch_ict.space.box import sides
from botorch_ict.space.design_space import DesignSpace
from botorch_ict.space.numeric import NumericColumns
from botorch_ict.space.one_hot import OneHotColumns
from botorch_ict.space.variables import Continuous, Sequence
from botorch_ict.utils.checks import check_bounds
from botorch_ict.utils.random import Random

Space = DesignSpace | Tensor


class Domain:
    """The encoded designs of a space, on one device. Methods take and give `n x d` float64.

    Args:
        space: A `DesignSpace` or `2 x d` bounds.
        like: A tensor with the model's `d` columns, on its device.

    Attributes:
        bounds: `2 x d`.
        scale: Each column's range, or one where it is fixed.
        continuous: A mask of the columns that vary continuously.
        size: The number of designs before constraints; infinity if any column is continuous.
    """

    def __init__(self, space: Space, like: Tensor) -> None:
        d, device = like.shape[-1], like.device
        if not isinstance(space, Space):
            raise TypeError(f"space must be 2 x d bounds or a DesignSpace, got {type(space)}.")
        if isinstance(space, Tensor):
            check_bounds("space", space, d)
            ranges = enumerate(space.T.tolist())
            space = DesignSpace(Continuous(f"x{j}", low, high) for j, (low, high) in ranges)
        if space.width != d:
            raise ValueError(f"space encodes to {space.width} columns, but the model has {d}.")
        self.space = space
        self.bounds = space.bounds.to(device)
        self.scale = sides(self.bounds)
        self.numeric = NumericColumns(space, device)
        self.one_hot = OneHotColumns(space, device)
        self.continuous = torch.zeros(d, dtype=torch.bool, device=device)
        self.continuous[self.numeric.columns] = self.numeric.continuous
        self._sizes = [*self.numeric.sizes, *self.one_hot.sizes]
        self.size = math.inf if math.inf in self._sizes else math.prod(self._sizes)
        self.has_discrete = any(1 < size < math.inf for size in self._sizes)

    def letter_columns(self, sequence: Sequence) -> Tensor:
        """The `length x letters` places of a sequence's letters in an encoded design."""
        block = self.space.columns[sequence.name]
        columns = torch.arange(block.start, block.stop, device=self.bounds.device)
        return columns.view(sequence.length, -1)

    def designs(self, start: int, stop: int) -> Tensor:
        """The designs of a finite space numbered `start` to `stop - 1`, feasible or not."""
        sizes = torch.tensor(self._sizes, device=self.bounds.device)
        numbers = torch.arange(start, stop, device=sizes.device)
        codes = numbers[:, None] // (sizes.cumprod(0) // sizes) % sizes
        k = len(self.numeric.sizes)
        X = self.bounds.new_zeros(len(codes), len(self.scale))
        X[:, self.numeric.columns] = self.numeric.at(codes[:, :k])
        return self.one_hot.write(X, self.one_hot.at(codes[:, k:]))

    def sample(self, n: int, random: Random) -> Tensor:
        """Draw designs all over the space. Check them with `contains`."""
        return self.snap(self.bounds[0].lerp(self.bounds[1], random.uniform(n, len(self.scale))))

    def project(self, X: Tensor, *, held: Tensor | None = None) -> Tensor:
        """Move points into the relaxed space, where grids are ignored and letters may be mixed.

        Entries in the mask `held`, which must cover the letters, do not move.
        """
        columns = self.numeric.columns
        numbers = self.numeric.project(X[:, columns], None if held is None else held[..., columns])
        X = X.index_copy(1, columns, numbers)
        return X if held is not None or not self.one_hot.sizes else self.one_hot.normalize(X)

    def snap(self, X: Tensor) -> Tensor:
        """Move points to nearby designs. Constraints can defeat this: check with `contains`."""
        X = X.index_copy(1, self.numeric.columns, self.numeric.snap(X[:, self.numeric.columns]))
        return self.one_hot.write(X, self.one_hot.choose(self.one_hot.scores(X)))

    def jitter(self, X: Tensor, radius: float, random: Random) -> Tensor:
        """Draw a design near each relaxed point.

        Numbers get Gaussian noise of `radius` times a uniform variable's deviation over their
        range. Letters are drawn from their mixture, and at a share `radius` of sites at random.
        """
        columns, sites = self.numeric.columns, self.one_hot
        noise = random.normal(len(X), len(columns)) * self.scale[columns] * radius / math.sqrt(12)
        X = X.index_copy(1, columns, self.numeric.snap(X[:, columns] + noise))
        shares = sites.scores(X).clamp_min(0) + radius * sites.allowed / sites.allowed.sum(-1, True)
        return sites.write(X, sites.choose(shares.log() + random.gumbel(*shares.shape)))

    def contains(self, X: Tensor) -> Tensor:
        """Which of `n` designs are in the space."""
        numbers = X[:, self.numeric.columns]
        inside = self.numeric.within_bounds(numbers) & self.numeric.contains(numbers)
        inside &= self.one_hot.contains(X)
        if self.space.feasible is not None and inside.any():
            decoded = self.space.decode(X[inside])
            columns = [v.tolist() if isinstance(v, np.ndarray) else v for v in decoded.values()]
            designs = (dict(zip(decoded, row, strict=True)) for row in zip(*columns, strict=True))
            verdicts = [bool(self.space.feasible(design)) for design in designs]
            inside[inside.clone()] = torch.tensor(verdicts, device=X.device)
        return inside
