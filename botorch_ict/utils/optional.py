"""Imports of optional dependencies."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import a module, or say which of the package's extras installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}. Install botorch_ict with its extra "
            f"'{extra}' or 'all', as in: pip install '.[{extra}]'"
        ) from error
