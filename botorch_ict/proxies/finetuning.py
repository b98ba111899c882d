"""Step 2 of ICT: the proxies take turns to label points for each other."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from botorch_ict.proxies.config import ICTConfig
from botorch_ict.proxies.coteaching import exchange
from botorch_ict.proxies.network import Network, Pass
from botorch_ict.proxies.reweighting import importance_weights, offline_alignment
from botorch_ict.proxies.rows import Rows
from botorch_ict.proxies.training import loss_gradient
from botorch_ict.utils.adam import Adam
from botorch_ict.utils.progress import progress_bar
from botorch_ict.utils.random import Random

_REAL_ROWS = 128
_ROWS_FOR_FULL_RATE = 5000
_HARM = 1.04


@dataclass(frozen=True)
class Lesson:
    """What the students take from one labeller.

    Attributes:
        labels: The `M x m` pseudo-labels.
        shares: `students x M` shares of the points in each student's loss; zero if not selected.
        weights: `students x M` importance weights ω′.
        gradient: `students x P` gradients of the weighted loss.
    """

    labels: Tensor
    shares: Tensor
    weights: Tensor
    gradient: Tensor


class CoTeaching:
    """Fine-tunes the `E x P` parameters `theta` in place.

    Attributes:
        rate: The current α.
    """

    def __init__(
        self, network: Network, theta: Tensor, rows: Rows, config: ICTConfig, random: Random
    ) -> None:
        self.network, self.theta, self.rows, self.config = network, theta, rows, config
        self.rate = theta.new_tensor(config.finetune_rate, dtype=torch.float32)
        self._adam = Adam(theta.unbind())
        self._real = rows.batches(_REAL_ROWS, random)
        self._meta = rows.batches(config.meta_rows, random) if config.meta_rows else None

    def lesson(self, students: Tensor, points: Tensor, labels: Tensor) -> Lesson:
        """Select and weight `M x k` points with `M x m` pseudo-labels for the given students."""
        theta = self.theta[students]
        forward = Pass(self.network, theta, points)
        errors = forward.errors(labels)
        weights = torch.ones_like(forward.output[..., 0])
        shares = weights / len(points)
        if self.config.coteach:
            shares = exchange(forward.output, labels, self.config.keep)
        if self.config.reweight:
            ahead = theta - self.rate * forward.gradient(errors, shares)  # Eq. 6
            batch = next(self._meta)[students] if self._meta else None
            alignment = offline_alignment(forward, errors, ahead, self.rows, batch)
            weights = importance_weights(alignment, shares, self.config)
        return Lesson(labels, shares, weights, forward.gradient(errors, shares * weights))

    def teach(self, labeller: int, points: Tensor) -> Lesson:
        """Let one proxy label `M x k` points, and update all the others."""
        others = torch.arange(len(self.theta) - 1, device=points.device)
        students = others + (others >= labeller)
        labels = self.network.predict(self.theta[labeller, None], points)[0]
        lesson = self.lesson(students, points, labels)
        gradient = lesson.gradient
        if self.config.safeguards:
            batch = next(self._real)[students]
            real = loss_gradient(self.network, self.theta[students], self.rows, batch)
            gradient = real.add_(gradient, alpha=self.config.label_weight)
        which = [member for member in range(len(self.theta)) if member != labeller]
        self._adam.step(gradient.unbind(), self.rate, which)
        return lesson

    def run(self, point_sets: Iterator[Tensor], steps: int, watch: Callable[[Lesson], None]) -> int:
        """Take one step on each of `steps` sets of points, and return how many were kept.

        With safeguards, a step is undone, and α halved, if it leaves any held-out error more than
        2% above the least so far, as a root mean square. `watch` sees each lesson.
        """
        guarded, theta = self.config.safeguards, self.theta
        least, kept = self.rows.errors(self.network, theta), theta.new_zeros(())
        if guarded:
            # Adam's steps have one size whatever the fit. That is too large for accurate proxies,
            # and on few rows it would resume the overfitting that early stopping prevented.
            self.rate *= (2 * least[0].min().sqrt()).clamp_max(1)
            self.rate *= min(1.0, len(self.rows.inputs) / _ROWS_FOR_FULL_RATE) ** 0.6
        for _ in progress_bar("Co-teaching", range(steps)):
            before, points = theta.clone(), next(point_sets)
            for labeller in range(len(theta)):
                watch(self.teach(labeller, points))
            if guarded:
                # The verdict stays a tensor, so that a GPU is never waited for.
                errors = self.rows.errors(self.network, theta)
                harmless = (errors <= _HARM * least + 1e-10).all()
                least, kept = least.minimum(errors).where(harmless, least), kept + harmless
                theta.copy_(theta.where(harmless, before))
                self._adam.restart_unless(harmless)
                self.rate = self.rate.where(harmless, self.rate / 2)
        return int(kept) if guarded else steps
