"""Argument checks whose errors name the argument and the cause."""

import math
import re
from numbers import Integral, Real

import torch
from torch import Tensor


def check_tensor(name: str, value: Tensor) -> None:
    """Require a float32 or float64 tensor."""
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a torch.Tensor, got {type(value).__name__}.")
    if value.dtype not in (torch.float32, torch.float64):
        raise TypeError(f"{name} must be float32 or float64, got {value.dtype}.")


def check_finite(name: str, value: Tensor) -> None:
    """Require every entry to be finite, and point to the first that is not."""
    # A finite sum settles it without a mask the size of the data.
    if value.detach().sum().isfinite():
        return
    bad = (~value.isfinite()).nonzero()
    if len(bad):
        kind = "NaN" if value[tuple(bad[0])].isnan() else "infinity"
        raise ValueError(f"{name} contains {kind} at index {bad[0].tolist()}; it must be finite.")


def check_matrix(
    name: str, value: Tensor, *, rows: int | None = None, columns: int | None = None
) -> None:
    """Require a finite float matrix, with the given numbers of rows and columns if any."""
    check_tensor(name, value)
    if (
        value.ndim != 2
        or value.shape[1] == 0
        or rows not in (None, value.shape[0])
        or columns not in (None, value.shape[1])
    ):
        wanted = f"{'rows' if rows is None else rows} x {columns or 'columns'}"
        raise ValueError(f"{name} must have shape {wanted}, got {tuple(value.shape)}.")
    check_finite(name, value)


def check_points(name: str, value: Tensor, columns: int, *, variances: bool = False) -> None:
    """Require a finite `... x q x columns` float tensor, with no negative entry if `variances`."""
    check_tensor(name, value)
    if value.ndim < 2 or value.shape[-1] != columns:
        raise ValueError(f"{name} must have shape ... x q x {columns}, got {tuple(value.shape)}.")
    check_finite(name, value)
    if variances and (value < 0).any():
        raise ValueError(f"{name} contains a negative variance.")


def check_bounds(name: str, bounds: Tensor, columns: int | None = None) -> None:
    """Require finite `2 x d` bounds with no lower bound above its upper bound."""
    check_matrix(name, bounds, rows=2, columns=columns)
    reversed_columns = (bounds[0] > bounds[1]).nonzero().flatten().tolist()
    if reversed_columns:
        raise ValueError(
            f"{name} has reversed bounds: lower exceeds upper in columns {reversed_columns}."
        )


def check_count(name: str, value: int, least: int = 1) -> None:
    """Require an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}.")


def check_number(name: str, value: float, *, positive: bool = False) -> None:
    """Require a finite number that is not negative, and not zero if `positive`."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf or (positive and not value):
        kind = "positive" if positive else "non-negative"
        raise ValueError(f"{name} must be a finite, {kind} number, got {value!r}.")


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    """Require one of a few values."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_positive(name: str, values: Tensor) -> None:
    """Require finite entries above zero, and quote the first that is not."""
    bad = ~((values > 0) & values.isfinite())
    if bad.any():
        value = values[bad][0].item()
        kind = "NaN" if math.isnan(value) else "zero" if value == 0 else f"{value:g}"
        kind = f"negative ({kind})" if value < 0 else kind
        raise ValueError(f"{name} is {kind}; a cost must be positive and finite.")


def check_device(device: torch.device | str) -> torch.device:
    """Require the CPU or a CUDA device that this machine has."""
    if not re.fullmatch(r"cpu|cuda(:\d+)?", str(device)):
        raise ValueError(f"device must be cpu, cuda or cuda:N, got {str(device)!r}.")
    device = torch.device(device)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device is {device}, but PyTorch finds no such GPU here.")
    return device
