"""`ICTModel`: an ensemble of co-taught proxies with a Gaussian posterior."""

import copy
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Self

import torch
from botorch.acquisition.objective import PosteriorTransform
from botorch.models.model import FantasizeMixin, Model
from botorch.models.transforms.input import InputTransform
from botorch.models.transforms.outcome import OutcomeTransform
from botorch.posteriors import Posterior
from torch import Tensor

from botorch_ict.models.migration import FORMAT_VERSION, upgrade
from botorch_ict.models.posterior import gaussian_posterior
from botorch_ict.models.predictor import Predictor
from botorch_ict.models.summary import FitSummary
from botorch_ict.models.transforms import describe_transform, rebuild_transform
from botorch_ict.proxies.config import ICTConfig
from botorch_ict.utils.checks import check_finite, check_matrix, check_points
from botorch_ict.utils.files import PathLike, read_archive, write_archive
from botorch_ict.utils.state import FittedState

MIN_ROWS = 4


class ICTModel(FittedState, Model, FantasizeMixin):
    """A BoTorch model whose mean is an ICT ensemble, corrected by a small Gaussian process.

    The constructor only checks and stores the data; `fit_ict_model` trains. Inputs and outcomes
    may have any units. Results follow the dtype of the query.

    Args:
        train_X: `n x d` designs, at least four.
        train_Y: `n x m` outcomes.
        config: The settings; `ICTConfig()` by default.
        train_Yvar: `n x m` known noise variances. Without them the noise is learned.
        outcome_transform: Applied to the outcomes before fitting, and undone in the posterior.
        input_transform: Applied to all designs. Its parameters, if any, are not trained.

    Example:
        >>> from botorch_ict import fit_ict_model
        >>> X = torch.linspace(0, 1, 30, dtype=torch.float64)[:, None]
        >>> model = fit_ict_model(ICTModel(X, torch.sin(6 * X)), seed=0)
        >>> round(model.posterior(torch.tensor([[0.25]])).mean.item(), 1)
        1.0
    """

    likelihood = None  # `FantasizeMixin` looks here for fixed noise; the posterior supplies it.
    outcome_transform: OutcomeTransform
    input_transform: InputTransform
    train_X: Tensor
    train_Y: Tensor
    train_Yvar: Tensor | None
    folds: Tensor
    cold_rows: Tensor
    untouched_rows: Tensor
    fit_record: Tensor

    def __init__(
        self,
        train_X: Tensor,
        train_Y: Tensor,
        config: ICTConfig | None = None,
        train_Yvar: Tensor | None = None,
        outcome_transform: OutcomeTransform | None = None,
        input_transform: InputTransform | None = None,
    ) -> None:
        super().__init__("folds", "cold_rows", "untouched_rows", "fit_record")
        if not isinstance(config, ICTConfig | None):
            raise TypeError(
                f"config must be an ICTConfig, got {type(config).__name__}. "
                "Pass noise variances by name, as train_Yvar."
            )
        _check_data(train_X, train_Y, train_Yvar)
        self.config = config or ICTConfig()
        for name, data in (("train_X", train_X), ("train_Y", train_Y), ("train_Yvar", train_Yvar)):
            self.register_buffer(name, None if data is None else data.detach().to(train_X.dtype))
        self.predictor = Predictor(self.config)
        if outcome_transform is not None:
            self.outcome_transform = outcome_transform
        if input_transform is not None:
            self.input_transform = input_transform
        self.to(train_X.device)
        self.transformed_data()

    @property
    def num_outputs(self) -> int:
        """The number of outcomes, m."""
        return self.train_Y.shape[-1]

    @property
    def train_inputs(self) -> tuple[Tensor]:
        """`(train_X,)`, where code written for a GP looks for it."""
        return (self.train_X,)

    @property
    def batch_shape(self) -> torch.Size:
        """Empty, except for a model conditioned on batches of observations."""
        return self.predictor.batch_shape

    @property
    def summary(self) -> FitSummary:
        """What the fit did."""
        self.check_fitted()
        record = self.fit_record.tolist()
        return FitSummary(*map(int, record[:4]), *record[4:])

    def check_fitted(self) -> None:
        """Raise unless the model has been fitted."""
        if not self.fit_record.numel():
            raise RuntimeError("model is not fitted: call fit_ict_model(model) first.")

    def posterior(
        self,
        X: Tensor,
        output_indices: list[int] | None = None,
        observation_noise: bool | Tensor = False,
        posterior_transform: PosteriorTransform | None = None,
    ) -> Posterior:
        """The joint posterior at `batch x q x d` designs, differentiable in them.

        Args:
            X: The designs.
            output_indices: The outputs to return; all by default.
            observation_noise: Whether to add the model's noise, or `batch x q x m` variances to
                add, in the units that any outcome transform gives.
            posterior_transform: Applied last.
        """
        model = self if output_indices is None else self.subset_output(output_indices)
        points = self._points(X)
        posterior = gaussian_posterior(model.predictor, points, observation_noise, X.dtype)
        if hasattr(model, "outcome_transform"):
            transform = model.outcome_transform
            if X.dtype != self.train_Y.dtype:
                transform = copy.deepcopy(transform).to(X.dtype)
            posterior = transform.untransform_posterior(posterior, X=points)
        if posterior_transform is not None:
            return posterior_transform(posterior=posterior, X=points.to(X))
        return posterior

    def posterior_mean(self, X: Tensor, *, check: bool = True) -> Tensor:
        """The `n x m` posterior means at `n x d` designs, without the cost of variances.

        Without `check` the designs are taken to be finite, which spares a wait for a GPU.
        """
        if hasattr(self, "outcome_transform") or self.batch_shape or X.ndim != 2:
            return self.posterior(X).mean
        return self.predictor.mean(self._points(X, check)).to(X)

    def member_predictions(self, X: Tensor, *, check: bool = True) -> Tensor:
        """Each proxy's predictions at `n x d` designs, as `members x n x m` in Y's units."""
        points = self._points(X, check)
        Y = self.predictor.members(points.flatten(0, -2)).unflatten(1, points.shape[:-1])
        if hasattr(self, "outcome_transform"):
            Y = self.outcome_transform.untransform(Y, X=points)[0]
        return Y.to(X)

    def condition_on_observations(self, X: Tensor, Y: Tensor, noise: Tensor | None = None) -> Self:
        """A new model that has also observed `Y` at `X`, by Bayes' rule and without training.

        Observations without a batch also join `train_X` and `train_Y`, so a refit learns them.

        Args:
            X: `batch x k x d` designs.
            Y: `fantasies x batch x k x m` outcomes; the leading dimensions are optional.
            noise: `batch x k x m` noise variances, in the units that any outcome transform gives.
                By default they are the model's own.
        """
        points = self._points(X)
        check_points("Y", Y, self.num_outputs)
        if Y.shape[-2] != X.shape[-2]:
            raise ValueError(f"Y must have X's {X.shape[-2]} rows, got shape {tuple(Y.shape)}.")
        if noise is not None:
            check_points("noise", noise, self.num_outputs, variances=True)
        other = self.shallow_copy()
        if not X.shape[-2]:
            return other
        transform = getattr(self, "outcome_transform", None)
        targets = Y if transform is None else transform(Y, X=points)[0]
        other.predictor = self.predictor.condition(points, targets, noise)
        if not other.batch_shape:
            other.train_X = torch.cat([self.train_X, X.detach().to(self.train_X)])
            other.train_Y = torch.cat([self.train_Y, Y.detach().to(self.train_Y)])
            if self.train_Yvar is not None:
                if noise is not None and transform is not None:
                    noise = transform.untransform(targets, noise, X=points)[1]
                added = self.train_Yvar.mean(0) if noise is None else noise.detach()
                other.train_Yvar = torch.cat([self.train_Yvar, added.expand_as(Y).to(self.train_Y)])
        return other

    def subset_output(self, idcs: list[int]) -> Self:
        """A new model with only the outputs numbered in `idcs`."""
        self.check_fitted()
        idcs = list(idcs)
        if not idcs or not all(0 <= i < self.num_outputs for i in idcs):
            raise ValueError(f"Output indices must be from 0 to {self.num_outputs - 1}: {idcs}.")
        other = self.shallow_copy()
        other.predictor, other.train_Y = self.predictor.subset(idcs), self.train_Y[:, idcs]
        if self.train_Yvar is not None:
            other.train_Yvar = self.train_Yvar[:, idcs]
        if hasattr(self, "outcome_transform"):
            other.outcome_transform = self.outcome_transform.subset_output(idcs)
        return other

    def transformed_data(self) -> tuple[Tensor, Tensor, Tensor | None]:
        """Fit the transforms to the training data, and return the transformed X, Y and Yvar."""
        self.train()
        with torch.no_grad():
            X, Y, Yvar = Model.transform_inputs(self, self.train_X), self.train_Y, self.train_Yvar
            if hasattr(self, "outcome_transform"):
                Y, Yvar = self.outcome_transform(Y, Yvar, X=X)
        self.eval()
        check_finite("train_X after input_transform", X)
        check_finite("train_Y after outcome_transform", Y)
        return X, Y, Yvar

    def save(self, path: PathLike) -> None:
        """Write the model and its training data to one file, atomically."""
        write_archive(path, "ICTModel", FORMAT_VERSION, self.describe())

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        device: torch.device | str = "cpu",
        outcome_transform: OutcomeTransform | None = None,
        input_transform: InputTransform | None = None,
    ) -> Self:
        """Read a saved model onto `device`, running no code from the file.

        BoTorch's common transforms are rebuilt. For any other, pass a new instance.
        """
        content = read_archive(path, "ICTModel", FORMAT_VERSION, device)
        return cls.rebuild(content, outcome_transform, input_transform)

    def describe(self) -> dict[str, Any]:
        """The model as tensors and plain values, for `rebuild`."""
        names = ("outcome_transform", "input_transform")
        return {
            "config": {
                k: v.item() if hasattr(v, "item") else v for k, v in asdict(self.config).items()
            },
            # A view would drag the whole tensor behind it, other people's rows included, along.
            "state": {name: tensor.detach().clone() for name, tensor in self.state_dict().items()},
            **{name: describe_transform(getattr(self, name, None)) for name in names},
        }

    @classmethod
    def rebuild(
        cls,
        content: Mapping[str, Any],
        outcome_transform: OutcomeTransform | None = None,
        input_transform: InputTransform | None = None,
    ) -> Self:
        """Make the model that `describe` described."""
        state = content["state"]
        model = cls(
            state["train_X"],
            state["train_Y"],
            ICTConfig(**content["config"]),
            state.get("train_Yvar"),
            outcome_transform
            or rebuild_transform(content["outcome_transform"], "outcome_transform"),
            input_transform or rebuild_transform(content["input_transform"], "input_transform"),
        )
        model.load_state_dict(state)
        return model

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Move or cast the model. A cast changes the data's dtype; the fit keeps its precision."""
        dtype = self.train_X.new_empty(0).to(*args, **kwargs).dtype
        for name in ("train_X", "train_Y", "train_Yvar"):
            if getattr(self, name) is not None:
                setattr(self, name, getattr(self, name).to(dtype))
        for name in ("outcome_transform", "input_transform"):
            if hasattr(self, name):
                getattr(self, name).to(dtype)
        return super().to(*args, **kwargs)

    def float(self) -> Self:
        """Cast to float32, as `to` does."""
        return self.to(torch.float32)

    def double(self) -> Self:
        """Cast to float64, as `to` does."""
        return self.to(torch.float64)

    def _load_from_state_dict(self, *args: Any) -> None:
        state, prefix = args[:2]
        upgrade(state, f"{prefix}predictor.")
        super()._load_from_state_dict(*args)

    def _set_transformed_inputs(self) -> None:
        """Do nothing: the fit, not `eval`, transforms the training inputs."""

    def _points(self, X: Tensor, check: bool = True) -> Tensor:
        """Check a query, and apply the input transform."""
        self.check_fitted()
        if check:
            check_points("X", X, self.train_X.shape[-1])
        if X.device != self.train_X.device:
            raise ValueError(f"X is on {X.device}, but the model is on {self.train_X.device}.")
        if self.training:
            self.eval()  # In training mode, transforms would refit themselves to the query.
        if hasattr(self, "input_transform"):
            return self.input_transform(X.to(self.train_X.dtype))
        return X


def _check_data(X: Tensor, Y: Tensor, Yvar: Tensor | None) -> None:
    check_matrix("train_X", X)
    check_matrix("train_Y", Y, rows=len(X))
    if len(X) < MIN_ROWS:
        raise ValueError(f"train_X has too few rows: {len(X)}, and at least {MIN_ROWS} are needed.")
    if Yvar is not None:
        check_matrix("train_Yvar", Yvar, rows=len(Y), columns=Y.shape[1])
        check_points("train_Yvar", Yvar, Y.shape[1], variances=True)
    for name, data in (("train_Y", Y), ("train_Yvar", Yvar)):
        if data is not None and data.device != X.device:
            raise ValueError(f"{name} is on {data.device}, but train_X is on {X.device}.")
