import os
from pathlib import Path

import pytest
import torch
from problems import DEVICES

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session", params=DEVICES)
def device(request):
    return torch.device(request.param)


@pytest.fixture(scope="session", params=[torch.float32, torch.float64], ids=["f32", "f64"])
def like(request, device):
    return {"dtype": request.param, "device": device}


def folder_from(variable):
    if not os.environ.get(variable):
        pytest.skip(f"needs real data: set {variable}")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def real_data():
    return folder_from("BOTORCH_ICT_DATA")


@pytest.fixture(scope="session")
def design_bench_data():
    return folder_from("DESIGN_BENCH_DATA")
