"""The largest inputs that `propose` takes."""

LIMITS = {
    "rows": 10_000_000,
    "encoded columns": 50_000,
    "cells (rows × columns)": 500_000_000,
    "proposals": 10_000,
}


def check_limit(what: str, count: int) -> None:
    """Refuse more of `what` than its limit."""
    if count > LIMITS[what]:
        raise ValueError(f"Too many {what}: {count:,} is over the limit of {LIMITS[what]:,}.")


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that is too long, too wide or too large."""
    check_limit("rows", rows)
    check_limit("encoded columns", columns)
    check_limit("cells (rows × columns)", rows * columns)
