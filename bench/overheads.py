"""What clkit costs beyond its kernels: starting a command, and profiling."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import native
import numpy as np
from families.filters import Convolution
from model import Shape, noise
from timing import batch_seconds, median_ms

START_UP_LIMIT_MS = 30
PROFILING_LIMIT_PERCENT = 2
PROFILED_SHAPE = (4096, 4096)
SHORTEST_PROFILED_JOB_MS = 1
COMMANDS = {
    "sigma-clip": ["sigma-clip", "tiny.npy"],
    "beam": ["beam", "tiny.npy", "--kernel", "3px", "-o", "smooth.npy", "--force"],
}


@dataclass
class Overhead:
    ms: float
    baseline_ms: float
    excess: float
    limit: float
    unit: str  # Of the excess and its limit.


def in_turns(
    first: Callable[[], float], second: Callable[[], float], turns: int
) -> tuple[float, float, float]:
    """The medians of both and of their difference. Taking turns cancels a drifting clock or load."""
    pairs = [(first(), second()) for _ in range(turns)]
    return median(a for a, _ in pairs), median(b for _, b in pairs), median(a - b for a, b in pairs)


def start_up(command: str) -> Overhead:
    clkit: list[str | Path] = [native.build_dir() / "clkit", *COMMANDS[command]]
    open_device: list[str | Path] = [native.build_dir() / "bench" / "open-device", native.device().name]
    with TemporaryDirectory() as folder:
        np.save(Path(folder, "tiny.npy"), noise((32, 32)))

        def run_ms(words: list[str | Path]) -> float:
            return native.run_program(words, folder)[0] * 1e3

        run_ms(clkit)
        if json.loads(native.run_program([*clkit, "--json"], folder)[1])["programs"]["compiled"]:
            raise RuntimeError("the second run compiled from source")
        times = in_turns(lambda: run_ms(clkit), lambda: run_ms(open_device), turns=9)
        return Overhead(*times, START_UP_LIMIT_MS, "ms")


def profiling(shape: Shape) -> Overhead:
    """On a convolution, repeated until it makes a job of a millisecond; each job collects its profile."""
    workload = Convolution(shape, kernel_side=63)
    profiled, plain = native.runner(workload, profile=True), native.runner(workload)
    for runner in (profiled, plain):
        batch_seconds(runner, 1)
    call_ms = median_ms(plain)
    calls = ceil(SHORTEST_PROFILED_JOB_MS / call_ms)
    ms, baseline_ms, excess_ms = in_turns(
        lambda: batch_seconds(profiled, calls) * 1e3,
        lambda: batch_seconds(plain, calls) * 1e3,
        turns=max(25, round(300 / (calls * call_ms))),
    )
    return Overhead(ms, baseline_ms, 100 * excess_ms / baseline_ms, PROFILING_LIMIT_PERCENT, "%")
