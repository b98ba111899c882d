"""The figures of the HTML report."""

import base64
import io
from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import torch
from torch import Tensor

from botorch_ict.models.cross_validation import CrossValidation
from botorch_ict.tables.assessment import BackTest, coverage
from botorch_ict.utils.optional import require
from botorch_ict.utils.random import Random

_DATA, _BATCH, _GUIDE = "#3b6ea5", "#d9480f", "#888888"


def render(draw: Callable[..., None], *arguments: Any) -> str:
    """Call `draw(axes, *arguments)`, and return the picture as a data URL."""
    # Users' names are text, not TeX.
    with require("matplotlib", "plot").rc_context({"text.parse_math": False, "font.size": 9}):
        figure = require("matplotlib.figure", "plot").Figure((4.6, 3.4), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes, *(a.cpu() if isinstance(a, Tensor) else a for a in arguments))
        figure.savefig(picture := io.BytesIO(), format="png", dpi=150)
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"


def predicted_against_measured(axes: Any, measured: Tensor, predicted: Tensor) -> None:
    """Held-out predictions, and the line that perfect ones would lie on."""
    axes.scatter(measured, predicted, s=10, alpha=0.5, color=_DATA, linewidths=0)
    axes.axline((float(measured[0]),) * 2, slope=1, color=_GUIDE, linestyle="--")
    axes.set(xlabel="measured", ylabel="predicted")


def calibration(axes: Any, test: CrossValidation, output: int) -> None:
    """How often intervals of each width held the measured value."""
    levels = [*range(5, 100, 5), 99]
    held = [
        100 * float(coverage(test, NormalDist().inv_cdf(0.5 + p / 200))[output]) for p in levels
    ]
    axes.plot([0, 100], [0, 100], color=_GUIDE, linestyle="--")
    axes.plot(levels, held, "o-", color=_DATA, markersize=3)
    axes.set(xlabel="interval (%)", ylabel="held-out rows inside it (%)")


def importance(axes: Any, effects: dict[str, float]) -> None:
    """The dozen inputs that move the prediction most."""
    top = sorted(effects.items(), key=lambda item: item[1])[-12:]
    axes.barh(range(len(top)), [effect for _, effect in top], color=_DATA)
    axes.set_yticks(range(len(top)), [name[:28] for name, _ in top])
    axes.set(xlabel="typical change in the prediction when shuffled")


def back_test(axes: Any, result: BackTest, sign: float) -> None:
    """The predictions for the hidden best rows, beside those for other hidden rows."""
    predicted, best = sign * result.predicted.cpu(), result.is_best.cpu()
    groups = [predicted[~best].numpy(), predicted[best].numpy()]
    labels = ["other hidden rows", "hidden best rows"]
    axes.hist(groups, 20, stacked=True, color=[_DATA, _BATCH], label=labels)
    axes.set(xlabel="predicted", ylabel="rows")
    axes.legend(frameon=False)


def batch_map(axes: Any, data: Tensor, batch: Tensor) -> None:
    """The batch and the data along the data's two main directions."""
    centre = data.mean(0)
    directions = torch.linalg.svd(data - centre, full_matrices=False).Vh[:2].T
    for points, color, size, label in (
        (data, _DATA, 8, "measured"),
        (batch, _BATCH, 22, "proposed"),
    ):
        flat = torch.nn.functional.pad((points - centre) @ directions, (0, 1))
        flat = flat + 0.015 * Random(0, "cpu").normal(*flat.shape)  # Points on a grid coincide.
        axes.scatter(flat[:, 0], flat[:, 1], size, color, alpha=0.6, linewidths=0, label=label)
    axes.set(xlabel="first principal component", ylabel="second principal component")
    axes.figure.legend(frameon=False, loc="outside upper center", ncols=2)
