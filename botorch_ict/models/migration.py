"""Bring the state of a model saved by an earlier release up to date."""

from torch import Tensor

FORMAT_VERSION = 2
_RESIDUES = [f"features.residues.{name}" for name in ("slots", "table", "centre")]
_EMPTY_IN_VERSION_1 = ["skip", "features.ingredients", "features.usual", *_RESIDUES]


def upgrade(state: dict[str, Tensor], predictor: str) -> None:
    """Add what version 1 lacks, switched off, to the entries that start with `predictor`."""
    trust = state.get(f"{predictor}process.trust")
    if trust is not None and f"{predictor}ensemble.skip" not in state:
        state[f"{predictor}process.doubt"] = trust.new_zeros(len(trust), 3)
        for name in _EMPTY_IN_VERSION_1:
            state[f"{predictor}ensemble.{name}"] = trust.new_empty(0)
