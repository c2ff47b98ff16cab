"""Operations that touch each value once, and so should run at the speed of a copy."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, cast

import numpy as np
from model import (
    COMPLEX,
    COPY_RATE,
    REAL,
    TO_FILE,
    Array,
    Case,
    Contest,
    Goal,
    Peers,
    Runner,
    Shape,
    UnavailableError,
    Workload,
    neighbours_of,
    noise,
    rotation,
)

from families.peers import import_cupy, opencl_context

SIDE = 8192
FACTOR = 1.0001  # Applied in place thousands of times, so it must stay near 1.


class Streaming(Workload):
    """NumPy is both the oracle and the peer on a CPU."""

    in_place = False

    def compute(self, data: Array, output: Array) -> None:
        raise NotImplementedError

    def expected(self) -> Array:
        output = np.empty(self.output_shape, REAL)
        self.compute(self.data, output)
        return output


class Gradient(Streaming):
    def __init__(self, shape: Shape) -> None:
        super().__init__("gradient", noise(shape), (2, *shape))

    def compute(self, data: Array, output: Array) -> None:
        np.subtract(data[..., 1:, :], data[..., :-1, :], out=output[0, ..., :-1, :])
        np.subtract(data[..., 1:], data[..., :-1], out=output[1, ..., :-1])
        output[0, ..., -1, :] = output[1, ..., -1] = 0

    def command(self) -> Sequence[object]:
        return "gradient", self.data, *TO_FILE


class Divergence(Streaming):
    def __init__(self, shape: Shape) -> None:
        super().__init__("divergence", noise((2, *shape)), shape)
        # As in any gradient. silx is only right on such fields.
        self.data[0, ..., -1, :] = self.data[1, ..., -1] = 0

    def compute(self, data: Array, output: Array) -> None:
        np.add(data[0], data[1], out=output)
        output[..., 1:, :] -= data[0, ..., :-1, :]
        output[..., 1:] -= data[1, ..., :-1]

    def command(self) -> Sequence[object]:
        return "divergence", self.data, *TO_FILE


class Scale(Streaming):
    in_place = True

    def __init__(self, shape: Shape) -> None:
        super().__init__("scale", noise(shape), shape, {"factor": FACTOR})

    def compute(self, data: Array, output: Array) -> None:
        np.multiply(data, REAL(FACTOR), out=output)

    def command(self) -> Sequence[object]:
        return "scale", self.data, "--by", FACTOR, *TO_FILE


class Add(Streaming):
    in_place = True

    def __init__(self, shape: Shape) -> None:
        super().__init__("add", noise(shape), shape, operand=noise(shape, seed=1))

    def compute(self, data: Array, output: Array) -> None:
        np.add(data, cast(Array, self.operand), out=output)

    def command(self) -> Sequence[object]:
        return "add", self.data, self.operand, *TO_FILE


def array_peer(job: Streaming, upload: Callable[[Array], Any] = np.copy) -> Runner:
    """NumPy's functions pass CuPy's arrays on to CuPy."""
    inputs = rotation(job.data, upload)
    output = upload(np.empty(job.output_shape, REAL))
    if (operand := job.operand) is not None:
        job = copy(job)
        job.operand = upload(operand)

    def call() -> None:
        nonlocal output
        data = next(inputs)
        if job.in_place:
            output = data
        job.compute(data, output)

    return Runner(call, lambda: output)


def cupy_peer(job: Streaming) -> Runner:
    cupy = import_cupy()
    runner = array_peer(job, cupy.asarray)
    return Runner(runner.call, lambda: cupy.asnumpy(runner.result()), cupy.cuda.runtime.deviceSynchronize)


def silx_peer(job: Gradient | Divergence) -> Runner:
    """silx keeps the two components of a field interleaved, as complex numbers."""
    import pyopencl.array
    from silx.opencl.linalg import LinAlg

    if min(job.data.ndim, len(job.output_shape)) > 2:
        raise UnavailableError("silx takes one plane")
    plan = LinAlg(job.data.shape[-2:], ctx=opencl_context())
    upload = partial(pyopencl.array.to_device, plan.queue)
    if isinstance(job, Divergence):
        fields = rotation(job.data[0] + COMPLEX(1j) * job.data[1], upload)
        return Runner(
            lambda: plan.divergence(next(fields), plan.d_image), plan.d_image.get, plan.queue.finish
        )

    def result() -> Array:
        field = plan.d_gradient.get()
        return np.stack([field.real, field.imag])

    images = rotation(job.data, upload)
    return Runner(lambda: plan.gradient(next(images), plan.d_gradient), result, plan.queue.finish)


def case(
    name: str, workload: Callable[[Shape], Workload], opencl_peers: Peers, must: float, aim: float
) -> Case:
    return Case(
        name,
        workload,
        (SIDE, SIDE),
        gpu=Contest({**opencl_peers, "CuPy": cupy_peer}, Goal(must, COPY_RATE), Goal(aim, COPY_RATE)),
        cpu=Contest({"NumPy": array_peer}, extra_peers=opencl_peers),
        neighbours=neighbours_of(SIDE),
        takes_planes=True,
    )


CASES = (
    case("Gradient", Gradient, {"silx": silx_peer}, must=0.88, aim=0.97),
    case("Divergence", Divergence, {"silx": silx_peer}, must=0.88, aim=0.97),
    case("Scale", Scale, {}, must=0.92, aim=0.99),
    case("Add", Add, {}, must=0.92, aim=0.99),
)
