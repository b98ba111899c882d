"""Co-teaching: students choose each other's pseudo-labelled points."""

import torch
from torch import Tensor


def small_loss_indices(predictions: Tensor, labels: Tensor, keep: int) -> Tensor:
    """Pick the points on which each student agrees most with the labeller.

    Args:
        predictions: `students x M x m` predictions.
        labels: `M x m` pseudo-labels.
        keep: How many points each student passes on (the paper's K).

    Returns:
        `students x keep` indices into the M points.
    """
    return (predictions - labels).square().sum(-1).topk(keep, largest=False).indices


def exchange(predictions: Tensor, labels: Tensor, keep: int) -> Tensor:
    """Hand each student's picks to all the others.

    Returns:
        `students x M`: each point's share of a student's loss. With two students that is 1/K for
        the other's picks. With more, a point counts once for each student that picked it.
    """
    picks = small_loss_indices(predictions, labels, keep)
    picked = torch.zeros_like(predictions[..., 0]).scatter_(1, picks, 1.0)
    return (picked.sum(0) - picked) / (keep * (len(picked) - 1))
