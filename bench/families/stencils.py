"""Maximum filters and total-variation denoising, where each output depends on a neighbourhood."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import native
import numpy as np
import scipy.ndimage
from model import (
    IS_DOUBLE,
    REAL,
    TO_FILE,
    Array,
    Case,
    Contest,
    Goal,
    Runner,
    Shape,
    UnavailableError,
    Workload,
    largest,
    neighbours_of,
    noise,
    rotation,
)

from families.peers import cupy_runner, import_cupy, one_call_peer

SIDE = 4096
WEIGHT = 0.1
Box = tuple[slice, ...]


class Stencil(Workload):
    """The oracles are slow, so they see patches along the diagonal, each with all that it depends on."""

    reach: int
    rank: int  # Axes before these count planes.

    def compute(self, data: Array) -> Array:
        raise NotImplementedError

    def oracle(self, data: Array) -> Array:
        return self.compute(data)

    def patches(self) -> Iterator[Box]:
        sides = (2,) * (self.data.ndim - self.rank) + ({1: 1 << 16, 2: 256, 3: 40}[self.rank],) * self.rank
        for halves in range(3):
            starts = (
                max(0, extent - side) * halves // 2
                for extent, side in zip(self.data.shape, sides, strict=True)
            )
            yield tuple(slice(start, start + side) for start, side in zip(starts, sides, strict=True))

    def computed_patch(self, patch: Box) -> Array:
        around = patch[: -self.rank] + tuple(
            slice(max(0, part.start - self.reach), part.stop + self.reach) for part in patch[-self.rank :]
        )
        inner = tuple(
            slice(part.start - wide.start, part.stop - wide.start)
            for part, wide in zip(patch, around, strict=True)
        )
        return self.oracle(self.data[around].astype(np.float64))[inner]

    def expected(self) -> Array:
        output = np.zeros(self.data.shape)
        with ThreadPoolExecutor() as pool:
            for patch, values in zip(
                self.patches(), pool.map(self.computed_patch, self.patches()), strict=True
            ):
                output[patch] = values
        return output

    def error(self, result: Array, expected: Array) -> float:
        differences = np.stack([result[patch] - expected[patch] for patch in self.patches()])
        return largest(differences) / largest(expected)


class MaxFilter(Stencil):
    def __init__(self, footprint: Array, shape: Shape) -> None:
        super().__init__("max-filter", noise(shape), shape, operand=footprint, tolerance=0)
        self.footprint = footprint[(None,) * (len(shape) - footprint.ndim)]
        self.reach, self.rank = max(footprint.shape), footprint.ndim

    def compute(self, data: Array) -> Array:
        return np.asarray(scipy.ndimage.maximum_filter(data, footprint=self.footprint))

    def oracle(self, data: Array) -> Array:
        """SciPy's own reflection goes astray where a footprint spans an axis several times."""
        margins = [side // 2 for side in self.footprint.shape]
        maxima = self.compute(np.pad(data, [(margin, margin) for margin in margins], "symmetric"))
        return maxima[tuple(slice(m, m + extent) for m, extent in zip(margins, data.shape, strict=True))]

    def command(self) -> Sequence[object]:
        return "max-filter", self.data, "--footprint", self.footprint.squeeze().astype(np.uint8), *TO_FILE


class Denoising(Stencil):
    def __init__(self, iterations: int, rank: int, shape: Shape) -> None:
        settings = {"weight": WEIGHT, "tolerance": 0, "iterations": iterations, "rank": rank}
        super().__init__("denoise", noise(shape), shape, settings)
        self.reach = self.iterations = iterations
        self.rank = rank

    def compute(self, data: Array) -> Array:
        from skimage import restoration

        if data.ndim > self.rank:
            return np.stack([self.compute(plane) for plane in data])
        chambolle: Callable[..., Array] = restoration.denoise_tv_chambolle
        return chambolle(data, weight=WEIGHT, eps=0, max_num_iter=self.iterations)

    def command(self) -> Sequence[object]:
        options = "--weight", WEIGHT, "--tol", 0, "--iters", self.iterations, *["--volume"] * (self.rank == 3)
        return "denoise", self.data, *options, *TO_FILE


def oracle_peer(job: Stencil) -> Runner:
    return one_call_peer(job, job.compute)


def cupy_peer(job: MaxFilter) -> Runner:
    cupy = import_cupy()
    from cupyx.scipy import ndimage

    inputs = rotation(job.data, cupy.asarray)
    output = cupy.empty(job.data.shape, REAL)
    # Only when given as a size is a box done one axis at a time, with no look at the footprint.
    window = (
        {"size": job.footprint.shape} if job.footprint.all() else {"footprint": cupy.asarray(job.footprint)}
    )
    return cupy_runner(lambda: ndimage.maximum_filter(next(inputs), output=output, **window), output)


def jax_peer(job: Denoising) -> Runner:
    """The whole loop as one compiled program, with no stop test."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax
    import jax.numpy as jnp

    if jax.devices()[0].device_kind != native.device().name:
        raise UnavailableError(f"JAX's first device is {jax.devices()[0].device_kind}")
    jax.config.update("jax_enable_x64", IS_DOUBLE)
    axes = range(job.rank)
    tau = 0.5 / job.rank

    def padded(values: Any, axis: int, before: int, after: int) -> Any:
        return jax.lax.pad(values, 0.0, [(before, after, 0) if a == axis else (0, 0, 0) for a in axes])

    def primal(image: Any, field: list[Any]) -> Any:
        return image - sum(field[a] - padded(field[a], a, 1, -1) for a in axes)

    def denoise(image: Any) -> Any:
        def step(_: int, field: list[Any]) -> list[Any]:
            slopes = [padded(jnp.diff(primal(image, field), axis=a), a, 0, 1) for a in axes]
            divisor = 1 + tau / WEIGHT * jnp.sqrt(sum(slope * slope for slope in slopes))
            return [(field[a] - tau * slopes[a]) / divisor for a in axes]

        return primal(
            image, jax.lax.fori_loop(1, job.iterations, step, [jnp.zeros_like(image) for _ in axes])
        )

    compiled = jax.jit(denoise if job.data.ndim == job.rank else jax.vmap(denoise))
    inputs = rotation(job.data, jnp.asarray)
    latest: list[Any] = [None]

    def call() -> None:
        latest[0] = compiled(next(inputs))

    return Runner(call, lambda: np.asarray(latest[0]), lambda: latest[0].block_until_ready())


def ball(radius: int, power: int) -> Array:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return np.asarray(abs(y) ** power + abs(x) ** power <= radius**power)


def max_filter(
    name: str, footprint: Array, must: float = 1, aim: float = 2, is_surveyed: bool = True
) -> Case:
    shape, neighbours = {
        1: ((SIDE * SIDE,), ((SIDE * SIDE + 1,),)),
        2: ((SIDE, SIDE), neighbours_of(SIDE)),
        3: ((256, 256, 256), ((250, 257, 270),)),
    }[footprint.ndim]
    gpu = Contest({"CuPy": cupy_peer}, Goal(must), Goal(aim))
    cpu = Contest({"SciPy": oracle_peer})
    return Case(
        f"Maximum filter, {name}",
        partial(MaxFilter, footprint),
        shape,
        gpu,
        cpu,
        neighbours,
        is_surveyed=is_surveyed,
        takes_planes=True,
    )


def denoising(iterations: int, shape: Shape, neighbours: tuple[Shape, ...], must: float, aim: float) -> Case:
    gpu = Contest({"JAX": jax_peer}, Goal(must), Goal(aim))
    cpu = Contest({"scikit-image": oracle_peer})
    return Case(
        f"TV denoising, {iterations} steps",
        partial(Denoising, iterations, len(shape)),
        shape,
        gpu,
        cpu,
        neighbours,
        takes_planes=True,
    )


CASES = (
    max_filter("diamond of radius 20", ball(20, 1), must=30, aim=100),
    max_filter("disc of radius 10", ball(10, 2)),
    max_filter("box of 3²", np.ones((3, 3), bool)),
    max_filter("box of 101²", np.ones((101, 101), bool), is_surveyed=False),
    max_filter("box of 5³", np.ones((5, 5, 5), bool)),
    max_filter("line of 101", np.ones(101, bool)),
    denoising(100, (SIDE, SIDE), neighbours_of(SIDE), must=2, aim=4),
    denoising(30, (256, 256, 256), ((250, 257, 270),), must=1, aim=2),
)
