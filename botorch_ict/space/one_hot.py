"""The one-hot columns of a space: categories, letters, and caps on mutations."""

import torch
from torch import Tensor

from botorch_ict.space.design_space import DesignSpace
from botorch_ict.space.variables import Numeric, Sequence


class OneHotColumns:
    """The geometry of a space's `B` sites, each a categorical variable or a sequence position.

    Sites are padded to the `C` choices of the largest. A design's codes are the `B` choices made.

    Attributes:
        slots: `B x C` places in an encoded design.
        real: `B x C`, false for padding.
        allowed: `B x C`, true for the choices that designs may make.
        sizes: How many choices each site allows.
    """

    def __init__(self, space: DesignSpace, device: torch.device) -> None:
        sites: list[tuple[int, list[bool]]] = []
        self._caps: list[tuple[slice, Tensor, int]] = []
        for v in space.variables:
            if isinstance(v, Numeric):
                continue
            if isinstance(v, Sequence) and v.parent is not None and v.max_mutations is not None:
                parent = torch.tensor([v.alphabet.index(c) for c in v.parent], device=device)
                cap = min(v.max_mutations, v.length)
                self._caps.append((slice(len(sites), len(sites) + v.length), parent, cap))
            start = space.columns[v.name].start
            sites += [(start + i * len(mask), mask) for i, mask in enumerate(v.mask.tolist())]
        choices = max((len(mask) for _, mask in sites), default=1)

        def padded(rows: list[list[int]] | list[list[bool]]) -> Tensor:
            full = [[*row, *[0] * (choices - len(row))] for row in rows]
            return torch.tensor(full, dtype=torch.long, device=device).reshape(-1, choices)

        self.slots = padded([list(range(start, start + len(mask))) for start, mask in sites])
        self.real = padded([[True] * len(mask) for _, mask in sites]).bool()
        self.allowed = padded([mask for _, mask in sites]).bool()
        self.sizes = [sum(mask) for _, mask in sites]
        self._unpadded = self.real.flatten().nonzero().flatten()
        self._columns = self.slots.flatten()[self._unpadded]
        self._sites = torch.arange(len(sites), device=device)

    def scores(self, X: Tensor) -> Tensor:
        """Gather `n x d` into `n x B x C`, with minus infinity for what is not allowed."""
        return X[:, self.slots].where(self.allowed, -torch.inf)

    def at(self, numbers: Tensor) -> Tensor:
        """The `n x B` codes of each site's allowed choice with the given number."""
        return (~self.allowed).long().argsort(dim=-1, stable=True)[self._sites, numbers]

    def choose(self, scores: Tensor) -> Tensor:
        """The `n x B` codes with the highest `n x B x C` scores, within the caps on mutations."""
        top, codes = scores.max(-1)
        for sites, parent, cap in self._caps:
            margin = top[:, sites] - scores[:, self._sites[sites], parent]
            kept = margin.isinf().scatter(1, margin.topk(cap).indices, True)
            codes[:, sites] = codes[:, sites].where(kept, parent)
        return codes

    def write(self, X: Tensor, codes: Tensor) -> Tensor:
        """Give `n x d` designs the `n x B` codes, in a copy."""
        return X.index_fill(1, self._columns, 0.0).scatter_(1, self.slots[self._sites, codes], 1.0)

    def normalize(self, X: Tensor) -> Tensor:
        """Turn each site of `n x d` relaxed designs into probabilities, in a copy."""
        shares = self.scores(X).clamp_min(1e-9) * self.allowed
        shares = shares / shares.sum(-1, keepdim=True)
        return X.index_copy(1, self._columns, shares.flatten(1)[:, self._unpadded])

    def recentre(self, X: Tensor) -> Tensor:
        """Shift each site of `n x d` points so that it sums to one, in a copy."""
        values = X[:, self.slots] * self.real
        values = values + (1 - values.sum(-1, keepdim=True)) / self.real.sum(-1, keepdim=True)
        return X.index_copy(1, self._columns, values.flatten(1)[:, self._unpadded])

    def contains(self, X: Tensor) -> Tensor:
        """Which of `n x d` designs make only allowed choices, within the caps on mutations."""
        top, codes = self.scores(X).max(-1)
        inside = (top == 1).all(-1)
        for sites, parent, cap in self._caps:
            inside &= (codes[:, sites] != parent).sum(-1) <= cap
        return inside
