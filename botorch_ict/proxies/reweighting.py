"""Meta-learned weights for pseudo-labelled points (the paper's Eq. 6 to 8)."""

import torch
from torch import Tensor

from botorch_ict.proxies.config import ICTConfig
from botorch_ict.proxies.network import Pass
from botorch_ict.proxies.precision import fast_products
from botorch_ict.proxies.rows import Rows
from botorch_ict.utils.rows import chunk_rows


def offline_alignment(
    forward: Pass, errors: list[Tensor], ahead: Tensor, rows: Rows, batch: Tensor | None
) -> Tensor:
    """aᵢ = ⟨∇L(θ*), ∇ℓᵢ(θ)⟩ as `students x M`.

    Args:
        forward: The students' pass over the M points, at θ.
        errors: Its errors.
        ahead: The `students x P` parameters θ*.
        rows: The offline data.
        batch: The `students x b` rows that L is taken over, or `None` for all.
    """
    network = forward.network
    if batch is None:
        batch = torch.arange(len(rows.inputs), device=ahead.device)
    size = max(8192 if ahead.is_cuda else 512, chunk_rows(len(ahead) * sum(network.sizes)))
    total = ahead.new_zeros(forward.output.shape[:2])
    for chunk in batch.split(size, -1):
        with fast_products(network, ahead.device):
            offline = Pass(network, ahead, rows.inputs[chunk])
            pairs = forward.alignment(errors, offline, offline.errors(rows.targets[chunk]))
        total += (pairs * rows.weights[chunk][..., None, :]).sum(-1)
    return total / batch.shape[-1]


def importance_weights(alignment: Tensor, shares: Tensor, config: ICTConfig) -> Tensor:
    """Take Eq. 8's step from ω = 1, in a form that does not depend on the gradients' scale.

    The sign rule, ω = 1 + β sign(a), is Adam's first step. The smooth rule is
    ω = 1 + β tanh(a / mean |a|), the mean being over the student's points.

    Args:
        alignment: `students x M` values of a = ⟨∇L(θ*), ∇ℓᵢ(θ)⟩.
        shares: `students x M` shares of the points in each student's loss.
        config: Gives β and the rule.

    Returns:
        `students x M` non-negative weights.
    """
    if config.meta_rule == "sign":
        step = alignment.sign()
    else:
        typical = (shares * alignment.abs()).sum(-1, keepdim=True)
        step = torch.tanh(alignment / typical.clamp_min(torch.finfo(typical.dtype).tiny))
    return (1 + config.meta_rate * step).clamp_min(0)
