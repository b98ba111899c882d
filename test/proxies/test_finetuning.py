from dataclasses import replace

import naive_ict
import pytest
import torch
from problems import bowl, close, uniform

from botorch_ict import ICTConfig
from botorch_ict.proxies import precision
from botorch_ict.proxies.finetuning import CoTeaching
from botorch_ict.proxies.network import Network, Pass
from botorch_ict.proxies.reweighting import offline_alignment
from botorch_ict.proxies.rows import SEEN_BY_ALL, SEEN_BY_NONE, Rows
from botorch_ict.proxies.training import train
from botorch_ict.proxies.warp import Warp
from botorch_ict.utils.random import Random

SMALL = ICTConfig.paper(samples=24, keep=8, finetune_rate=1e-2)


def setting(config, device, n=50, m=1, held=0):
    X = 2 * uniform(n, device=device) - 1
    Y = torch.cat([bowl(X) + 2, X[:, :1]], 1)[:, :m]
    folds = torch.full((n,), SEEN_BY_ALL, device=device)
    folds[:held] = SEEN_BY_NONE
    network = Network((3, *[16] * (config.depth or 2), m), config.activation, not config.plain)
    theta = network.initialize(config.members, Random(0, device)).double()
    return network, theta, Rows(X, Y, torch.ones_like(X[:, 0]), folds, config.members, Warp())


@pytest.mark.parametrize(
    ("changes", "m"),
    [
        ({}, 1),
        ({"coteach": False}, 1),
        ({"reweight": False}, 1),
        ({"members": 5, "meta_rate": 1.5}, 1),
        ({"members": 4, "meta_rule": "smooth", "activation": "silu"}, 2),
        ({"plain": False, "depth": 3, "activation": "silu"}, 1),
        ({"safeguards": True, "meta_rows": 64, "label_weight": 0.3}, 1),
        ({"meta_rule": "smooth", "safeguards": True, "meta_rows": 64}, 1),
    ],
)
def test_fast_path_matches_the_naive_twin(changes, m, device):
    config = replace(SMALL, **changes)
    network, theta, rows = setting(config, device, m=m)
    nets = naive_ict.to_modules(network, theta)
    optimizers = [torch.optim.Adam(net.parameters(), config.finetune_rate) for net in nets]
    fast = CoTeaching(network, theta, rows, config, Random(0, device))
    for step in range(3):
        points = uniform(config.samples, seed=step + 1, device=device)
        for labeller in range(config.members):
            lesson = fast.teach(labeller, points)
            twin = naive_ict.teach(
                nets, optimizers, labeller, points, rows.inputs, rows.targets, config
            )
            for (given, omega), shares, weights in zip(
                twin, lesson.shares, lesson.weights, strict=True
            ):
                close(shares, given.bincount(minlength=config.samples).double() / len(given), 1e-12)
                close(weights[given], omega, 1e-6)
            close(theta, naive_ict.to_theta(nets), 1e-6)


def test_meta_gradient_matches_autograd_through_the_lookahead(device):
    network, theta, rows = setting(SMALL, device, n=3000)
    points, labels, alpha = uniform(9, seed=1, device=device), rows.targets[:9], 0.05
    forward = Pass(network, theta, points)
    errors = forward.errors(labels)
    ahead = theta - alpha * forward.gradient(errors, theta.new_tensor(1 / 9))
    alignment = offline_alignment(forward, errors, ahead, rows, None)
    for net, row in zip(naive_ict.to_modules(network, theta), alignment, strict=True):
        twin = naive_ict.meta_gradient(net, points, labels, rows.inputs, rows.targets, alpha)
        close(-alpha / 9 * row, twin, 1e-11)


