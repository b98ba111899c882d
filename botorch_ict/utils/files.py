"""Atomic writes, and the versioned archive that models and optimizers are saved in."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> None:
    """Require a path in an existing folder that is free or holds an ordinary file."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is a folder or a device, not a file.")


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    check_writable(path)
    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
        scratch = Path(folder, target.name)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, scratch)
        scratch.replace(target)


def write_archive(path: PathLike, kind: str, version: int, content: dict[str, Any]) -> None:
    """Save tensors and plain Python values under a kind and a format version."""
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        torch.save({"kind": kind, "version": version, "content": content}, file)


def read_archive(
    path: PathLike, kind: str, version: int, device: torch.device | str
) -> dict[str, Any]:
    """Load what `write_archive` saved onto `device`, running no code from the file."""
    with open(path, "rb") as file:
        try:
            _check_archive(zipfile.ZipFile(file))
            file.seek(0)
            archive = torch.load(file, map_location="cpu", weights_only=True)
            found_kind, found_version = archive["kind"], int(archive["version"])
            content = dict(archive["content"])
        except Exception as error:
            raise ValueError(f"{path} is damaged or is not a saved {kind}.") from error
    if found_kind != kind:
        raise ValueError(f"{path} holds a saved {found_kind}, not a saved {kind}.")
    if found_version > version:
        raise ValueError(
            f"{path} has format version {found_version}, which is newer than this release reads "
            f"({version}). Upgrade botorch_ict."
        )
    return _moved(content, device)


def _check_archive(archive: zipfile.ZipFile) -> None:
    # torch.load skips the checksums, and would load a flipped bit as a wrong weight.
    if (broken := archive.testzip()) is not None:
        raise zipfile.BadZipFile(broken)
    # Before PyTorch 2.6, weights_only does not hold for its tar format or for TorchScript.
    script = any(name.endswith("constants.pkl") for name in archive.namelist())
    if script or archive.infolist()[0].header_offset:
        raise zipfile.BadZipFile("not a plain archive of tensors")


def _moved(value: Any, device: torch.device | str) -> Any:
    if isinstance(value, dict):
        return {key: _moved(item, device) for key, item in value.items()}
    if isinstance(value, list):
        return [_moved(item, device) for item in value]
    return value.to(device) if isinstance(value, torch.Tensor) else value
