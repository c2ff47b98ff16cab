"""A fixed number of Högbom components from a dirty image, checked by the residual."""

from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
import scipy.fft
import scipy.signal
from model import (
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
    neighbours_of,
    rotation,
    with_stand_in,
)

from families.peers import cupy_runner, import_cupy, one_call_peer

GAIN = REAL(0.1)
LONGEST_SIDE = 65000


def array_psf(shape: Shape) -> Array:
    """Of 20,000 baselines crowded toward the centre: a main lobe of 4 pixels, and sidelobes of 0.5% rms."""
    size = [scipy.fft.next_fast_len(max(extent, min(16 * extent, 2048)), real=True) for extent in shape]
    cells = np.rint(np.random.default_rng(1).normal(0, 0.09, (20000, 2)) * size).astype(int) % size
    weights = np.zeros(size, REAL)
    np.add.at(weights, tuple(cells.T), 1)
    psf = scipy.fft.fft2(weights, workers=-1).real
    rows, columns = (np.arange(extent) - extent // 2 for extent in shape)
    return np.asarray(psf[np.ix_(rows, columns)] / psf[0, 0], REAL)


def sky(shape: Shape, is_extended: bool) -> Array:
    random = np.random.default_rng(0)
    if is_extended:
        y, x = np.ogrid[: shape[0], : shape[1]]
        envelope = np.exp(-((y - shape[0] / 2) ** 2 + (x - shape[1] / 3) ** 2) / (2 * 40**2))
        return np.asarray(envelope * random.exponential(size=shape), REAL)
    image = np.zeros(shape, REAL)
    image.flat[random.integers(image.size, size=3000)] = 0.01 * (1 + random.pareto(1.5, 3000))
    return image


class Cleaning(Workload):
    def __init__(self, shape: Shape, components: int, patch: int | None, is_extended: bool = False) -> None:
        # A tiny image would be cleaned down to its rounding errors.
        self.components = min(components, prod(shape) // 8)
        self.psf = array_psf(tuple(min(2 * extent - 1, patch or 2 * extent) for extent in shape))
        with scipy.fft.set_workers(-1):
            dirty = scipy.signal.fftconvolve(sky(shape, is_extended), self.psf, "same")
        dirty += np.random.default_rng(2).standard_normal(shape, REAL) * REAL(1e-3)
        super().__init__("clean", dirty, shape, {"components": self.components}, self.psf)

    def subtract(self, residual: Any, model: Any, psf: Any, y: int, x: int) -> slice:
        """Returns the rows that changed."""
        top, left = y - psf.shape[0] // 2, x - psf.shape[1] // 2
        rows = slice(max(top, 0), min(top + psf.shape[0], residual.shape[0]))
        columns = slice(max(left, 0), min(left + psf.shape[1], residual.shape[1]))
        part = psf[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
        amount = GAIN * residual[y, x]
        model[y, x] += amount
        residual[rows, columns] -= amount * part
        return rows

    def cleaned_by_rows(self, dirty: Array, psf: Array) -> Array:
        """Keeps each row's peak, and so searches only the rows that a component changed."""
        residual, model = dirty.copy(), np.zeros_like(dirty)
        peaks, rows = np.empty(len(dirty), REAL), slice(None)
        for _ in range(self.components):
            peaks[rows] = np.maximum(residual[rows].max(axis=1), -residual[rows].min(axis=1))
            y = int(peaks.argmax())
            rows = self.subtract(residual, model, psf, y, int(abs(residual[y]).argmax()))
        return residual

    def cleaned(self, dirty: Array) -> Array:
        if dirty.shape[1] > dirty.shape[0]:
            return self.cleaned_by_rows(dirty.T, self.psf.T.copy()).T
        return self.cleaned_by_rows(dirty, self.psf)

    def expected(self) -> Array:
        return self.cleaned(self.data)

    def command(self) -> Sequence[object]:
        return (
            "clean",
            self.data,
            self.psf,
            "--iters",
            self.components,
            "--border",
            0,
            "--beam",
            "4px",
            *TO_FILE,
        )


def within_limits(shape: Shape) -> Shape:
    """CLEAN's sides are bounded, and the PSF needs room for its main lobe."""
    return at_least(max(prod(shape) // LONGEST_SIDE + 1, 32), shape)


def cupy_loop(job: Cleaning) -> Runner:
    cupy = import_cupy()
    inputs, psf = rotation(job.data, cupy.asarray), cupy.asarray(job.psf)
    residual, model = cupy.zeros((2, *job.data.shape), REAL)

    def call() -> None:
        residual[:] = next(inputs)
        for _ in range(job.components):
            # CuPy's argmax over a whole image is several times slower than these two steps.
            magnitudes = abs(residual)
            y = int(magnitudes.max(axis=1).argmax())
            job.subtract(residual, model, psf, y, int(magnitudes[y].argmax()))

    return cupy_runner(call, residual)


def numpy_loop(job: Cleaning) -> Runner:
    return one_call_peer(job, job.cleaned)


ON_CPU = Contest({"NumPy": numpy_loop})
PATCH_ON_GPU = Contest({"CuPy": cupy_loop}, Goal(10), Goal(40))

CASES = (
    Case(
        "CLEAN 2000 components, patch 255²",
        partial(Cleaning, components=2000, patch=255),
        (4096, 4096),
        PATCH_ON_GPU,
        ON_CPU,
        neighbours_of(4096),
        nearest_legal=within_limits,
    ),
    Case(
        "CLEAN 2000 components of one extended source, patch 255²",
        partial(Cleaning, components=2000, patch=255, is_extended=True),
        (4096, 4096),
        PATCH_ON_GPU,
        ON_CPU,
        is_surveyed=False,
    ),
    *with_stand_in(
        Case(
            "CLEAN 500 components, whole PSF",
            partial(Cleaning, components=500, patch=None),
            (2048, 2048),
            Contest({"CuPy": cupy_loop}, Goal(2), Goal(10)),
            ON_CPU,
        ),
        name="CLEAN 100 components, whole PSF",
        workload=partial(Cleaning, components=100, patch=None),
        shape=(1024, 1024),
        nearest_legal=within_limits,
    ),
)
