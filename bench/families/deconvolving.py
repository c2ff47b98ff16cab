"""A fixed number of iterations of deconvolution. The planned peer gets padded arrays and stored spectra."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
import scipy.fft
import scipy.signal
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
    at_least,
    describe,
    neighbours_of,
    noise,
    rotation,
    with_stand_in,
)

from families.filtering import fast_lengths, plan_cufft, ranked, trial_ms
from families.filters import padded_to
from families.peers import cupy_runner, import_cupy, one_call_peer

ITERATIONS = 20
WEIGHT = 0.01


class Deconvolution(Workload):
    def __init__(self, operation: str, shape: Shape, psf_side: int, iterations: int) -> None:
        self.iterations = iterations
        psf = noise((psf_side,) * len(shape), 1) + 0.5
        self.psf: Array = psf / psf.sum()
        settings = {"iterations": iterations, "weight": WEIGHT}
        super().__init__(operation, noise(shape) + 0.5, shape, settings, self.psf, tolerance=1e-4)

    def solved(self, data: Array) -> Array:
        raise NotImplementedError

    def expected(self) -> Array:
        with scipy.fft.set_workers(-1):
            return self.solved(self.data.astype(np.float64))

    def command(self) -> Sequence[object]:
        return (
            "deconvolve",
            self.data,
            self.psf,
            "--method",
            self.operation,
            "--iters",
            self.iterations,
            *TO_FILE,
        )


class RichardsonLucy(Deconvolution):
    def __init__(self, shape: Shape, psf_side: int, iterations: int = ITERATIONS) -> None:
        super().__init__("richardson-lucy", shape, psf_side, iterations)

    def solved(self, data: Array) -> Array:
        from skimage.restoration import richardson_lucy

        return np.asarray(richardson_lucy(data, self.psf, self.iterations, clip=False))


class LeastSquares(Deconvolution):
    def __init__(self, shape: Shape, psf_side: int, iterations: int = ITERATIONS) -> None:
        if prod(shape) < (16 * psf_side) ** 2:
            # With so few modes that the PSF passes, rounding soon sends the iterates another way.
            iterations = min(iterations, 4)
        super().__init__("least-squares", shape, psf_side, iterations)

    def fitted(self, xp: Any, convolve: Callable[..., Any], data: Any) -> Any:
        psf = xp.asarray(self.psf, data.dtype)
        residual = convolve(data, psf[::-1, ::-1], "same").copy()
        solution, direction, square = xp.zeros_like(data), residual.copy(), xp.vdot(residual, residual)
        for _ in range(self.iterations):
            product = convolve(convolve(direction, psf, "same"), psf[::-1, ::-1], "same")
            for values, sums in ((direction, product), (direction.T, product.T)):
                slopes = WEIGHT * (values[1:] - values[:-1])
                sums[1:] += slopes
                sums[:-1] -= slopes
            step = square / xp.vdot(direction, product)
            solution += step * direction
            residual -= step * product
            before, square = square, xp.vdot(residual, residual)
            direction = residual + square / before * direction
        return solution

    def solved(self, data: Array) -> Array:
        return np.asarray(self.fitted(np, scipy.signal.fftconvolve, data))


def cufft_lucy(job: RichardsonLucy) -> Runner:
    cupy = import_cupy()
    from cupy.cuda.cufft import CUFFT_FORWARD, CUFFT_INVERSE
    from cupyx.scipy.fft import get_fft_plan

    reach = len(job.psf) // 2
    shapes = list(zip(*(fast_lengths(extent + reach) for extent in job.data.shape), strict=False))
    shape = ranked(shapes, partial(trial_ms, plan_cufft, ()))[0]
    centred = np.roll(padded_to(job.psf, shape), -reach, tuple(range(len(shape))))
    gain = cupy.asarray(scipy.fft.rfftn(centred, workers=-1) / prod(shape), COMPLEX)
    adjoint_gain, half = gain.conj(), cupy.empty_like(gain)
    inputs = rotation(padded_to(job.data, shape), cupy.asarray)
    start = cupy.asarray(padded_to(np.ones_like(job.data), shape))
    estimate, work = cupy.empty_like(start), cupy.empty_like(start)
    forward, inverse = get_fft_plan(work, value_type="R2C"), get_fft_plan(half, shape, value_type="C2R")
    divide = cupy.ElementwiseKernel("T data", "T ratio", "ratio = data > 0 ? data / ratio : 0", "lucy_ratio")

    def convolve(values: Any, spectrum: Any) -> None:
        forward.fft(values, half, CUFFT_FORWARD)
        cupy.multiply(half, spectrum, out=half)
        inverse.fft(half, work, CUFFT_INVERSE)

    def call() -> None:
        data = next(inputs)
        estimate[:] = start
        for _ in range(job.iterations):
            convolve(estimate, gain)
            divide(data, work)
            convolve(work, adjoint_gain)
            cupy.multiply(estimate, work, out=estimate)

    runner = cupy_runner(call, estimate[tuple(map(slice, job.data.shape))])
    runner.detail = describe(shape)
    return runner


def cupy_least_squares(job: LeastSquares) -> Runner:
    cupy = import_cupy()
    from cupyx.scipy.signal import fftconvolve

    inputs, output = rotation(job.data, cupy.asarray), cupy.empty(job.output_shape, REAL)
    return cupy_runner(lambda: cupy.copyto(output, job.fitted(cupy, fftconvolve, next(inputs))), output)


def host_peer(job: Deconvolution) -> Runner:
    return one_call_peer(job, job.solved)


def lucy_case(psf_side: int, neighbours: tuple[Shape, ...] = ()) -> Case:
    return Case(
        f"Richardson-Lucy with {psf_side}², {ITERATIONS} iterations",
        partial(RichardsonLucy, psf_side=psf_side),
        (4096, 4096),
        Contest({"cuFFT": cufft_lucy}, Goal(2.5), Goal(3)),
        Contest({"scikit-image": host_peer}),
        neighbours,
    )


def with_fewer_iterations(case: Case, workload: Callable[..., Workload], psf_side: int) -> tuple[Case, Case]:
    return with_stand_in(
        case,
        name=case.name.replace(f"{ITERATIONS} iterations", "4 iterations"),
        workload=partial(workload, psf_side=psf_side, iterations=4),
        shape=(2048, 2048),
        nearest_legal=partial(at_least, psf_side),
    )


LEAST_SQUARES = Case(
    f"Least squares with 31², {ITERATIONS} iterations",
    partial(LeastSquares, psf_side=31),
    (2048, 2048),
    Contest({"CuPy": cupy_least_squares}, Goal(2), Goal(4)),
    Contest({"SciPy": host_peer}),
)

CASES = (
    *with_fewer_iterations(lucy_case(63, neighbours_of(4096)), RichardsonLucy, 63),
    *with_fewer_iterations(lucy_case(9), RichardsonLucy, 9),
    *with_fewer_iterations(LEAST_SQUARES, LeastSquares, 31),
)
