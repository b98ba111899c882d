"""The ICT paper's sensitivity study and its A.4 diagnostics, on TF Bind 8."""

from dataclasses import replace

import torch
from common import parser
from torch import Tensor

from botorch_ict import ICTConfig, ICTModel, fit_ict_model
from botorch_ict.benchmarks import METHODS, load_task, run_benchmark
from botorch_ict.benchmarks.jobs import format_mean, format_table, run_jobs
from botorch_ict.proxies.finetuning import Lesson
from botorch_ict.space.domain import Domain

SCALED_DOWN = {"width": 256, "epochs": 10, "meta_rows": 512}
VARIANTS = {
    "keep": (8, 32),
    "finetune_rate": (1e-4, 1e-2),
    "meta_rate": (0.1, 0.9),
    "steps": (20, 50),
    "sample_around": ("data",),
}


def diagnose(name: str, config: ICTConfig, seed: int, device: str) -> dict[str, float]:
    """The squared error of pseudo-labels against the oracle, by what students made of them."""
    task = load_task("tfbind8")
    X, Y = task.X.to(device), task.Y.to(device)
    domain, errors = Domain(task.space, X), {}

    def observe(points: Tensor, labels: Tensor, lesson: Lesson) -> None:
        error = (labels[:, 0] - task.oracle(domain.snap(points).cpu()).to(labels)).square()
        chosen = lesson.shares > 0
        groups = {"selected": chosen, "ignored": ~chosen}
        groups |= {"heavy": chosen & (lesson.weights > 1), "light": chosen & (lesson.weights < 1)}
        # Rounds are compared within themselves, since the errors' size drifts along the walk.
        if all(mask.any() for mask in groups.values()):
            for group, mask in groups.items():
                errors.setdefault(group, []).append(
                    error.expand_as(mask)[mask].mean() / error.mean()
                )

    fit_ict_model(ICTModel(X, Y, config), task.space, seed, observer=observe)
    return {group: float(torch.stack(values).mean()) for group, values in errors.items()}


def main() -> None:
    """Print both tables."""
    arguments = parser(__doc__)
    arguments.add_argument("--paper-size", action="store_true", help="nothing scaled down")
    arguments.add_argument("--device", default="cpu")
    args = arguments.parse_args()
    seeds, scale = 3 if args.full else 1, {} if args.paper_size else SCALED_DOWN
    options = {"workers": args.workers, "resume": args.resume}
    methods = {"paper": METHODS["paper"], "mean": METHODS["mean"]}
    for field, values in VARIANTS.items():
        methods |= {f"{field}={v}": METHODS["paper"].with_changes(**{field: v}) for v in values}
    print(
        run_benchmark(
            ["tfbind8"], methods, seeds=seeds, paper_changes=scale, device=args.device, **options
        )
    )
    configs = {"paper": replace(ICTConfig.paper(discrete=True), **scale), "default": ICTConfig()}
    jobs = [
        (name, config, seed, args.device)
        for name, config in configs.items()
        for seed in range(seeds)
    ]
    results, groups = run_jobs(diagnose, jobs, **options), ("selected", "ignored", "heavy", "light")
    rows = [
        [
            name,
            *(
                format_mean(r.get(g, float("nan")) for r in results[i * seeds : (i + 1) * seeds])
                for g in groups
            ),
        ]
        for i, name in enumerate(configs)
    ]
    print(f"\n{format_table([['Label error / mean', *groups], *rows])}")


if __name__ == "__main__":
    main()
