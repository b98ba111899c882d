"""The chemistry of amino acids, so that what is learned of one carries over to its likes."""

from typing import Self

import torch
from torch import Tensor

from botorch_ict.space.domain import Domain
from botorch_ict.space.variables import Sequence
from botorch_ict.utils.state import FittedState

# Hydropathy (Kyte and Doolittle, 1982), volume in Å³ (Zamyatnin, 1972), and charge at pH 7.
PROPERTIES = {
    "A": (1.8, 88.6, 0),
    "C": (2.5, 108.5, 0),
    "D": (-3.5, 111.1, -1),
    "E": (-3.5, 138.4, -1),
    "F": (2.8, 189.9, 0),
    "G": (-0.4, 60.1, 0),
    "H": (-3.2, 153.2, 0),
    "I": (4.5, 166.7, 0),
    "K": (-3.9, 168.6, 1),
    "L": (3.8, 166.7, 0),
    "M": (1.9, 162.9, 0),
    "N": (-3.5, 114.1, 0),
    "P": (-1.6, 112.7, 0),
    "Q": (-3.5, 143.8, 0),
    "R": (-4.5, 173.4, 1),
    "S": (-0.8, 89.0, 0),
    "T": (-0.7, 116.1, 0),
    "V": (4.2, 140.0, 0),
    "W": (-0.9, 227.8, 0),
    "Y": (-1.3, 193.6, 0),
}
_FEWEST_LETTERS = 8
_LOUDNESS = 1.5


class Residues(FittedState):
    """Three properties of the residue at each of the `B` protein positions that vary in the data.

    An alphabet is a protein's if eight of its letters, and four in five, name amino acids.

    Attributes:
        slots: `B x 20` columns of the amino acids.
        table: `B x 20 x 3` standardized properties; zero for a letter that the alphabet lacks.
        centre: The `B x 3` means in the data, so that a position at its wild type is quiet.
    """

    slots: Tensor
    table: Tensor
    centre: Tensor

    def __init__(self) -> None:
        super().__init__("slots", "table", "centre")

    def fit(self, means: Tensor, domain: Domain) -> Self:
        """Adapt to the `d` column means of the data."""
        table = means.new_tensor(list(PROPERTIES.values()))
        table = _LOUDNESS * (table - table.mean(0)) / table.std(0)
        slots, tables = [], []
        for v in domain.space.variables:
            if isinstance(v, Sequence) and _is_protein(v.alphabet):
                places = torch.tensor([v.alphabet.find(a) for a in PROPERTIES], device=means.device)
                columns = domain.letter_columns(v)
                slots.append(columns[means[columns].amax(1) < 1][:, places])
                tables.append((table * (places >= 0)[:, None]).expand(len(slots[-1]), -1, -1))
        if slots:
            self.slots, self.table = torch.cat(slots), torch.cat(tables)
            self.centre = torch.einsum("bc,bcp->bp", means[self.slots], self.table)
        return self

    def forward(self, X: Tensor) -> Tensor:
        """Map `n x d` designs to `n x 3B` properties."""
        properties = torch.einsum("nbc,bcp->nbp", X[:, self.slots], self.table.to(X))
        return (properties - self.centre.to(X)).flatten(1)


def _is_protein(alphabet: str) -> bool:
    acids = sum(letter in PROPERTIES for letter in alphabet)
    return acids >= max(_FEWEST_LETTERS, 0.8 * len(alphabet))
