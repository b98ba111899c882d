"""Meta-learned weights for pseudo-labelled points (the paper's Eq. 6 to 8)."""

import torch
from torch import Tensor

from botorch_ict.proxies.config import ICTConfig
from botorch_ict.proxies.network import Network
from botorch_ict.proxies.rows import Rows
from botorch_ict.proxies.training import loss_gradient
from botorch_ict.utils.rows import chunk_rows


def offline_gradient(network: Network, theta: Tensor, rows: Rows, batch: Tensor | None) -> Tensor:
    """∇L(θ) as `students x P`, on the `students x b` rows in `batch` or on all of D."""
    if batch is not None:
        return loss_gradient(network, theta, rows, batch)
    everything = torch.arange(len(rows.inputs), device=theta.device)
    total = torch.zeros_like(theta)
    least = 8192 if theta.is_cuda else 1024
    for chunk in everything.split(max(least, chunk_rows(len(theta) * sum(network.sizes)))):
        total.add_(loss_gradient(network, theta, rows, chunk), alpha=len(chunk) / len(everything))
    return total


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