@pytest.mark.parametrize("rule", ["sign", "smooth"])
def test_corrupted_pseudo_labels_get_the_low_weights(rule, device):
    config = ICTConfig(coteach=False, meta_rule=rule, meta_rows=None, finetune_rate=0.05)
    network, theta, rows = setting(config, device, n=300, held=30)
    theta, _ = train(network, theta, rows, config, Random(0, device), warm=False)
    points = 2 * uniform(64, seed=1, device=device) - 1
    labels = bowl(points) + 2
    labels[:16] += 3
    teaching = CoTeaching(network, theta, rows, config, Random(0, device))
    weights = teaching.lesson(torch.arange(1, 5, device=device), points, labels).weights
    assert weights[:, :16].mean() < 0.4 < 0.8 < weights[:, 16:].mean()


def test_harmful_steps_are_undone(device):
    config = ICTConfig(finetune_rate=30.0)
    network, theta, rows = setting(config, device, n=300, held=30)
    theta, _ = train(network, theta, rows, config, Random(0, device), warm=False)
    before, points = theta.clone(), 5 * uniform(128, device=device)
    teaching = CoTeaching(network, theta, rows, config, Random(0, device))
    assert teaching.run(iter([points] * 2), 2, lambda lesson: None) == 0
    assert torch.equal(theta, before)


@pytest.mark.parametrize("silent", [0, 500])
def test_wide_gradients_match_autograd_with_silent_units_left_out(silent, device):
    network, X = Network((3, 600, 600, 1), "relu"), uniform(20, device=device)
    theta = network.initialize(3, Random(0, device)).double()
    network.layers(theta)[1][1].fill_(1.0)[..., :silent] = -100
    forward, stale = Pass(network, theta, X), torch.ones_like(theta)
    gradient = forward.gradient(forward.errors(bowl(X)), theta.new_ones(1), stale)
    nets = naive_ict.to_modules(network, theta)
    for net in nets:
        naive_ict.losses(net, X, bowl(X)).sum().backward()
        for parameter in net.parameters():
            parameter.data = parameter.grad
    close(gradient, naive_ict.to_theta(nets), 1e-9)


def test_alignments_hold_in_reduced_precision(device, monkeypatch):
    _, _, rows = setting(SMALL, device)
    rows = replace(rows, **{k: getattr(rows, k).float() for k in ("inputs", "targets", "weights")})
    network = Network((3, 1024, 64, 1), "relu")
    theta = network.initialize(3, Random(0, device))
    forward = Pass(network, theta, rows.inputs[:8])
    alignments = []
    for reduced in (False, True):
        monkeypatch.setattr(precision, "has_bfloat16", lambda device, reduced=reduced: reduced)
        errors = forward.errors(rows.targets[:8])
        alignments.append(offline_alignment(forward, errors, theta, rows, None))
    assert 0 < (alignments[1] - alignments[0]).norm() < 0.03 * alignments[0].norm()


@pytest.mark.parametrize("width", [16, 1024])
def test_training_follows_plain_adam_when_replayed_or_in_reduced_precision(
    width, device, monkeypatch
):
    monkeypatch.setattr(precision, "has_bfloat16", lambda device: True)
    config = ICTConfig.paper(width=width, epochs=1, learning_rate=1e-4, batch_size=16)
    _, _, rows = setting(config, device, n=120, held=20)
    rows = replace(rows, **{k: getattr(rows, k).float() for k in ("inputs", "targets", "weights")})
    network = Network((3, width, width, 1), "relu")
    start = network.initialize(3, Random(0, device))
    theta, steps = train(network, start, rows, config, Random(1, device), warm=False)
    nets, batches = naive_ict.to_modules(network, start), rows.batches(16, Random(1, device))
    adam = torch.optim.Adam([p for net in nets for p in net.parameters()], 1e-4)
    for _ in range(steps):
        adam.zero_grad()
        for net, batch in zip(nets, next(batches), strict=True):
            naive_ict.losses(net, rows.inputs[batch], rows.targets[batch]).mean().backward()
        adam.step()
    moved = naive_ict.to_theta(nets) - start
    assert (theta - start - moved).norm() < (0.1 if width > 16 else 1e-3) * moved.norm()
