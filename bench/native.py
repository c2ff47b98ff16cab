"""Runs clkit through the module built from module/. CLKIT_DEVICE and CLKIT_BUILD_DIR steer it."""

import ctypes
import json
import os
import weakref
from ctypes import c_char_p, c_size_t, c_void_p
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from model import Array, Runner, Workload, copies_of


@dataclass(frozen=True)
class Device:
    name: str
    kind: str
    driver: str
    compute_units: int


def build_dir() -> Path:
    return Path(os.environ.get("CLKIT_BUILD_DIR", Path(__file__).resolve().parents[1] / "build")).resolve()


@cache
def module() -> ctypes.CDLL:
    path = build_dir() / "bench" / "libclkit_bench.so"
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: build with -DCLKIT_BUILD_BENCH=ON")
    loaded = ctypes.CDLL(str(path))
    loaded.bench_error.restype = c_char_p
    loaded.bench_release.argtypes = [c_void_p]

    def raise_if_null(result: Any, *_: object) -> Any:
        if result is None:
            raise RuntimeError(loaded.bench_error().decode())
        return result

    signatures: list[tuple[Any, Any, list[Any]]] = [
        (loaded.bench_device, c_char_p, []),
        (loaded.bench_prepare, c_void_p, [c_char_p, c_void_p, c_void_p]),
        (loaded.bench_call, c_void_p, [c_void_p]),
        (loaded.bench_wait, c_char_p, [c_void_p]),
        (loaded.bench_download, c_void_p, [c_void_p, c_void_p, c_size_t]),
    ]
    for function, restype, argtypes in signatures:
        function.restype, function.argtypes, function.errcheck = restype, argtypes, raise_if_null
    return loaded


@cache
def device() -> Device:
    return Device(**json.loads(module().bench_device()))


def runner(workload: Workload, profile: bool = False) -> Runner:
    """With `profile`, the runner's wait() returns the rows of the queue's profile."""
    library = module()
    data = np.ascontiguousarray(workload.data, np.float32)
    operand = None if workload.operand is None else np.ascontiguousarray(workload.operand, np.float32)
    request = {
        "operation": workload.operation,
        "settings": workload.settings,
        "shape": data.shape,
        "output_shape": workload.output_shape,
        "operand_shape": () if operand is None else operand.shape,
        "copies": copies_of(data),
        "profile": profile,
    }
    job = library.bench_prepare(
        json.dumps(request).encode(), data.ctypes.data, None if operand is None else operand.ctypes.data
    )

    def call() -> None:
        library.bench_call(job)

    def result() -> Array:
        output = np.empty(workload.output_shape, np.float32)
        library.bench_download(job, output.ctypes.data, output.size)
        return output

    weakref.finalize(call, library.bench_release, job)
    return Runner(call, result, wait=lambda: json.loads(library.bench_wait(job)))
