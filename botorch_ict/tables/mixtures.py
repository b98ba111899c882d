"""Notice columns that are shares of a whole."""

import numpy as np
from torch import Tensor

from botorch_ict.space.design_space import DesignSpace, LinearConstraint
from botorch_ict.space.variables import Numeric
from botorch_ict.utils.rows import spaced_rows

_TOLERANCE = 0.015
_MOST_COLUMNS = 500


def find_mixtures(
    space: DesignSpace, X: Tensor, given: list[LinearConstraint]
) -> list[LinearConstraint]:
    """Constraints on columns that sum to 1 or 100 in every row, unless that sum is in `given`.

    Runs of neighbouring numeric columns are tried, and the columns that a regression picks out.
    """
    decoded = space.decode(spaced_rows(X, 2000))
    names = [
        v.name for v in space.variables if isinstance(v, Numeric) and min(decoded[v.name]) >= 0
    ]
    if not 2 <= len(names) <= _MOST_COLUMNS:
        return []
    values = np.stack([decoded[name] for name in names], 1).astype(float)
    weights = np.linalg.lstsq(values, np.ones(len(values)), rcond=None)[0]
    first = np.r_[0, values[0].cumsum()]
    found = []
    for total in (1, 100):
        runs = np.argwhere(np.abs((first - first[:, None]) / total - 1) <= _TOLERANCE)
        groups = [np.flatnonzero(np.abs(weights * total - 1) < 0.2), *(np.arange(*r) for r in runs)]
        for group in groups:
            misfit = np.abs(values[:, group].sum(1) / total - 1)
            if misfit.max() <= _TOLERANCE and values[:, group].std(0).max() > 0.03 * total:
                found.append(
                    (round(misfit.mean(), 9), len(group), total, [names[i] for i in group])
                )
    mixtures: list[LinearConstraint] = []
    for _, _, total, members in sorted(found, key=lambda entry: entry[:2]):
        if all(c.weights.keys().isdisjoint(members) for c in mixtures):
            mixtures.append(LinearConstraint(dict.fromkeys(members, 1), equals=total))
    sums = [set(c.weights) for c in given if len(set(c.weights.values())) == 1]
    return [mixture for mixture in mixtures if set(mixture.weights) not in sums]
