"""Clocks and meters for speed.py."""

import math
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from torch.utils.flop_counter import FlopCounterMode

COMMAND = [sys.executable, "-c", "import sys, botorch_ict.cli as c; sys.exit(c.main())"]
# A child's peak memory starts from its parent's, so commands get a small parent.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Row(NamedTuple):
    """What was timed, the peak memory in GB, and the baseline with its seconds."""

    what: str
    seconds: float
    memory: float = math.nan
    baseline: str = ""
    reference: float = math.nan

    def against(self, baseline: str, reference: float) -> "Row":
        """The same row with a baseline."""
        return self._replace(baseline=baseline, reference=reference)


@dataclass
class Bench:
    """Where a case computes, and a folder for its files."""

    device: str
    folder: Path

    def time(self, work: Callable[[], object], repeats: int = 1) -> float:
        """The mean seconds of `work`, after one unmeasured call if it is repeated."""
        if repeats > 1:
            work()
        start = self._clock()
        for _ in range(repeats):
            work()
        return (self._clock() - start) / repeats

    def row(self, what: str, work: Callable[[], object], repeats: int = 1, scale: float = 1) -> Row:
        """Time `scale` calls of `work`, and note the process's peak memory so far."""
        seconds = scale * self.time(work, repeats)
        return Row(what, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)

    def share_of_peak(self, work: Callable[[], object], seconds: float) -> str:
        """The rate of the matrix products that `work` does in `seconds`, beside a square one's."""
        with FlopCounterMode(display=False) as counter:
            work()
        return f"{counter.get_total_flops() / seconds / self._peak:.0%} of the float32 matmul rate"

    def process(self, what: str, *command: object) -> Row:
        """Time a whole process."""
        start = time.perf_counter()
        launch = [sys.executable, "-c", LAUNCHER, *map(str, command)]
        peak = int(subprocess.run(launch, capture_output=True, check=True).stdout) / 1e6
        return Row(what, time.perf_counter() - start, peak)

    @cached_property
    def _peak(self) -> float:
        square = torch.randn(2048, 2048, device=self.device)
        return 2 * 2048**3 / self.time(lambda: square @ square, 5)

    def _clock(self) -> float:
        if self.device != "cpu":
            torch.cuda.synchronize()
        return time.perf_counter()
