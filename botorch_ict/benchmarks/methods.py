"""The methods to compare, each a configuration of the library or a trivial baseline."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from botorch.acquisition import PosteriorMean
from botorch.utils.sampling import manual_seed
from torch import Tensor

from botorch_ict.generation.candidates import generate_candidates
from botorch_ict.generation.paper import paper_ascent
from botorch_ict.generation.problem import Measured
from botorch_ict.models.fit import fit_ict_model
from botorch_ict.models.gp import fit_gp
from botorch_ict.models.ict import ICTModel
from botorch_ict.proxies.config import ICTConfig
from botorch_ict.space.domain import Domain, Space
from botorch_ict.utils.random import Random

_GP_ROWS = 1000
_GP_SECONDS = 60


class Offline(NamedTuple):
    """All that a method may see: the space, `n x d` designs and their `n x 1` outcomes."""

    space: Space
    X: Tensor
    Y: Tensor


Method = Callable[[Offline, int, int], Tensor]


@dataclass(frozen=True)
class Ensembled:
    """A method built on an `ICTModel`. Those with the same proxies can share their training.

    Attributes:
        changes: Fields of the config to set, as pairs.
        paper: Start from `ICTConfig.paper`, and use the paper's ascent, repeats and all.
        climb: What that ascent climbs: the proxies' "mean", their "min", or the "first" alone.
    """

    changes: tuple[tuple[str, Any], ...] = ()
    paper: bool = False
    climb: str = "mean"

    def config(self, data: Offline) -> ICTConfig:
        """The settings for a task."""
        return self.settings(discrete=bool(Domain(data.space, data.X).one_hot.sizes))

    def settings(self, discrete: bool) -> ICTConfig:
        """The settings for a discrete or a continuous task."""
        return replace(
            ICTConfig.paper(discrete) if self.paper else ICTConfig(), **dict(self.changes)
        )

    def with_changes(self, **changes: Any) -> "Ensembled":
        """The same method with more fields of the config set."""
        return replace(self, changes=tuple((dict(self.changes) | changes).items()))

    def fit(self, data: Offline, seed: int, proxies: ICTModel | None = None) -> ICTModel:
        """Fit the model, from trained proxies if there are any."""
        model = ICTModel(data.X, data.Y, self.config(data))
        return fit_ict_model(model, data.space, seed, proxies=proxies)

    def search(self, model: ICTModel, data: Offline, n: int, seed: int) -> Tensor:
        """Propose `n x d` designs."""
        if not self.paper:
            return generate_candidates(model, data.space, n, seed)

        def objective(X: Tensor) -> Tensor:
            members = model.member_predictions(X)[..., 0]
            return {"mean": members.mean(0), "min": members.amin(0), "first": members[0]}[
                self.climb
            ]

        return paper_ascent(model, objective, Domain(data.space, data.X), n)

    def __call__(self, data: Offline, n: int, seed: int) -> Tensor:
        """Fit and search."""
        return self.search(self.fit(data, seed), data, n, seed)


def gaussian_process(data: Offline, n: int, seed: int) -> Tensor:
    """Our search on the mean of a `SingleTaskGP`, fitted to 1,000 rows for at most a minute."""
    X, Y = data.X.double(), data.Y.double()
    rows = Random(seed, X.device).permutation(len(X))[:_GP_ROWS]
    with manual_seed(seed):
        model = fit_gp(X[rows], Y[rows], Domain(data.space, X).bounds, seconds=_GP_SECONDS)
    return generate_candidates(
        model, data.space, n, seed, acq_function=PosteriorMean(model), measured=X
    )


def random_designs(data: Offline, n: int, seed: int) -> Tensor:
    """Designs drawn uniformly from the space."""
    return Domain(data.space, data.X).sample(n, Random(seed, data.X.device, stream=4))


def random_unseen(data: Offline, n: int, seed: int) -> Tensor:
    """Random designs that are not in the data."""
    domain, random = Domain(data.space, data.X), Random(seed, data.X.device, stream=5)
    measured, X = Measured(data.X, None, None, domain, random), domain.bounds[:0]
    for _ in range(1000):
        drawn = domain.sample(n, random)
        X = torch.cat([X, drawn[~measured.includes(drawn)]])
        if len(X) >= n:
            break
    return X[:n]


def top_of_data(data: Offline, n: int, seed: int) -> Tensor:
    """The best training rows, unchanged."""
    return data.X[data.Y[:, 0].topk(min(n, len(data.Y))).indices]


def centre(data: Offline, n: int, seed: int) -> Tensor:
    """The centre of a continuous box; nothing for other spaces."""
    domain = Domain(data.space, data.X)
    return domain.bounds.mean(0).expand(0 if domain.has_discrete else n, -1)


_PLAIN = {"coteach": False, "reweight": False}
_PAPER = Ensembled(paper=True)
TRIVIAL: dict[str, Method] = {
    "random": random_designs,
    "random-unseen": random_unseen,
    "top-of-data": top_of_data,
    "centre": centre,
}
METHODS: dict[str, Method] = {
    "default": Ensembled(),
    "no-ict": Ensembled().with_changes(**_PLAIN),
    "paper": _PAPER,
    "paper-no-coteach": _PAPER.with_changes(coteach=False),
    "paper-no-reweight": _PAPER.with_changes(reweight=False),
    "grad": replace(_PAPER, climb="first").with_changes(**_PLAIN),
    "mean": _PAPER.with_changes(**_PLAIN),
    "min": replace(_PAPER, climb="min").with_changes(**_PLAIN),
    "gp": gaussian_process,
    **TRIVIAL,
}
