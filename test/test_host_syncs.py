"""The hot loops never read a tensor's values on the host, which on a GPU would mean a wait."""

import pytest
import torch
from problems import bowl
from torch.utils._python_dispatch import TorchDispatchMode

from botorch_ict import (
    Categorical,
    Continuous,
    DesignSpace,
    ICTConfig,
    ICTModel,
    Levels,
    fit_ict_model,
    generate_candidates,
)
from botorch_ict.generation import continuous
from botorch_ict.space.domain import Domain
from botorch_ict.utils.random import Random

NUMBERS = [Continuous("a", 0, 1), Continuous("b", 0, 1), Continuous("c", 0, 1)]
SPACES = [NUMBERS, [*NUMBERS, Levels("d", [1, 2, 5]), Categorical("e", ["x", "y", "z"])]]
READS = ("_local_scalar_dense", "is_nonzero", "nonzero", "equal", "masked_select", "_unique2")


class Waits(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        name = func.__name__.split(".")[0]
        indices = args[1] if name in ("index", "index_put", "index_put_") else ()
        self.count += name in READS or any(i is not None and i.dtype == torch.bool for i in indices)
        return func(*args, **kwargs or {})


def waits(work):
    with Waits() as mode:
        work()
    return mode.count


def table(variables, device):
    space = DesignSpace(variables)
    X = Domain(space, space.bounds.to(device)).sample(40, Random(0, device))
    return space, X, bowl(X[:, :3])


@pytest.mark.parametrize("variables", SPACES)
def test_more_epochs_and_steps_of_co_teaching_add_no_waits(variables, device, monkeypatch):
    # Calibration takes as many steps as its optimizer wants, on the host.
    monkeypatch.setattr("botorch_ict.models.fit.fit_residuals", lambda *a: a[4].folds[:0])
    space, X, Y = table(variables, device)
    models = [ICTModel(X, Y, ICTConfig(epochs=k, steps=k)) for k in (2, 3)]
    short, long = (waits(lambda m=model: fit_ict_model(m, space, 0)) for model in models)
    assert 0 < short == long


@pytest.mark.parametrize("variables", SPACES)
def test_more_steps_of_ascent_add_no_waits(variables, device, monkeypatch):
    space, X, Y = table(variables, device)
    model, counts = fit_ict_model(ICTModel(X, Y), space, 0), []
    for steps in (16, 32):
        monkeypatch.setattr(continuous, "_STEPS", steps)
        counts.append(waits(lambda: generate_candidates(model, space, 1, 0)))
    assert 0 < counts[0] == counts[1]
