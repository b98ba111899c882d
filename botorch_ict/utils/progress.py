"""Progress bars that show on a terminal or in a notebook, and nowhere else."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(label: str, items: Iterable[Any] | None = None, total: float | None = None) -> Any:
    """Make a bar that appears after a second and is cleared at the end."""
    # The text bar needs no widgets. A notebook's stderr is no terminal, so that is not asked there.
    when = {} if "ipykernel" in sys.modules else {"disable": None}
    return tqdm(items, desc=label, total=total, delay=1.0, leave=False, **when)
