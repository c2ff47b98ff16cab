"""What several families' peers share. Each runs on the device that clkit is using, and on all of it."""

import os
from collections.abc import Callable
from typing import Any

import native
import numpy as np
import scipy.fft
from model import (
    IS_DOUBLE,
    Array,
    Contest,
    Goal,
    Peer,
    Runner,
    UnavailableError,
    Workload,
    last_axes,
    rotation,
)


def opencl_context() -> Any:
    import pyopencl

    if IS_DOUBLE:
        raise UnavailableError("pyFAI and silx work in single precision")
    for platform in pyopencl.get_platforms():
        for device in platform.get_devices():
            if device.name.strip() == native.device().name:
                return pyopencl.Context([device])
    raise UnavailableError(f"PyOpenCL does not list {native.device().name}")


def _require_same_card(cuda_name: str | None) -> None:
    if cuda_name != native.device().name:
        raise UnavailableError(f"CUDA's first device is {cuda_name or 'missing'}, not {native.device().name}")


def import_torch() -> Any:
    import torch

    _require_same_card(torch.cuda.get_device_name() if torch.cuda.is_available() else None)
    return torch


def import_cupy() -> Any:
    import cupy

    _require_same_card(
        cupy.cuda.runtime.getDeviceProperties(0)["name"].decode() if cupy.is_available() else None
    )
    return cupy


def cupy_runner(call: Callable[[], object], output: Any) -> Runner:
    return Runner(call, output.get, import_cupy().cuda.runtime.deviceSynchronize)


def thread_count() -> int:
    return len(os.sched_getaffinity(0))


def import_pyfftw() -> Any:
    # Or FFTW's idle threads spin, and slow the work between two transforms.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    import pyfftw

    return pyfftw


def measured_fftw_plan(source: Array, output: Array, rank: int, direction: str = "FFTW_FORWARD") -> Any:
    """Planning overwrites both arrays."""
    return import_pyfftw().FFTW(source, output, last_axes(rank), direction, ["FFTW_MEASURE"], thread_count())


def measured_fftw(data: Array, output: Array, rank: int) -> Callable[[], None]:
    """A call that transforms the next copy of `data` forward into `output`."""
    pyfftw = import_pyfftw()
    plan = measured_fftw_plan(pyfftw.empty_aligned(data.shape, data.dtype), output, rank)
    inputs = rotation(data, lambda values: pyfftw.byte_align(values.copy()))

    def call() -> None:
        plan.update_arrays(next(inputs), output)
        plan.execute()

    return call


def has_factors_up_to(largest_prime: int, length: int) -> bool:
    for factor in range(2, largest_prime + 1):
        while length % factor == 0:
            length //= factor
    return length == 1


def one_call_peer(job: Workload, function: Callable[[Array], Any]) -> Runner:
    """For a library that plans, pads and allocates in each call."""
    inputs = rotation(job.data, np.copy)

    def call() -> Array:
        with scipy.fft.set_workers(thread_count()):
            return np.asarray(function(next(inputs)))

    return Runner(call, call)


def fourier_contest_on_cpu(fftw_peer: Peer, scipy_peer: Peer, **extra_peers: Peer) -> Contest:
    """FFTW is shown, but these targets are set against SciPy."""
    peers = {"FFTW": fftw_peer, "SciPy": scipy_peer}
    return Contest(peers, Goal(1, "SciPy"), Goal(2, "SciPy"), extra_peers=extra_peers)
