import dataclasses

import pytest
import torch
from problems import close, uniform

from botorch_ict import DesignSpace, ICTConfig, Sequence
from botorch_ict.proxies.features import Features
from botorch_ict.proxies.rows import SEEN_BY_NONE, Rows, assign_folds, unseen_mask
from botorch_ict.proxies.warp import Warp
from botorch_ict.space.domain import Domain
from botorch_ict.utils.random import Random


def random_dna(length, n=200):
    space = DesignSpace([Sequence("s", length, "ACGT")])
    domain = Domain(space, space.bounds)
    return domain, domain.sample(n, Random(0, "cpu"))


def test_plain_features_are_the_papers_standardized_logits():
    domain, X = random_dna(3)
    logits = (0.6 * X + 0.4 / 4).log().view(-1, 3, 4)
    logits = (logits[..., 1:] - logits[..., :1]).flatten(1)
    expected = (logits - logits.mean(0)) / logits.std(0, correction=0)
    close(Features(plain=True).fit(X, domain)(X, torch.float64), expected, 1e-10)


def test_triplet_features_count_substrings():
    domain, X = random_dna(9)
    features = Features(plain=False).fit(X, domain)
    centre, scale = features.count_moments
    words = [a + b + c for a in "ACGT" for b in "ACGT" for c in "ACGT"]
    strings = domain.space.decode(X)["s"]
    counts = [[sum(s[i : i + 3] == word for i in range(7)) for word in words] for s in strings]
    close(features(X, torch.float64)[:, 36:] * scale + centre, (2 * X.new_tensor(counts)).tanh())


def test_only_columns_that_most_rows_leave_out_are_ingredients():
    X = uniform(400, 5)
    X[100:, 0], X[300:, 1], X[:, 2] = 0, 0, X[:, 2] > 0.9
    X[:, 3] = (X[:, 3] - 0.5) * (X[:, 0] > 0)
    features = Features(plain=False).fit(X, None)
    assert features.ingredients.tolist() == [0]
    close(features(X, torch.float64)[:, -1], 2 * (3 * X[:, 0] / X[:100, 0].median()).tanh())


def test_residues_get_their_properties_where_a_protein_varies():
    space = DesignSpace([Sequence("p", 2, "-YWVTSRKID"), Sequence("dna", 2, "ACGTN")])
    X = space.encode({"p": ["WD", "WK", "WI", "W-"], "dna": ["AC", "GT", "NA", "CC"]})
    U = Features(plain=False).fit(X, Domain(space, X)).residues(X)
    assert U.shape == (4, 3)
    close(U.mean(0), 0.0)
    close((U[2, 0] - U[0, 0]) / (U[1, 0] - U[0, 0]), (4.5 + 3.5) / (-3.9 + 3.5))  # Hydropathy.
    close(U[:, 2] / U[1, 2], [-1, 1, 0, 0])  # Charge.


def test_warp_inverts_inside_the_data_and_is_linear_beyond():
    Y = uniform(500, 2).log() ** 3
    warp = Warp().fit(Y)
    close(warp.inverse(warp(Y)), Y, 1e-9)
    far = warp.inverse(Y.new_tensor([[10.0], [20.0], [30.0]]).expand(-1, 2))
    close(far[2] - far[1], far[1] - far[0], 1e-9)


@pytest.mark.parametrize("designs", [2, 10, 150, 3000])
def test_no_proxy_trains_on_its_held_out_rows_or_their_repeats(designs):
    keys = torch.arange(designs).repeat(3)
    folds = assign_folds(keys, 4, Random(0, "cpu"), tenth=False)
    if designs >= 4:
        assert (folds.view(3, -1) == folds[:designs]).all()
    assert (folds == SEEN_BY_NONE).any() == (len(keys) >= 200)
    batches = Rows(keys, keys, keys, folds, 4, Warp()).batches(64, Random(0, "cpu"))
    drawn = torch.cat([next(batches) for _ in range(50)], 1)
    assert not unseen_mask(folds, 4).gather(1, drawn).any()


def test_paper_config_has_the_papers_settings():
    def settings(c):
        return c.steps, c.ascent_rate, c.finetune_rate, c.meta_rate, c.samples, c.keep, c.noise

    assert settings(ICTConfig.paper()) == (200, 1e-3, 1e-3, 0.2, 128, 64, 0.1)
    assert settings(ICTConfig.paper(discrete=True)) == (100, 0.1, 1e-3, 0.3, 128, 64, 0.1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        ICTConfig().members = 4


@pytest.mark.parametrize(
    "bad",
    [
        {"members": 2},
        {"keep": 129},
        {"width": 0},
        {"noise": -1},
        {"finetune_rate": float("nan")},
        {"meta_rule": "adam"},
        {"steps": 1.5},
    ],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        ICTConfig(**bad)
