"""Excursion-set ionisation of a box with cells of 1 Mpc: 42 radii, a sharp window, central cells marked."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import scipy.fft
import scipy.special
from model import (
    COMPLEX,
    REAL,
    TO_FILE,
    Array,
    Case,
    Contest,
    Goal,
    Runner,
    Shape,
    Workload,
    noise,
    rotation,
    with_stand_in,
)

from families.boxes import wavenumbers
from families.peers import cupy_runner, import_cupy, one_call_peer, thread_count

# Roughly z = 8. sigma(R) is a power law, as the field's is.
GROWTH, THRESHOLD, SIGMA_MIN, SIGMA_1, SLOPE = 0.14, 1.686, 6.0, 2.8, -0.5
EFFICIENCY, MEAN_FRACTION = 10.0, 0.045
CELL_RADIUS = 0.620350491


def cutoff(radius: float) -> float:
    return 1 / (0.413566994 * radius)


def width(radius: float) -> float:
    return float(GROWTH * np.sqrt(2 * (SIGMA_MIN**2 - (SIGMA_1 * radius**SLOPE) ** 2)))


class Ionization(Workload):
    def __init__(self, shape: Shape, is_linear: bool = False) -> None:
        self.k, self.is_linear = wavenumbers(shape).astype(REAL), is_linear
        largest = min(30, CELL_RADIUS * shape[0])
        self.radii = [*(radius for j in range(99) if (radius := largest / 1.1**j) > CELL_RADIUS), CELL_RADIUS]
        modes = scipy.fft.rfftn(noise(shape), workers=-1) / np.maximum(self.k, 0.1)
        field = scipy.fft.irfftn(modes, shape, workers=-1)
        settings = {"growth": GROWTH, "threshold": THRESHOLD, "sigma_min": SIGMA_MIN, "sigma_1": SIGMA_1}
        settings |= {"slope": SLOPE, "efficiency": EFFICIENCY, "mean_fraction": MEAN_FRACTION}
        super().__init__(
            "ionization",
            field * (0.5 / field.std()),
            shape,
            settings | {"is_linear": is_linear},
            tolerance=1e-4,
        )

    def loop(self, xp: Any, fft: Any, erfc: Callable[[Any], Any], density: Any, k: Any) -> Any:
        """In whole-array expressions. A linear density needs only a threshold, except at the last radius."""
        spectrum, ionised = fft.rfftn(density), xp.zeros(density.shape, bool)
        for radius in self.radii:
            is_last = radius == CELL_RADIUS
            field = density if is_last else fft.irfftn(spectrum * (k <= cutoff(radius)), density.shape)
            if self.is_linear and not is_last:
                ionised |= field >= linear_threshold(radius)
                continue
            field = field if self.is_linear else xp.maximum(field, -1)
            collapsed = erfc(xp.maximum(THRESHOLD - field, 0) / width(radius))
            gain = EFFICIENCY if self.is_linear else EFFICIENCY * MEAN_FRACTION / collapsed.mean()
            ionised |= collapsed >= 1 / gain
        return xp.where(ionised, 0, 1 - gain * collapsed)

    def on_host(self, density: Array) -> Array:
        with ThreadPoolExecutor(thread_count()) as pool, scipy.fft.set_workers(thread_count()):

            def erfc(values: Array) -> Array:
                list(pool.map(lambda plane: scipy.special.erfc(plane, out=plane), values))
                return values

            return np.asarray(self.loop(np, scipy.fft, erfc, density, self.k))

    def expected(self) -> Array:
        return self.on_host(self.data)

    def command(self) -> Sequence[object]:
        """The same radii, with the command's own cosmology."""
        model = "--box", len(self.data), "--redshift", 8, "--zeta", EFFICIENCY, *["--linear"] * self.is_linear
        return "cosmo", "ionize", self.data, *model, *TO_FILE

    def error(self, result: Array, expected: Array) -> float:
        """The share of cells that differ, as those within rounding of the threshold may."""
        return float(np.mean(~(abs(result - expected) < 1e-4)))


