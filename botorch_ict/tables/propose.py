"""`propose`: from a table of experiments to the next batch."""

import sys
from collections.abc import Sequence
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from botorch_ict.acquisition.analytic import LogExpectedImprovementWithCost
from botorch_ict.generation.candidates import generate_candidates
from botorch_ict.models.cost import CostModelGP
from botorch_ict.models.fit import fit_ict_model
from botorch_ict.models.ict import ICTModel
from botorch_ict.space.design_space import DesignSpace
from botorch_ict.tables import assessment, saved
from botorch_ict.tables.candidates import CandidateList
from botorch_ict.tables.experiments import (
    CANDIDATE_ROW,
    DISTANCE,
    Experiments,
    prediction_names,
    read_experiments,
)
from botorch_ict.tables.limits import check_limit
from botorch_ict.tables.overrides import Overrides
from botorch_ict.tables.reading import Reader, Source
from botorch_ict.tables.report import check_report_tools, write_report
from botorch_ict.tables.writing import check_outputs, to_csv
from botorch_ict.utils.checks import check_count, check_device, check_number
from botorch_ict.utils.files import PathLike, atomic_path
from botorch_ict.utils.random import resolve_seed
from botorch_ict.utils.rows import nearest_distance

__all__ = ["propose"]

_DIVERSITY = 1.0
_USUAL_BATCH = 24


def propose(
    frame: Source,
    target: str | Sequence[str],
    n: int | None = None,
    seed: int | None = 0,
    *,
    minimize: bool | str | Sequence[str] = False,
    sequence: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    space: DesignSpace | PathLike | None = None,
    candidates: Source | None = None,
    cost: str | None = None,
    budget: float | None = None,
    diversity: float | None = None,
    output: PathLike | None = None,
    report: PathLike | None = None,
    save_model: PathLike | None = None,
    model: PathLike | None = None,
    device: str | torch.device = "cpu",
    encoding: str = "utf-8",
    verbose: bool = True,
) -> pd.DataFrame:
    """Propose the next experiments for a table of past ones.

    Args:
        frame: A DataFrame, or the path of a CSV, TSV, gzip, Parquet or xlsx file. Rows with an
            empty target are pending, and are not proposed again.
        target: The column to maximize, or several for a batch along their Pareto front.
        n: The number of proposals. By default it is 24, or as many as are left in the space.
        seed: The same seed gives the same batch.
        minimize: Minimize all targets, or those named.
        sequence: Columns of fixed-length sequences.
        ignore: Columns that are no inputs.
        space: A `DesignSpace` or a TOML file, which overrides what is inferred for its columns.
        candidates: A DataFrame or file of designs to rank, in place of a search.
        cost: A column of measured costs. The batch is then chosen by expected improvement per cost.
        budget: The most that the batch is expected to cost, which can make it smaller than `n`.
        diversity: As in `generate_candidates`. It is 1 by default, or 0 with candidates.
        output: Where to write the batch as CSV.
        report: Where to write an HTML page with plots and a back-test.
        save_model: Where to save the fitted model.
        model: A saved model to reuse. It takes in any rows that the table has gained.
        device: Where to compute, such as "cuda".
        encoding: That of text files.
        verbose: Print the inferred space and the model's held-out scores to stderr.

    Returns:
        The inputs; each target's predicted `_mean` and `_std`; and `distance_to_data`, in which a
        whole range or one changed letter counts as one. `attrs["held_out"]` has the scores.
    """
    options: dict[str, Any] = {"allow_fewer": n is None}
    n = _USUAL_BATCH if n is None else n
    check_count("n", n)
    check_limit("proposals", n)
    seed, device, targets = resolve_seed(seed), check_device(device), _names(target)
    if budget is not None:
        check_number("budget", budget, positive=True)
        if cost is None:
            raise ValueError("A budget needs a cost column; name it with cost (--cost).")
    if cost is not None and len(targets) > 1:
        raise ValueError(
            "A cost-aware batch takes one target. For several, make the cost one of them."
        )
    if output is not None and str(output).lower().endswith((".xlsx", ".parquet", ".gz", ".tsv")):
        raise ValueError(f"The batch is written as CSV, so {output} needs another ending.")
    check_outputs([output, report, save_model], [frame, space, candidates, model])
    if report is not None:
        if str(report).lower().endswith((".pdf", ".docx", ".xlsx", ".png")):
            raise ValueError(f"The report is written as HTML, so {report} needs another ending.")
        check_report_tools()
    overrides = Overrides.of(space)
    text = [n for n, s in overrides.columns.items() if s.get("type") in ("categorical", "sequence")]
    text = [str(name) for name in (*text, *_names(sequence))]
    experiments = read_experiments(
        Reader(list(map(str, targets)), text, encoding).read(frame),
        targets,
        minimize=minimize if isinstance(minimize, bool) else _names(minimize),
        sequences=_names(sequence),
        ignore=_names(ignore),
        cost=cost,
        overrides=overrides,
    )

    def say(message: object) -> None:
        if verbose:
            print(message, file=sys.stderr)

    say(experiments.describe())
    region, listed = experiments.space, None
    if candidates is not None:
        listed = CandidateList(
            candidates, Reader(list(map(str, region.columns)), text, encoding), experiments
        )
    if model is None:
        fitted = ICTModel(experiments.X.to(device), experiments.Y.to(device))
        fit_ict_model(fitted, region, seed)
        test = assessment.held_out_predictions(fitted, region, seed)
    else:
        fitted, test = saved.load_model(model, experiments, device)
        say(
            f"Reusing {model}, and taking in {len(fitted.train_X) - len(fitted.folds):,} rows that "
            "are newer than its fit and its scores. Leave the model out to fit afresh."
        )
    scores = assessment.scores(test, experiments.targets)
    say(assessment.verdict(scores))
    if save_model is not None:
        saved.save_model(save_model, fitted, test, experiments)

    options["pending"] = experiments.pending.to(device)
    if listed is not None:
        region, options["choices"] = listed.space, listed.chunks
    cost_model = _cost_model(experiments, device)
    if cost_model is not None:
        best = fitted.train_Y.max()
        options["acq_function"] = LogExpectedImprovementWithCost(fitted, best, cost_model)
        if budget is not None:
            options |= {"budget": budget, "cost_model": cost_model.expected}
    if diversity is None:
        diversity = _DIVERSITY if listed is None else 0.0
    X = generate_candidates(fitted, region, n, seed, diversity=diversity, **options)

    if listed is not None and listed.excluded:
        say(f"Left out {listed.excluded:,} of the candidates, which are outside the given space.")
    if len(X) < n and budget is None:
        say(f"Only {len(X)} designs are left to propose. A space file can widen the space.")
    batch = _batch_frame(X, region, fitted, experiments)
    if cost_model is not None and len(X):
        costs = cost_model.expected(X[:, None])[:, 0]
        batch[prediction_names(experiments.cost)[0]] = _readable(costs)
        say(f"{len(batch)} proposals, expected to cost {float(costs.sum()):.4g} in all.")
    if listed is not None and len(X):
        batch[CANDIDATE_ROW] = listed.rows_of(X)
    batch.attrs["held_out"] = scores
    if output is not None:
        with atomic_path(output) as scratch:
            scratch.write_bytes(to_csv(batch))
    if report is not None:
        write_report(report, experiments, fitted, test, batch, X, seed)
        say(f"Wrote the report to {report}.")
    return batch


