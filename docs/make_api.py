"""Write docs/api.md from the docstrings."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import botorch_ict
from botorch_ict import benchmarks


def signature(function: Any) -> str:
    """The parameters as written in the source, without annotations."""
    arguments = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0].args
    arguments.args = [a for a in arguments.args if a.arg not in ("self", "cls")]
    for argument in ast.walk(arguments):
        argument.annotation = None
    return ast.unparse(arguments)


def entries(name: str, item: Any) -> Iterator[str]:
    """The section of one public name, with those of its own public methods."""
    function = item.__init__ if inspect.isclass(item) else item
    ours = inspect.isfunction(function) and "botorch_ict" in function.__code__.co_filename
    yield f"## {name}\n\n" + (f"`{name}({signature(function)})`\n\n" if ours else "")
    yield f"```text\n{inspect.getdoc(item)}\n```\n\n"
    for key, member in vars(item).items() if inspect.isclass(item) else ():
        member = getattr(member, "__func__", member)
        if not key.startswith("_") and (isinstance(member, property) or inspect.isfunction(member)):
            call = "" if isinstance(member, property) else f"({signature(member)})"
            yield f"### `{name}.{key}{call}`\n\n```text\n{inspect.getdoc(member)}\n```\n\n"


def reference() -> str:
    """The page."""
    items = {name: getattr(botorch_ict, name) for name in botorch_ict.__all__}
    items |= {f"benchmarks.{name}": getattr(benchmarks, name) for name in benchmarks.__all__}
    parts = [part for name, item in items.items() if callable(item) for part in entries(name, item)]
    return "# API reference\n\nMade from the docstrings by `docs/make_api.py`.\n\n" + "".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), "utf-8")
