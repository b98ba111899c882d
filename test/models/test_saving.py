import copy
import os
import pickle

import pytest
import torch
from botorch.models.transforms import ChainedOutcomeTransform, Log, Normalize, Standardize
from botorch.models.transforms.input import ChainedInputTransform, Log10, Warp
from problems import DEVICES, bowl, close, fitted, two_bowls, uniform

from botorch_ict import ICTModel, fit_ict_model


def assert_same(first, second, tolerance=0.0):
    X = uniform(5, seed=4) + 0.01
    a, b = (m.posterior(X.to(m.train_X), observation_noise=True) for m in (first, second))
    close(a.mean, b.mean.to(a.mean), tolerance)
    close(a.variance, b.variance.to(a.mean), tolerance)
    assert first.summary == second.summary


def test_state_dict_deepcopy_and_pickle_round_trip(like):
    model = fitted(600, **like)
    fresh = ICTModel(model.train_X, model.train_Y)
    fresh.load_state_dict(model.state_dict())
    for twin in (fresh, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert_same(model, twin)


@pytest.mark.parametrize("target", DEVICES)
def test_a_conditioned_model_loads_on_any_device(target, like, tmp_path):
    X = uniform(2, seed=3, **like)
    model = fitted(60, two_bowls, **like).condition_on_observations(X, two_bowls(X) + 1)
    model.save(tmp_path / "model.pt")
    loaded = ICTModel.load(tmp_path / "model.pt", device=target)
    assert_same(model, loaded, 1e-5)
    assert_same(model, copy.deepcopy(model).to(target), 1e-5)
    assert (loaded.train_X.dtype, str(loaded.train_X.device)) == (like["dtype"], target)


def test_common_transforms_are_rebuilt_and_others_asked_for(tmp_path):
    X, path = uniform(20) + 0.01, tmp_path / "model.pt"
    inputs = ChainedInputTransform(log=Log10([0]), unit=Normalize(3, indices=[0, 2]))
    outcomes = ChainedOutcomeTransform(log=Log(), unit=Standardize(1))
    model = fit_ict_model(ICTModel(X, bowl(X).exp(), None, None, outcomes, inputs), seed=0)
    model.save(path)
    loaded = ICTModel.load(path)
    query = X[:3] + 0.1
    assert torch.equal(loaded.member_predictions(query), model.member_predictions(query))
    model = fit_ict_model(ICTModel(X, bowl(X), input_transform=Warp(3, [0])), seed=0)
    model.save(path)
    with pytest.raises(ValueError, match="Warp.*input_transform="):
        ICTModel.load(path)
    assert_same(model, ICTModel.load(path, input_transform=Warp(3, [0])))


class Trap:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


def test_damaged_newer_and_executable_files_are_refused(tmp_path):
    path = tmp_path / "model.pt"
    fitted().save(path)
    whole, archive = path.read_bytes(), torch.load(path, weights_only=True)
    at = whole.index(fitted().train_X.numpy().tobytes())
    for content in (b"", whole[:-500], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            ICTModel.load(path)
    torch.save(archive | {"version": 99}, path)
    with pytest.raises(ValueError, match="version 99, which is newer"):
        ICTModel.load(path)
    torch.save(archive | {"content": Trap(tmp_path / "ran")}, path)
    with pytest.raises(ValueError, match="damaged"):
        ICTModel.load(path)
    assert not (tmp_path / "ran").exists()


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def fail(content, file):
        file.write(b"half")
        raise OSError("disk full")

    fitted().save(tmp_path / "model.pt")
    monkeypatch.setattr(torch, "save", fail)
    with pytest.raises(OSError, match="disk full"):
        fitted(15).save(tmp_path / "model.pt")
    assert [path.name for path in tmp_path.iterdir()] == ["model.pt"]
    assert_same(fitted(), ICTModel.load(tmp_path / "model.pt"))
