"""Files of each format version, which every later release must open. Never remake them."""

from pathlib import Path

import pandas as pd
import pytest
from problems import close, uniform

from botorch_ict import BudgetedOptimizer, ICTModel, propose

SAVED = Path(__file__).parent / "saved"


def test_a_version_1_model_predicts_what_it_did():
    model, X = ICTModel.load(SAVED / "model-v1.pt"), uniform(2, seed=1)
    close(model.posterior(X).mean[:, 0], [-0.407909, -0.523407])
    close(model.posterior(X).variance[:, 0].sqrt(), [0.070096, 0.035729])
    close(model.member_predictions(X).sum(), -3.138395)


def test_a_version_2_model_predicts_what_it_did():
    model = ICTModel.load(SAVED / "model-v2.pt")
    close(model.member_predictions(model.train_X[:2] / 2).mean(0)[:, 0], [0.5844, 0.5373], 1e-4)
    close(model.posterior(model.train_X[:2] / 2).mean[:, 0], [0.4317, 0.3599], 1e-4)


def test_a_version_1_optimizer_keeps_its_progress():
    optimizer = BudgetedOptimizer.load(SAVED / "optimizer-v1.pt")
    assert (optimizer.spent, optimizer.best[1], len(optimizer.pending)) == (2.0, 1.5, 1)


def test_a_version_1_table_model_predicts_what_it_did():
    table = pd.read_csv(SAVED / "table-v1.csv")
    listed = table[:1].assign(hours=5)
    batch = propose(table, "yield", 1, model=SAVED / "table-v1.pt", candidates=listed)
    assert batch["yield_mean"][0] == pytest.approx(59.37074, 1e-5)
