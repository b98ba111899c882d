import pytest
import torch
from problems import close

from botorch_ict.models import calibration
from botorch_ict.models.likelihood import Anchors


@pytest.mark.parametrize(("error", "top"), [(0.0, 1.0), (0.5, 0.96)])
def test_only_accurate_proxies_are_vouched_for_up_to_the_best_row(error, top):
    predictions = torch.linspace(0, 1, 101, dtype=torch.float64)
    targets = predictions + error * (-1) ** torch.arange(101)
    unseen = torch.ones(1, 101, dtype=torch.bool)
    anchors = Anchors(predictions[:, None], targets, predictions[None], unseen, None)
    close(calibration.tested_extent(anchors), [1 - top, top])