def linear_threshold(radius: float) -> float:
    return float(THRESHOLD - width(radius) * scipy.special.erfcinv(1 / EFFICIENCY))


def cupy_loop(job: Ionization) -> Runner:
    cupy = import_cupy()
    from cupyx.scipy import fft, special

    inputs, k, output = (
        rotation(job.data, cupy.asarray),
        cupy.asarray(job.k),
        cupy.empty(job.data.shape, REAL),
    )
    return cupy_runner(
        lambda: cupy.copyto(output, job.loop(cupy, fft, special.erfc, next(inputs), k)), output
    )


def cupy_kernels(job: Ionization) -> Runner:
    """Planned cuFFT, with each step between transforms as one kernel, and no wait."""
    cupy = import_cupy()
    from cupy.cuda.cufft import CUFFT_FORWARD, CUFFT_INVERSE
    from cupyx.scipy.fft import get_fft_plan

    inputs, k = rotation(job.data, cupy.asarray), cupy.asarray(job.k)
    spectrum, windowed = (cupy.empty(k.shape, COMPLEX) for _ in range(2))
    field, output = (cupy.empty(job.data.shape, REAL) for _ in range(2))
    ionised = cupy.empty(job.data.shape, bool)
    forward, inverse = (
        get_fft_plan(field, value_type="R2C"),
        get_fft_plan(spectrum, field.shape, value_type="C2R"),
    )
    kernel = cupy.ElementwiseKernel
    window = kernel("C x, T k, T top, T scale", "C y", "y = x * (k <= top ? scale : T(0))")
    raised = "x" if job.is_linear else "fmax(x, T(-1))"
    collapse = kernel("T x, T slope", "T y", f"y = erfc(fmax(T({THRESHOLD}) - {raised}, T(0)) * slope)")
    mark = kernel("T x, T least", "bool y", "if (x >= least) y = true")
    finish = kernel("T x, T least, bool ionised", "T y", "y = ionised ? T(0) : 1 - x / least")

    def call() -> None:
        density = next(inputs)
        forward.fft(density, spectrum, CUFFT_FORWARD)
        ionised.fill(False)
        for radius in job.radii:
            is_last = radius == CELL_RADIUS
            if not is_last:
                inverse.fft(
                    window(spectrum, k, cutoff(radius), 1 / field.size, windowed), field, CUFFT_INVERSE
                )
            if job.is_linear and not is_last:
                least = linear_threshold(radius)
            else:
                collapse(density if is_last else field, 1 / width(radius), field)
                least = (
                    1 / EFFICIENCY
                    if job.is_linear
                    else field.sum() / (EFFICIENCY * MEAN_FRACTION * field.size)
                )
            mark(field, least, ionised)
        finish(field, least, ionised, output)

    return cupy_runner(call, output)


def scipy_loop(job: Ionization) -> Runner:
    return one_call_peer(job, job.on_host)


ON_GPU = Contest(
    {"CuPy": cupy_loop, "CuPy kernels": cupy_kernels}, Goal(3, "CuPy kernels"), Goal(6, "CuPy kernels")
)
ON_CPU = Contest({"SciPy": scipy_loop}, Goal(1, "SciPy"), Goal(2, "SciPy"))
NEIGHBOURS = ((250,) * 3, (255,) * 3, (288,) * 3)


def any_cube(shape: Shape) -> Shape:
    return (sorted(shape)[1],) * 3


CASES = (
    *with_stand_in(
        Case("Ionisation", Ionization, (256,) * 3, ON_GPU, ON_CPU, NEIGHBOURS, fixes_fft_length=True),
        shape=(128,) * 3,
        takes_views=False,
        nearest_legal=any_cube,
    ),
    Case(
        "Ionisation, linear",
        partial(Ionization, is_linear=True),
        (256,) * 3,
        ON_GPU,
        ON_CPU,
        is_surveyed=False,
    ),
)
