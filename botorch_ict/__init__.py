"""Importance-aware co-teaching and cost-aware acquisition for BoTorch.

Names are imported on first use, so that the command line answers without loading PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from botorch_ict.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        api = import_module("botorch_ict.api")
        if name == "__all__" or name in api.__all__:
            return getattr(api, name)
        raise AttributeError(f"module 'botorch_ict' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(import_module("botorch_ict.api").__all__)
