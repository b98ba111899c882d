"""Importance-aware co-teaching and cost-aware acquisition for BoTorch.

Names are imported on first use, so that the command line answers without loading PyTorch, and a
model loads without pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from botorch_ict.api import *  # noqa: F403
    from botorch_ict.tables.propose import propose as propose
else:

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return __dir__()
        if name == "propose":
            return import_module("botorch_ict.tables.propose").propose
        if not name.startswith("_") and name in __dir__():
            return getattr(import_module("botorch_ict.api"), name)
        raise AttributeError(f"module 'botorch_ict' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted([*import_module("botorch_ict.api").__all__, "propose"])
