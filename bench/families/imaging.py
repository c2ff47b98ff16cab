"""Radio imaging for an array like MeerKAT: 10⁷ samples on 4096² pixels, and in proportion on others."""

from collections.abc import Callable
from math import isqrt, prod
from typing import Any

import numpy as np
from model import (
    REAL,
    Array,
    Case,
    Contest,
    Goal,
    Runner,
    Shape,
    UnavailableError,
    Workload,
    as_floats,
    at_least,
    neighbours_of,
    noise,
    with_stand_in,
)

from families.peers import cupy_runner, import_cupy, one_call_peer, thread_count

EPSILON = 1e-4
FIELD = np.radians(2)
LATITUDE, DECLINATION = np.radians([-30.7, -45])
CHANNELS = np.linspace(0.9, 1, 16)
SOURCES = 100


def tracks(samples: int) -> Array:
    """Eight hours of 64 dishes, 44 of them in a core an eighth as wide, by time, baseline and channel."""
    spreads = np.where(np.arange(64) < 44, 1, 8)
    east, north = np.random.default_rng(0).normal(0, spreads, (2, 64))
    first, second = np.triu_indices(64, 1)
    east, north = east[first] - east[second], north[first] - north[second]
    x, z = -north * np.sin(LATITUDE), north * np.cos(LATITUDE)
    hour_angle = np.radians(np.linspace(-60, 60, -(-samples // (east.size * CHANNELS.size))))[:, None]
    u = x * np.sin(hour_angle) + east * np.cos(hour_angle)
    toward = x * np.cos(hour_angle) - east * np.sin(hour_angle)
    v = z * np.cos(DECLINATION) - toward * np.sin(DECLINATION)
    w = z * np.sin(DECLINATION) + toward * np.cos(DECLINATION)
    uvw = np.stack([u, v, w], axis=-1)[:, :, None] * CHANNELS[:, None]
    return np.asarray(uvw.reshape(-1, 3)[:samples])


class Observation(Workload):
    """The finest fringe spans 2.5 pixels. Coordinates are rounded to float, to cross as the operand."""

    def __init__(self, operation: str, shape: Shape) -> None:
        self.shape = shape
        self.samples = 10**7 * shape[0] * shape[1] // 4096**2
        self.pixel = float(FIELD / np.sqrt(shape[0] * shape[1]))
        uvw = tracks(self.samples)
        uvw = (uvw / (2.5 * self.pixel * abs(uvw[:, :2]).max())).astype(np.float32)
        self.uvw = uvw.astype(np.float64)
        settings = {"height": shape[0], "width": shape[1], "pixel": self.pixel, "epsilon": EPSILON}
        settings["max_w"] = float(abs(uvw[:, 2]).max())
        super().__init__(operation, *self.data_and_output_shape(), settings, uvw, EPSILON)

    def data_and_output_shape(self) -> tuple[Array, Shape]:
        raise NotImplementedError

    def error(self, result: Array, expected: Array) -> float:
        return float(np.linalg.norm(result - expected) / np.linalg.norm(expected))


class Gridding(Observation):
    """ducc0 needs even sides, so it gets one more row or column. With u and v swapped, its axes are ours."""

    def __init__(self, operation: str, shape: Shape) -> None:
        super().__init__(operation, shape)
        self.swapped = np.ascontiguousarray(self.uvw[:, [1, 0, 2]])
        self.padding = [(side % 2, 0) for side in shape]

    def ducc(self, function: str, epsilon: float, **arguments: object) -> Array:
        try:
            from ducc0.wgridder import experimental
        except ImportError as error:
            raise UnavailableError(error) from None
        result = getattr(experimental, function)(
            uvw=self.swapped,
            freq=np.array([299792458.0]),
            pixsize_x=self.pixel,
            pixsize_y=self.pixel,
            epsilon=epsilon,
            do_wgridding=True,
            flip_w=True,
            divide_by_n=False,
            nthreads=thread_count(),
            **arguments,
        )
        return np.asarray(result)

    def computed(self, data: Array, epsilon: float = EPSILON) -> Array:
        raise NotImplementedError

    def expected(self) -> Array:
        return self.computed(self.data.astype(np.float64), EPSILON / 100)


class DirtyImage(Gridding):
    def __init__(self, shape: Shape) -> None:
        super().__init__("dirty-image", shape)

    def data_and_output_shape(self) -> tuple[Array, Shape]:
        return noise((self.samples, 1, 2)), (1, *self.shape)

    def computed(self, data: Array, epsilon: float = EPSILON) -> Array:
        (top, _), (left, _) = self.padding
        image = self.ducc(
            "vis2dirty",
            epsilon,
            vis=data[:, 0].view(np.result_type(data, np.complex64)),
            npix_x=self.shape[0] + top,
            npix_y=self.shape[1] + left,
        )
        image /= self.samples
        return image[None, top:, left:]


class Prediction(Gridding):
    def __init__(self, shape: Shape) -> None:
        super().__init__("predict-image", shape)

    def data_and_output_shape(self) -> tuple[Array, Shape]:
        return noise((1, *self.shape)), (self.samples, 1, 2)

    def computed(self, data: Array, epsilon: float = EPSILON) -> Array:
        image = np.pad(data[0], self.padding) if np.any(self.padding) else data[0]
        return as_floats(self.ducc("dirty2vis", epsilon, dirty=image))


class DirectPrediction(Observation):
    def __init__(self, shape: Shape) -> None:
        super().__init__("predict-sources", shape)
        self.tolerance = 1e-6

    def data_and_output_shape(self) -> tuple[Array, Shape]:
        return (noise((SOURCES, 3)) * [FIELD, FIELD, 1]).astype(REAL), (self.samples, 1, 2)

    def computed(self, xp: Any, uvw: Any, sources: Any, precision: type = REAL) -> Any:
        """Phases are formed in double, and reduced before they are narrowed."""
        east, north, flux = sources.T.astype(np.float64)
        cosines = xp.stack([east, north, xp.sqrt(1 - east**2 - north**2) - 1])
        fluxes = flux.astype(precision)
        rows = 1 << (10 if xp is np else 18)
        parts = []
        for first in range(0, self.samples, rows):
            turns = uvw[first : first + rows] @ cosines
            angles = (turns - xp.rint(turns)).astype(precision) * precision(2 * np.pi)
            parts.append(xp.stack([xp.cos(angles) @ fluxes, xp.sin(angles) @ -fluxes], axis=1))
        return xp.concatenate(parts)[:, None]

    def expected(self) -> Array:
        return np.asarray(self.computed(np, self.uvw, self.data, np.float64))


class BriggsWeights(Observation):
    def __init__(self, shape: Shape) -> None:
        super().__init__("briggs-weights", shape)

    def data_and_output_shape(self) -> tuple[Array, Shape]:
        return noise((self.samples, 1)) + 1, (self.samples, 1)

    def computed(self, xp: Any, uvw: Any, weights: Any) -> Any:
        height, width = self.shape
        u, v = (
            xp.rint(uvw[:, axis] * (side * self.pixel)).astype(int)
            for axis, side in enumerate((width, height))
        )
        offsets = abs(v * width + u)
        sums = xp.bincount(offsets, weights[:, 0])
        # Every cell stands for its opposite too, but for the centre, which holds its samples twice.
        total, squares = 2 * sums.sum(), 2 * (sums @ sums) + 2 * sums[0] ** 2
        sums[0] *= 2
        return weights / (25 * total / squares * sums[offsets, None] + 1)

    def expected(self) -> Array:
        return np.asarray(self.computed(np, self.uvw, self.data))


def ducc_peer(job: Gridding) -> Runner:
    return one_call_peer(job, job.computed)


def cupy_peer(job: DirectPrediction | BriggsWeights) -> Runner:
    cupy = import_cupy()
    arguments = cupy.asarray(job.uvw), cupy.asarray(job.data)
    output = job.computed(cupy, *arguments)
    return cupy_runner(lambda: job.computed(cupy, *arguments), output)


def numpy_peer(job: DirectPrediction | BriggsWeights) -> Runner:
    return one_call_peer(job, lambda data: job.computed(np, job.uvw, data))


DUCC_ON_GPU = Contest({"ducc0": ducc_peer}, Goal(10), Goal(30))
DUCC_ON_CPU = Contest({"ducc0": ducc_peer})
CUPY = Contest({"CuPy": cupy_peer})
NUMPY = Contest({"NumPy": numpy_peer})


def like_a_field(shape: Shape) -> Shape:
    """Not so thin that it reaches the horizon, nor smaller than ducc0 takes."""
    return at_least(max(isqrt(prod(shape)) // 3, 32), shape)


def cases(
    name: str, workload: Callable[[Shape], Workload], side: int, gpu: Contest, cpu: Contest
) -> tuple[Case, Case]:
    neighbours = neighbours_of(side) if cpu is DUCC_ON_CPU else ()
    case = Case(
        name, workload, (side, side), gpu, cpu, neighbours, takes_views=False, nearest_legal=like_a_field
    )
    return with_stand_in(case, shape=(side // 2, side // 2))


CASES = (
    *cases("Dirty image", DirtyImage, 4096, DUCC_ON_GPU, DUCC_ON_CPU),
    *cases("Visibilities of an image", Prediction, 4096, DUCC_ON_GPU, DUCC_ON_CPU),
    *cases(f"Visibilities of {SOURCES} sources", DirectPrediction, 2048, CUPY, NUMPY),
    *cases("Briggs weights", BriggsWeights, 4096, CUPY, NUMPY),
)
