"""The peers and targets of Gaussian beams and convolution.

A planned peer gets its image padded and its kernel's spectrum made beforehand, and need not crop its result.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import native
import numpy as np
import scipy.fft
from model import (
    COMPLEX,
    REAL,
    Array,
    Case,
    Contest,
    Goal,
    Runner,
    Shape,
    UnavailableError,
    Workload,
    at_least,
    describe,
    last_axes,
    neighbours_of,
    noise,
    rotation,
)
from timing import FEWEST_BATCHES, batch_seconds, median_ms

from families.filters import Convolution, Filter, WrappedBeam, padded_to
from families.peers import (
    cupy_runner,
    fourier_contest_on_cpu,
    has_factors_up_to,
    import_cupy,
    import_pyfftw,
    measured_fftw,
    measured_fftw_plan,
    one_call_peer,
    thread_count,
)

SIDE = 4096
PADDED_LENGTHS_TRIED = 15
FFTW_PLANS_TRIED = 3  # Each takes seconds to make.

# Plans forward transform, product and unscaled inverse for an image and a half spectrum.
Planner = Callable[[Array, Array], Runner]


def fast_lengths(least: int) -> list[int]:
    """The next even lengths with no prime factor above 7."""
    lengths = [n for n in range(least + least % 2, 4 * least + 64, 2) if has_factors_up_to(7, n)]
    return lengths[:PADDED_LENGTHS_TRIED]


def transform_shapes(job: Filter) -> list[Shape]:
    least = job.least_shape()
    return [least] if least == job.plane_shape() else list(zip(*map(fast_lengths, least), strict=False))


def ranked(shapes: list[Shape], cost: Callable[[Shape], float]) -> list[Shape]:
    return sorted(shapes, key=cost) if len(shapes) > 1 else shapes


def half_spectrum_shape(shape: Shape) -> Shape:
    return (*shape[:-1], shape[-1] // 2 + 1)


def trial_ms(planner: Planner, planes: Shape, shape: Shape) -> float:
    runner = planner(noise((*planes, *shape)), np.ones(half_spectrum_shape(shape), COMPLEX))
    batch_seconds(runner, 1)
    return median_ms(runner, FEWEST_BATCHES)


def at_best_shape(job: Filter, planner: Planner, shapes: list[Shape]) -> Runner:
    shape = ranked(shapes, partial(trial_ms, planner, job.output_shape[: -job.rank]))[0]
    runner = planner(padded_to(job.data, shape), job.stored_spectrum(shape, 1 / prod(shape)))
    detail = "" if shape == job.plane_shape() else describe(shape)
    return replace(runner, result=lambda: job.crop(runner.result()), detail=detail)


def plan_cufft(image: Array, spectrum: Array) -> Runner:
    cupy = import_cupy()
    from cupy.cuda.cufft import CUFFT_FORWARD, CUFFT_INVERSE
    from cupyx.scipy.fft import get_fft_plan

    inputs, gain = rotation(image, cupy.asarray), cupy.asarray(spectrum)
    half, output = cupy.empty(half_spectrum_shape(image.shape), COMPLEX), cupy.empty(image.shape, REAL)
    forward = get_fft_plan(output, axes=last_axes(spectrum.ndim), value_type="R2C")
    inverse = get_fft_plan(half, image.shape[-spectrum.ndim :], last_axes(spectrum.ndim), value_type="C2R")

    def call() -> None:
        forward.fft(next(inputs), half, CUFFT_FORWARD)
        cupy.multiply(half, gain, out=half)
        inverse.fft(half, output, CUFFT_INVERSE)

    return cupy_runner(call, output)


def cufft_peer(job: Filter) -> Runner:
    return at_best_shape(job, plan_cufft, transform_shapes(job))


def plan_fftw(image: Array, spectrum: Array) -> Runner:
    pyfftw, threads = import_pyfftw(), thread_count()
    output = pyfftw.empty_aligned(image.shape, REAL)
    half = pyfftw.empty_aligned(half_spectrum_shape(image.shape), COMPLEX)
    forward, inverse = (
        measured_fftw(image, half, spectrum.ndim),
        measured_fftw_plan(half, output, spectrum.ndim, "FFTW_BACKWARD"),
    )
    pool = ThreadPoolExecutor(threads)
    parts, gains = (
        np.array_split(half, threads),
        np.array_split(np.broadcast_to(spectrum, half.shape), threads),
    )

    def call() -> None:
        forward()
        list(pool.map(np.multiply, parts, gains, parts))
        inverse.execute()

    return Runner(call, lambda: output)


def fftw_peer(job: Filter) -> Runner:
    pyfftw = import_pyfftw()

    def line_by_line_ms(shape: Shape) -> float:
        """A cheap estimate of the whole transform, from one line along each axis."""
        total = 0.0
        for length in shape:
            line = pyfftw.builders.fft(noise((length,)).astype(COMPLEX), planner_effort="FFTW_MEASURE")
            total += median_ms(Runner(line.execute, line), FEWEST_BATCHES) * prod(shape) / length
        return total

    return at_best_shape(job, plan_fftw, ranked(transform_shapes(job), line_by_line_ms)[:FFTW_PLANS_TRIED])


def vkfft_peer(job: WrappedBeam) -> Runner:
    shape = job.output_shape
    if len(shape) > 2 or any(extent & (extent - 1) for extent in shape):
        raise UnavailableError("VkFFT's fused convolution is only set up for one plane and powers of two")
    kernel = scipy.fft.irfftn(job.spectrum(shape), shape, workers=-1)
    runner = native.runner(
        Workload("vkfft-convolution", job.data, (*shape[:-1], shape[-1] + 2), operand=kernel)
    )
    return replace(runner, result=lambda: job.crop(runner.result()))


def scipy_circular_peer(job: Filter) -> Runner:
    gain = job.stored_spectrum(job.plane_shape())

    def smooth(image: Array) -> Any:
        half = scipy.fft.rfftn(image, job.plane_shape())
        half *= gain
        return scipy.fft.irfftn(half, job.plane_shape(), overwrite_x=True)

    return one_call_peer(job, smooth)


def scipy_convolution_peer(job: Convolution) -> Runner:
    from scipy.signal import fftconvolve

    return one_call_peer(job, lambda image: fftconvolve(image, job.kernel_for_planes(), "same"))


def scipy_direct_peer(job: Convolution) -> Runner:
    from scipy.ndimage import convolve

    output = np.empty_like(job.data)
    return one_call_peer(job, lambda image: convolve(image, job.kernel_for_planes(), output, "constant"))


def cupy_direct_peer(job: Convolution) -> Runner:
    cupy = import_cupy()
    from cupyx.scipy.ndimage import convolve

    inputs, kernel = rotation(job.data, cupy.asarray), cupy.asarray(job.kernel_for_planes())
    output = cupy.empty(job.output_shape, REAL)
    return cupy_runner(lambda: convolve(next(inputs), kernel, output, "constant"), output)


def astropy_peer(job: Convolution) -> Runner:
    from astropy.convolution import convolve_fft

    options = {"nan_treatment": "fill", "normalize_kernel": False, "allow_huge": True}
    return one_call_peer(job, lambda image: convolve_fft(image, job.kernel, **options))


def beam_case(name: str, major: float, minor: float, angle_deg: float) -> Case:
    return Case(
        name,
        partial(WrappedBeam, major=major, minor=minor, angle_deg=angle_deg),
        (SIDE, SIDE),
        gpu=Contest({"cuFFT": cufft_peer, "VkFFT": vkfft_peer}, Goal(2, "cuFFT"), Goal(2, "VkFFT")),
        cpu=fourier_contest_on_cpu(fftw_peer, scipy_circular_peer, VkFFT=vkfft_peer),
        neighbours=neighbours_of(SIDE),
        takes_planes=True,
        fixes_fft_length=True,
    )


CASES = (
    beam_case("Wrapped beam of 6 × 4 px at 30°", 6, 4, 30),
    beam_case("Wrapped beam of 1.5 px", 1.5, 1.5, 0),
    Case(
        "Convolve with 63²",
        partial(Convolution, kernel_side=63),
        (SIDE, SIDE),
        gpu=Contest({"cuFFT": cufft_peer}, Goal(2), Goal(3)),
        cpu=Contest(
            {"FFTW": fftw_peer, "SciPy": scipy_convolution_peer},
            Goal(2),
            Goal(4),
            extra_peers={"astropy": astropy_peer},
        ),
        neighbours=neighbours_of(SIDE),
        takes_planes=True,
    ),
    Case(
        "Convolve with 5²",
        partial(Convolution, kernel_side=5),
        (SIDE, SIDE),
        gpu=Contest({"CuPy": cupy_direct_peer}, Goal(4), Goal(8)),
        cpu=Contest({"SciPy": scipy_direct_peer}),
        neighbours=neighbours_of(SIDE),
        takes_planes=True,
    ),
    Case(
        "Convolve with 63³, circular",
        partial(Convolution, kernel_side=63, circular=True, rank=3),
        (512, 512, 512),
        gpu=Contest({"cuFFT": cufft_peer}, Goal(1.5), Goal(2.5)),
        cpu=fourier_contest_on_cpu(fftw_peer, scipy_circular_peer),
        nearest_legal=partial(at_least, 63),
    ),
)
