"""24 proposals from 300 mediocre Buchwald-Hartwig reactions, beside a GP, BayBE and chance."""

import importlib.util
import time

import pandas as pd
import torch
from botorch.acquisition import PosteriorMean
from common import parser

from botorch_ict import Categorical, DesignSpace, generate_candidates, propose
from botorch_ict.benchmarks.jobs import format_mean, format_table, run_jobs
from botorch_ict.models.gp import fit_gp


def with_gp(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The unseen reactions with the highest mean under a `SingleTaskGP` on one-hot inputs."""
    space = DesignSpace(Categorical(name, sorted(set(rows[name]))) for name in rows.columns[:-1])
    X = space.encode(rows)
    model = fit_gp(X, torch.tensor(rows[["yield"]].to_numpy()), space.bounds)
    batch = generate_candidates(
        model, space, 24, seed, acq_function=PosteriorMean(model), measured=X
    )
    return pd.DataFrame(space.decode(batch))


def with_baybe(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """BayBE's default campaign on one-hot inputs."""
    from baybe import Campaign
    from baybe.parameters import CategoricalParameter
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget

    parameters = [CategoricalParameter(name, sorted(set(rows[name]))) for name in rows.columns[:-1]]
    space, objective = SearchSpace.from_product(parameters), NumericalTarget("yield").to_objective()
    campaign = Campaign(space, objective, allow_recommending_already_measured=False)
    campaign.add_measurements(rows)
    return campaign.recommend(24)


def run(method: str, seed: int, path: str) -> list[float]:
    """The best and the median true yield, and the seconds taken."""
    torch.manual_seed(seed)
    table = pd.read_csv(path)
    rows = table[table["yield"] < table["yield"].quantile(0.9)].sample(300, random_state=seed)
    choose = {
        "propose": lambda rows, seed: propose(rows, "yield", 24, seed, verbose=False),
        "SingleTaskGP": with_gp,
        "BayBE": with_baybe,
        "random": lambda rows, seed: table.drop(rows.index).sample(24, random_state=seed),
    }[method]
    start = time.perf_counter()
    batch = choose(rows, seed)
    seconds = time.perf_counter() - start
    yields = batch[table.columns[:-1]].merge(table)["yield"]
    return [yields.max(), yields.median(), seconds]


def main() -> None:
    """Print the means over seeds. BayBE is run if it is installed."""
    args = parser(__doc__).parse_args()
    path, seeds = (
        str(args.data / "landscapes/buchwald_hartwig.csv.gz"),
        range(8 if args.full else 2),
    )
    methods = ["propose", "SingleTaskGP", "random"] + ["BayBE"] * bool(
        importlib.util.find_spec("baybe")
    )
    rows = [["Method", "Best", "Median", "Seconds"]]
    for method in methods:
        jobs = [(method, seed, path) for seed in seeds]
        results = run_jobs(run, jobs, workers=args.workers, resume=args.resume)
        rows.append([method, *(format_mean(column, 1) for column in zip(*results, strict=True))])
    print(format_table(rows))
    print(f"The 90th percentile is {pd.read_csv(path)['yield'].quantile(0.9):.1f}.")


if __name__ == "__main__":
    main()
