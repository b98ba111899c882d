"""What a fit did."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FitSummary:
    """The course of a fit. Errors are root mean squares, as shares of the outcomes' deviation.

    Attributes:
        rows: The number of training rows.
        training_steps: The steps that the proxies trained for.
        ict_steps: The fine-tuning steps tried.
        ict_steps_kept: Those that were not undone.
        error_before: The proxies' held-out error before fine-tuning. From 200 rows up it is the
            error of their mean, on rows that none of them trained on.
        error_after: The same after fine-tuning.
        trust: The proxies' weight in the posterior mean, from 0 (a plain GP) to 1, averaged over
            the outputs.
    """

    rows: int
    training_steps: int
    ict_steps: int
    ict_steps_kept: int
    error_before: float
    error_after: float
    trust: float

    def __str__(self) -> str:
        return (
            f"Trained on {self.rows:,} rows for {self.training_steps:,} steps; kept "
            f"{self.ict_steps_kept} of {self.ict_steps} ICT steps (held-out error "
            f"{self.error_before:.3g} before, {self.error_after:.3g} after); "
            f"trust in the proxies {self.trust:.2f}."
        )
