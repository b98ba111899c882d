"""How far to trust the proxies, and how wide to make intervals, from leave-one-out errors."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from botorch_ict.models.kernel import Kernel
from botorch_ict.models.likelihood import ROWS_FOR_SHAPE, Anchors, fit_kernel

SPREAD_WEIGHT = 0.5
Z90 = 1.6449
_FREEDOM = 0.7
_CROSS_FITS = 3
_SCARCE = 0.04
_INACCURATE = 0.3


class Calibration(NamedTuple):
    """y = `offset` + `trust` × proxies + a GP with `kernel`, all variances times `factor`.

    `doubt` is what `untested` gives.
    """

    kernel: Kernel
    offset: float
    trust: float
    factor: float
    doubt: Tensor


def calibrate(anchors: Anchors, *, complete: bool) -> Calibration:
    """Fit one output's residual process.

    Args:
        anchors: The rows.
        complete: Whether they are all the data. Then the fit starts from a plain GP, and trusts
            the proxies as far as they improve on it. Otherwise it starts from the proxies, whose
            residuals hold too little signal for more than one lengthscale.
    """
    start, freedom = (0.0, _FREEDOM) if complete else (1.0, 0.0)
    enough = anchors.held.sum() >= ROWS_FOR_SHAPE
    fit = fit_kernel(anchors, start, freedom)
    own = _leave_one_out(anchors, *fit)
    crossed = _cross_fitted(anchors, freedom) if complete and enough else own
    trust = crossed.best_trust()
    if not complete and trust < 0.75:
        fit = fit_kernel(anchors, trust, freedom)
        own = crossed = _leave_one_out(anchors, *fit)
    factor, doubt = 1.0, anchors.targets.new_zeros(3)
    if enough and anchors.noise is None:
        # A kernel's errors on its own rows are too small, and those of one from fewer too large.
        # On few rows the errors also overstate those of the final proxies, so the aim is lower.
        aim = (0.87, 0.895) if complete else (0.885, 0.91)
        factor = own.variance_factor(trust, aim) ** 0.4 * crossed.variance_factor(trust, aim) ** 0.6
        errors = anchors.honest(crossed.plain - trust * crossed.explained) * crossed.deviation
        doubt = untested(anchors.targets[anchors.held], errors[anchors.held])
    return Calibration(*fit, trust, factor, doubt)


def untested(targets: Tensor, errors: Tensor) -> Tensor:
    """Where predictions grow too scarce to calibrate on, and how much to doubt them there.

    A search picks out a model's lucky errors, so it ends there, and the worse the model the more.

    Args:
        targets: Held-out standardized outcomes.
        errors: By how much they exceed their predictions.

    Returns:
        A low and a high prediction, and the noise deviation to add for each unit beyond them.
    """
    common = (targets - errors).quantile(targets.new_tensor([_SCARCE, 1 - _SCARCE]))
    inaccuracy = (errors.square().mean() / _INACCURATE**2).clamp_max(1)
    return torch.cat([common, inaccuracy[None] / 2])


@dataclass(frozen=True)
class _Errors:
    """Leave-one-out errors in predicted deviations: `plain - trust * explained` for each proxy."""

    anchors: Anchors
    plain: Tensor
    explained: Tensor
    deviation: Tensor

    def best_trust(self) -> float:
        """The least-squares trust, shrunk by its standard error: twice that on few rows."""
        held = self.anchors.held
        y, x = self.plain[held], self.anchors.honest(self.explained)[held]
        power = x.square().sum().clamp_min(1e-30)
        slope = x @ y / power
        if slope <= 0:
            return 0.0
        doubt = (y - slope * x).square().sum() / (len(y) - 1) / power
        return float((slope - (1 if len(y) >= ROWS_FOR_SHAPE else 4) * doubt / slope).clamp(0, 1))

    def variance_factor(self, trust: float, aim: tuple[float, float]) -> float:
        """The most likely factor on the variance whose 90% intervals cover a share in `aim`."""
        errors = self.plain - trust * self.explained
        squares = self.anchors.honest(errors).square()
        if (fresh := self.anchors.unseen.all(0)).any():
            # Rows that no proxy saw show how much the proxies disagree on new designs, and how
            # much their mean improves on the single proxy that judges each of the other rows.
            spread = errors.var(0)
            gain = squares[fresh].sum() / errors[:, fresh].square().mean(0).sum().clamp_min(1e-30)
            spread = spread.where(fresh, spread[fresh].median())
            squares = squares.where(fresh, gain * squares) / (1 + SPREAD_WEIGHT * spread)
        squares = squares[self.anchors.held]
        least, most = squares.quantile(squares.new_tensor(aim)) / Z90**2
        return float(squares.mean().clamp(least, most).clamp_min(1e-2))


def _leave_one_out(anchors: Anchors, kernel: Kernel, offset: float) -> _Errors:
    amplitude = kernel.amplitude_at(anchors.honest(anchors.predictions))
    precision = torch.cholesky_inverse(anchors.factorize(kernel, amplitude))
    whiten = precision / amplitude[:, None] / precision.diagonal().sqrt()
    plain, explained = (anchors.targets - offset) @ whiten, anchors.predictions @ whiten
    return _Errors(anchors, plain, explained, amplitude * precision.diagonal().rsqrt())


def _cross_fitted(anchors: Anchors, freedom: float) -> _Errors:
    """Judge each row by a kernel fitted without it; many lengthscales flatter their own rows."""
    held = anchors.held
    part = (held.cumsum(0) % _CROSS_FITS).where(held, -1)
    plain, explained = torch.zeros_like(anchors.targets), torch.zeros_like(anchors.predictions)
    deviation = plain
    for k in range(_CROSS_FITS):
        errors = _leave_one_out(anchors, *fit_kernel(anchors.only(part != k), 0.0, freedom))
        plain = errors.plain.where(part == k, plain)
        explained = errors.explained.where(part == k, explained)
        deviation = errors.deviation.where(part == k, deviation)
    return _Errors(anchors, plain, explained, deviation)
