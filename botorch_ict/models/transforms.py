"""Describe BoTorch's transforms as plain values, so that saved models hold no code."""

import inspect
from typing import Any

from botorch.models.transforms import input as inputs
from botorch.models.transforms import outcome as outcomes
from torch import Tensor, nn

_CHAINS = (inputs.ChainedInputTransform, outcomes.ChainedOutcomeTransform)
_KNOWN = {
    kind.__name__: kind
    for kind in (
        *_CHAINS,
        inputs.Normalize,
        inputs.InputStandardize,
        inputs.Log10,
        outcomes.Standardize,
        outcomes.Log,
        outcomes.Power,
        outcomes.Bilog,
    )
}


def describe_transform(transform: nn.Module | None) -> dict[str, Any] | None:
    """The transform's class and constructor arguments. What it learned is in its state dict."""
    if transform is None:
        return None
    kind = type(transform)
    if kind not in _KNOWN.values():
        return {"class": kind.__name__}
    if kind in _CHAINS:
        links = {name: describe_transform(link) for name, link in transform.named_children()}
        return {"class": kind.__name__, "links": links}
    arguments = {}
    for name in inspect.signature(kind).parameters:
        value = getattr(transform, name, getattr(transform, f"_{name}", None))
        if value is not None and name != "batch_shape":
            arguments[name] = value.detach().clone() if isinstance(value, Tensor) else value
    if "indices" in arguments:
        arguments["indices"] = arguments["indices"].tolist()
    return {"class": kind.__name__, "arguments": arguments}


def rebuild_transform(description: dict[str, Any] | None, argument: str) -> Any:
    """Make the transform that `describe_transform` described, for the named `argument`."""
    if description is None:
        return None
    if "links" in description:
        links = description["links"].items()
        arguments = {name: rebuild_transform(link, argument) for name, link in links}
    elif "arguments" in description:
        arguments = description["arguments"]
    else:
        raise ValueError(
            f"The model was saved with a {description['class']}, which a file cannot rebuild "
            f"without running code. Pass a new one as ICTModel.load(path, {argument}=...)."
        )
    return _KNOWN[description["class"]](**arguments)