def _names(names: Any) -> list[Any]:
    return list(names) if isinstance(names, list | tuple | pd.Index) else [names]


def _cost_model(experiments: Experiments, device: torch.device) -> CostModelGP | None:
    if experiments.costs is None:
        return None
    known = ~experiments.costs.isnan()
    return CostModelGP(experiments.X[known].to(device), experiments.costs[known].to(device))


def _batch_frame(
    X: Tensor, space: DesignSpace, model: ICTModel, experiments: Experiments
) -> pd.DataFrame:
    columns = space.decode(X)
    if not len(X):
        names = [name for target in experiments.targets for name in prediction_names(target)]
        return pd.DataFrame(columns=[*columns, *names, DISTANCE])
    posterior = model.posterior(X[:, None], observation_noise=True)
    means = posterior.mean[:, 0].cpu() * experiments.signs
    deviations = posterior.variance[:, 0].cpu().sqrt()
    for j, target in enumerate(experiments.targets):
        for name, values in zip(prediction_names(target), (means, deviations), strict=True):
            columns[name] = _readable(values[:, j])
    scale = experiments.distance_scale.to(X.device)
    columns[DISTANCE] = _readable(nearest_distance(X, model.train_X, scale))
    return pd.DataFrame(columns)


def _readable(values: Tensor) -> list[float]:
    return [float(f"{value:.7g}") for value in values.tolist()]
