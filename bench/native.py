"""Runs clkit through the module built from module/. CLKIT_DEVICE and CLKIT_BUILD_DIR steer it."""

import ctypes
import json
import os
import subprocess
import weakref
from collections.abc import Sequence
from ctypes import c_char_p, c_size_t, c_void_p
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from model import IS_DOUBLE, REAL, Array, Runner, UnavailableError, Workload, as_floats, copies_of


@dataclass(frozen=True)
class Device:
    name: str
    kind: str
    driver: str
    compute_units: int


def build_dir() -> Path:
    return Path(os.environ.get("CLKIT_BUILD_DIR", Path(__file__).resolve().parents[1] / "build")).resolve()


def run_program(words: Sequence[str | Path], folder: str | Path) -> tuple[float, str]:
    """The seconds that it took, and what it printed."""
    start = perf_counter()
    # Not the C library's environment, in which Khronos' ICD loader cuts its list of drivers short.
    finished = subprocess.run(words, cwd=folder, env=os.environ, capture_output=True, text=True, check=False)
    if finished.returncode:
        raise RuntimeError(finished.stderr or f"exit status {finished.returncode}")
    return perf_counter() - start, finished.stdout


@cache
def module() -> ctypes.CDLL:
    path = build_dir() / "bench" / f"libclkit_bench{'_double' * IS_DOUBLE}.so"
    if not path.exists():
        raise FileNotFoundError(
            f"{path} is missing: build the target {path.stem[3:]}, with -DCLKIT_BUILD_BENCH=ON"
        )
    loaded = ctypes.CDLL(str(path))
    loaded.bench_error.restype = c_char_p
    loaded.bench_release.argtypes = [c_void_p]

    def raise_if_null(result: Any, *_: object) -> Any:
        if result is None:
            raise RuntimeError(loaded.bench_error().decode())
        return result

    signatures: list[tuple[Any, Any, list[Any]]] = [
        (loaded.bench_device, c_char_p, []),
        (loaded.bench_operations, c_char_p, []),
        (loaded.bench_prepare, c_void_p, [c_char_p, c_void_p, c_void_p]),
        (loaded.bench_call, c_void_p, [c_void_p]),
        (loaded.bench_wait, c_void_p, [c_void_p]),
        (loaded.bench_profile, c_char_p, [c_void_p]),
        (loaded.bench_download, c_void_p, [c_void_p, c_void_p, c_size_t]),
    ]
    for function, restype, argtypes in signatures:
        function.restype, function.argtypes, function.errcheck = restype, argtypes, raise_if_null
    return loaded


@cache
def device() -> Device:
    return Device(**json.loads(module().bench_device()))


def runner(workload: Workload, profile: bool = False, is_strided: bool = False) -> Runner:
    library = module()
    if workload.operation not in json.loads(library.bench_operations()):
        raise UnavailableError(f"the benchmark module was built without {workload.operation}")
    data = np.ascontiguousarray(as_floats(workload.data), REAL)
    output = np.empty(workload.output_shape, workload.data.dtype)
    output_floats = as_floats(output)
    operand = None if workload.operand is None else np.ascontiguousarray(workload.operand, REAL)
    request = {
        "operation": workload.operation,
        "settings": workload.settings,
        "shape": data.shape,
        "output_shape": output_floats.shape,
        "operand_shape": () if operand is None else operand.shape,
        "copies": copies_of(data),
        "profile": profile,
        "padded_axis": (-2 if np.iscomplexobj(workload.data) else -1) if is_strided else 0,
    }
    job = library.bench_prepare(
        json.dumps(request).encode(), data.ctypes.data, None if operand is None else operand.ctypes.data
    )

    def call() -> None:
        library.bench_call(job)

    def result() -> Array:
        library.bench_download(job, output_floats.ctypes.data, output_floats.size)
        return output

    weakref.finalize(call, library.bench_release, job)
    return Runner(
        call,
        result,
        wait=lambda: library.bench_wait(job),
        profile=lambda: json.loads(library.bench_profile(job)),
    )
