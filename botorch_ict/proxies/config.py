"""The settings of ICT."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from botorch_ict.utils.checks import check_choice, check_count, check_number


@dataclass(frozen=True, kw_only=True)
class ICTConfig:
    """How the proxies are built, trained and fine-tuned. `None` means sized to the data.

    Attributes:
        members: The number of proxies, at least three.
        width: The units in each hidden layer.
        depth: The number of hidden layers.
        activation: "silu" or "relu".
        plain: Only standardize inputs and outcomes, encode letters as the paper's logits, and
            use no skip connections.
        epochs: If set, train as the paper does: hold out a tenth of the rows, run this many
            epochs, and keep each proxy's best by Pearson correlation. Otherwise train for a step
            budget, with weight decay, weight averaging and early stopping.
        batch_size: The rows in a training step.
        learning_rate: Adam's peak rate in training.
        coteach: Let each student pick the points that the others learn from.
        reweight: Weight those points by Eq. 8. With both off there is no fine-tuning.
        steps: Fine-tuning steps, the paper's T.
        trajectories: How many of the best rows start a trajectory.
        ascent_rate: A trajectory's step in deviations of the inputs, the paper's η.
        sample_around: Draw the points around the "trajectory" or around rows of the "data".
        samples: The points drawn in a step, the paper's M.
        keep: How many of them each student picks, the paper's K.
        noise: How far from their centre they are drawn, the paper's γ.
        finetune_rate: Adam's rate in fine-tuning, the paper's α.
        label_weight: With safeguards, the weight of the pseudo-labels' loss beside that of real
            rows. Zero gives a control that takes the same steps on real rows alone.
        meta_rate: How far a weight can move from one, the paper's β.
        meta_rule: "sign" moves every weight that far; "smooth" moves it by the evidence.
        meta_rows: The rows drawn for Eq. 8's loss, or `None` for all.
        safeguards: Keep trajectories and points inside the space, mix real rows into each update,
            lower α for accurate proxies, and undo steps that raise the held-out error.
        search: The default search of `generate_candidates`: "auto", or the "paper"'s ascent.
    """

    members: int = 5
    width: int | None = None
    depth: int | None = None
    activation: Literal["silu", "relu"] = "silu"
    plain: bool = False
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    coteach: bool = True
    reweight: bool = True
    steps: int | None = None
    trajectories: int = 16
    ascent_rate: float = 0.1
    sample_around: Literal["trajectory", "data"] = "trajectory"
    samples: int = 128
    keep: int = 64
    noise: float = 0.1
    finetune_rate: float = 2e-4
    label_weight: float = 1.0
    meta_rate: float = 0.8
    meta_rule: Literal["smooth", "sign"] = "smooth"
    meta_rows: int | None = 128
    safeguards: bool = True
    search: Literal["auto", "paper"] = "auto"

    def __post_init__(self) -> None:
        check_count("members", self.members, least=3)
        for name in ("trajectories", "samples", "keep"):
            check_count(name, getattr(self, name))
        for name in ("width", "depth", "epochs", "batch_size", "steps", "meta_rows"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        for name in ("ascent_rate", "finetune_rate"):
            check_number(name, getattr(self, name), positive=True)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, positive=True)
        for name in ("noise", "label_weight", "meta_rate"):
            check_number(name, getattr(self, name))
        for name in ("plain", "coteach", "reweight", "safeguards"):
            check_choice(name, getattr(self, name), (True, False))
        check_choice("activation", self.activation, ("silu", "relu"))
        check_choice("sample_around", self.sample_around, ("trajectory", "data"))
        check_choice("meta_rule", self.meta_rule, ("smooth", "sign"))
        check_choice("search", self.search, ("auto", "paper"))
        if self.keep > self.samples:
            raise ValueError(f"keep ({self.keep}) must not exceed samples ({self.samples}).")

    @classmethod
    def paper(cls, discrete: bool = False, **changes: Any) -> Self:
        """The settings of Yuan et al. (2023), with none of our safeguards.

        Args:
            discrete: Use the settings for discrete tasks.
            **changes: Fields to set otherwise, such as `width=256` or `coteach=False`.
        """
        settings = cls(
            members=3,
            width=2048,
            depth=2,
            activation="relu",
            plain=True,
            epochs=200,
            batch_size=128,
            learning_rate=0.1,
            steps=100 if discrete else 200,
            trajectories=1,
            ascent_rate=1e-1 if discrete else 1e-3,
            finetune_rate=1e-3,
            meta_rate=0.3 if discrete else 0.2,
            meta_rule="sign",
            meta_rows=None,
            safeguards=False,
            search="paper",
        )
        return replace(settings, **changes)

    def without_ict(self) -> Self:
        """The settings that train the same proxies and stop there."""
        training = ("members", "width", "depth", "activation", "plain", "epochs")
        kept = {name: getattr(self, name) for name in (*training, "batch_size", "learning_rate")}
        return type(self)(coteach=False, reweight=False, **kept)

    def finetune_steps(self, rows: int) -> int:
        """T for a table of this many rows."""
        return self.steps or min(20, max(4, rows // 200))
