"""Importance-aware co-teaching and cost-aware acquisition for BoTorch.

Names are imported on first use, so that the command line answers without loading PyTorch, and a
model loads without pandas or BoTorch's registry of acquisition functions.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from botorch_ict.acquisition.input_constructors import *  # noqa: F403
    from botorch_ict.api import *  # noqa: F403
    from botorch_ict.tables.propose import *  # noqa: F403
else:
    _QUICKEST_FIRST = ("api", "acquisition.input_constructors", "tables.propose")

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return __dir__()
        for module in () if name.startswith("_") else _modules():
            if name in module.__all__:
                return getattr(module, name)
        raise AttributeError(f"module 'botorch_ict' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted(name for module in _modules() for name in module.__all__)

    def _modules() -> Any:
        return (import_module(f"botorch_ict.{path}") for path in _QUICKEST_FIRST)
