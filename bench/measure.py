"""Checks and times one implementation on one workload."""

from dataclasses import dataclass, field, replace
from typing import Any

import native
from model import Array, Case, Peer, Runner, Shape, UnavailableError, Workload, noise
from timing import batch_seconds, median_ms, warm_up

COPIED_SHAPE = (8192, 16384)


@dataclass
class Measurement:
    ms: float
    error: float  # Against the oracle, as the workload defines it.
    least_bytes: int
    detail: str = ""
    kernels: list[dict[str, Any]] = field(default_factory=list)  # Profile rows, for one call.


class DisagreementError(Exception):
    pass


# The last workload and its oracle's answer, which all implementations of a case share.
_current: dict[tuple[str, Shape], tuple[Workload, Array]] = {}


def _load(case: Case, shape: Shape) -> tuple[Workload, Array]:
    key = case.name, shape
    if key not in _current:
        _current.clear()
        workload = case.workload(shape)
        _current[key] = workload, workload.expected()
    return _current[key]


def checked_runner(workload: Workload, expected: Array, prepare: Peer) -> tuple[Runner, float]:
    """Also returns its error."""
    try:
        runner = prepare(workload)
    except ImportError as error:
        raise UnavailableError(error) from None
    batch_seconds(runner, 1)
    error_found = workload.error(runner.result(), expected)
    if not error_found <= workload.tolerance:
        raise DisagreementError(f"differs from the oracle by {error_found:.1e}")
    return runner, error_found


def measure(case: Case, shape: Shape, prepare: Peer) -> Measurement:
    workload, expected = _load(case, shape)
    runner, error_found = checked_runner(workload, expected, prepare)
    return Measurement(median_ms(runner), error_found, workload.least_bytes(), runner.detail)


def measure_clkit(case: Case, shape: Shape, with_kernels: bool) -> Measurement:
    measurement = measure(case, shape, native.runner)
    if with_kernels:
        runner = native.runner(_load(case, shape)[0], profile=True)
        batch_seconds(runner, 1)
        calls, _ = warm_up(runner)
        measurement.kernels = [
            row | {total: row[total] / calls for total in ("calls", "ms", "bytes")}
            for row in runner.profile()
        ]
    return measurement


def copy_rate(shape: Shape) -> float:
    """GB/s, read plus written: the better of the driver's copy and a plain kernel's."""
    workload = Workload("", noise(shape), shape)

    def copy_ms(operation: str) -> float:
        runner = native.runner(replace(workload, operation=operation))
        batch_seconds(runner, 1)
        return median_ms(runner)

    return workload.least_bytes() / min(copy_ms("driver-copy"), copy_ms("kernel-copy")) / 1e6
