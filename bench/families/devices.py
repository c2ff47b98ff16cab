"""Puts a peer on the device that clkit is using."""

from typing import Any

import native
from model import UnavailableError


def opencl_context() -> Any:
    import pyopencl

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
