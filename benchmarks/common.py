"""What the benchmark scripts share."""

import argparse
import os
import warnings
from pathlib import Path

warnings.simplefilter("ignore")
os.environ["PYTHONWARNINGS"] = "ignore"  # For the worker processes.


def parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with the options that every script takes."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--full", action="store_true", help="the full profile, not the quick one")
    result.add_argument("--workers", type=int, default=2, help="parallel processes")
    result.add_argument("--resume", type=Path, help="a folder that keeps finished runs")
    result.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("BOTORCH_ICT_DATA"),
        help="the folder with landscapes/ and costs/ (default: $BOTORCH_ICT_DATA)",
    )
    return result
