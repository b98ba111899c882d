"""What the proxies are shown of a design."""

from typing import Self

import torch
from torch import Tensor

from botorch_ict.proxies.residues import Residues
from botorch_ict.space.coordinates import Coordinates
from botorch_ict.space.domain import Domain
from botorch_ict.space.ingredients import is_ingredient, usual_amounts
from botorch_ict.space.variables import Sequence
from botorch_ict.utils.rows import chunk_rows, map_rows, spaced_rows
from botorch_ict.utils.state import FittedState

_NUCLEOTIDES = 4
_SHORTEST_SEQUENCE = 6
_FEWEST_PARTS = 8


class Features(FittedState):
    """Standardized coordinates and, unless `plain`, what an MLP is slow to learn.

    A number has its tails compressed and gains a saturating square: without a bend in each input,
    a proxy's optimum lies in a corner. A four-letter sequence gains the counts of its 64 triplets,
    so that a motif learned at one position is known at the others. An ingredient gains a smooth
    step from absent to present, since a trace can matter as much as the amount. A protein
    gains the chemistry of its residues.

    Attributes:
        triplets: `W x 3 x 4` columns of the letters in each window of three.
        owners: `sequences x W`, one where a window is in a sequence.
        count_moments: The centre and the scale of the counts.
        ingredients: The columns that are amounts of an ingredient.
        usual: Their usual amounts.
    """

    triplets: Tensor
    owners: Tensor
    count_moments: Tensor
    ingredients: Tensor
    usual: Tensor

    def __init__(self, plain: bool) -> None:
        super().__init__("triplets", "owners", "count_moments", "ingredients", "usual")
        self.plain = plain
        self.coordinates, self.residues = Coordinates(), Residues()

    def fit(self, X: Tensor, domain: Domain | None) -> Self:
        """Adapt to `n x d` rows, whose columns `domain` explains if it is given."""
        logits = domain.one_hot if domain is not None and self.plain else None
        self.coordinates.fit(X, plain=self.plain, logits=logits)
        if self.plain:
            return self
        graded = self.coordinates.kept[self.coordinates.graded]
        sample = spaced_rows(X, 2 * chunk_rows(X.shape[1]))
        self.ingredients = graded[(is_ingredient(sample) & sample.any(0))[graded]]
        self.usual = usual_amounts(sample[:, self.ingredients])
        if domain is None:
            return self
        self.residues.fit(self.coordinates.centre, domain)
        windows = [
            domain.letter_columns(v).unfold(0, 3, 1).mT
            for v in domain.space.variables
            if isinstance(v, Sequence)
            and len(v.alphabet) == _NUCLEOTIDES
            and v.length >= _SHORTEST_SEQUENCE
        ]
        if windows:
            self.triplets = torch.cat(windows)
            self.owners = torch.block_diag(*[X.new_ones(1, len(part)) for part in windows])
            counts = map_rows(self._counts, spaced_rows(X, 4096), 16 * X.shape[1])
            # One centre for all counts. Centred on its own mean, a rare triplet has so quiet a
            # gradient that Adam overfits its weights.
            self.count_moments = torch.stack([counts.mean(), 3 * counts.std().clamp_min(0.5)])
        return self

    def forward(self, X: Tensor, dtype: torch.dtype) -> Tensor:
        """Map `n x d` designs to `n x k` inputs."""
        width = (16 if self.triplets.numel() else 4) * X.shape[1]
        return map_rows(lambda chunk: self._features(chunk, dtype), X, width)

    @property
    def of_parts(self) -> bool:
        """Whether designs are made of parts: motifs, or ingredients in most of many columns."""
        mixture = len(self.ingredients) > max(_FEWEST_PARTS, len(self.coordinates.kept) / 2)
        return mixture or bool(self.triplets.numel())

    def matches(self, other: Self) -> bool:
        """Whether both make the same inputs of the same columns."""
        ours, theirs = (
            (f.coordinates.kept, f.coordinates.graded, f.triplets, f.ingredients, f.residues.slots)
            for f in (self, other)
        )
        return all(map(torch.equal, ours, theirs))

    def _features(self, X: Tensor, dtype: torch.dtype) -> Tensor:
        U, graded = self.coordinates(X).to(dtype), self.coordinates.graded
        if self.plain:
            return U
        parts = [U.clamp(-4, 4)]  # A column with two values in the data can have others later.
        if len(graded):
            soft = 2 * torch.asinh(U.index_select(-1, graded) / 2)
            parts = [parts[0].index_copy(-1, graded, soft), 3.6 * torch.tanh(soft.square() / 3) - 1]
        if self.ingredients.numel():
            amounts = X.index_select(-1, self.ingredients) / self.usual
            parts.append(2 * torch.tanh(3 * amounts.to(dtype)))
        if self.residues.slots.numel():
            parts.append(self.residues(X.to(dtype)))
        if self.triplets.numel():
            centre, scale = self.count_moments.to(dtype)
            parts.append((self._counts(X.to(dtype)) - centre) / scale)
        return torch.cat(parts, -1)

    def _counts(self, X: Tensor) -> Tensor:
        first, second, third = X[:, self.triplets].unbind(2)
        pairs = (first[..., None] * second[..., None, :]).flatten(2)
        owned = (third[:, :, None] * self.owners.T.to(X)[..., None]).flatten(2)
        # A motif matters more by being there than by repeating, so counts level off.
        ceiling = (self.owners.sum(1).to(X) / 32).clamp_min(1).repeat_interleave(_NUCLEOTIDES)
        return (ceiling * torch.tanh(2 * (pairs.mT @ owned) / ceiling)).flatten(1)
