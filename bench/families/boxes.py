"""Periodic boxes of one unit a sample: a top-hat filter, and the power spectrum in bins of one shell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.fft
from model import (
    REAL,
    TO_FILE,
    Array,
    Case,
    Contest,
    Runner,
    Shape,
    Workload,
    cube,
    noise,
    rotation,
)

from families.filtering import plan_cufft
from families.peers import import_cupy, one_call_peer

RADIUS = 5.0


def wavenumbers(shape: Shape) -> Array:
    """|k| on the half spectrum."""
    axes = [*map(np.fft.fftfreq, shape[:-1]), np.fft.rfftfreq(shape[-1])]
    return np.asarray(2 * np.pi * np.sqrt(sum(axis**2 for axis in np.ix_(*axes))))


def lengths(box: Array) -> str:
    return ",".join(map(str, box.shape))


class TopHat(Workload):
    def __init__(self, shape: Shape) -> None:
        super().__init__("box-filter", noise(shape), shape, {"radius": RADIUS})

    def window(self) -> Array:
        x = np.maximum(wavenumbers(self.output_shape) * RADIUS, 1e-4)
        return np.asarray(3 * (np.sin(x) - x * np.cos(x)) / x**3)

    def filtered(self, field: Array, window: Array) -> Array:
        spectrum = scipy.fft.rfftn(field, workers=-1)
        spectrum *= window
        return np.asarray(scipy.fft.irfftn(spectrum, field.shape, workers=-1, overwrite_x=True))

    def expected(self) -> Array:
        return self.filtered(self.data.astype(np.float64), self.window())

    def command(self) -> Sequence[object]:
        return (
            "filter",
            self.data,
            "--window",
            "tophat",
            "--radius",
            RADIUS,
            "--box",
            lengths(self.data),
            *TO_FILE,
        )


class Power(Workload):
    """For a cube with an even side. Peers know each mode's bin and weight beforehand."""

    def __init__(self, shape: Shape) -> None:
        super().__init__("power-spectrum", noise(shape), (shape[0] // 2,))

    def bins_and_weights(self) -> tuple[Array, Array]:
        side = self.data.shape[0]
        bins = np.rint(wavenumbers(self.data.shape) * side / (2 * np.pi)).astype(np.int32)
        weights = np.full(bins.shape, 2.0)
        weights[..., [0, -1]] = 1
        weights /= np.bincount(bins.ravel(), weights.ravel())[bins] * self.data.size
        return bins.ravel(), weights.ravel().astype(REAL)

    def binned(self, xp: Any, spectrum: Any, bins: Any, weights: Any) -> Any:
        return xp.bincount(bins, abs(spectrum.ravel()) ** 2 * weights)[1 : self.output_shape[0] + 1]

    def expected(self) -> Array:
        spectrum = scipy.fft.rfftn(self.data.astype(np.float64), workers=-1)
        return np.asarray(self.binned(np, spectrum, *self.bins_and_weights()))

    def command(self) -> Sequence[object]:
        return "power-spectrum", self.data, "--box", lengths(self.data)


def cufft_filter(job: TopHat) -> Runner:
    return plan_cufft(job.data, (job.window() / job.data.size).astype(REAL))


def cupy_power(job: Power) -> Runner:
    cupy = import_cupy()
    inputs, tables = rotation(job.data, cupy.asarray), list(map(cupy.asarray, job.bins_and_weights()))

    def call() -> Any:
        return job.binned(cupy, cupy.fft.rfftn(next(inputs)), *tables).get()

    return Runner(call, call)


def scipy_filter(job: TopHat) -> Runner:
    window = job.window().astype(REAL)
    return one_call_peer(job, lambda field: job.filtered(field, window))


def scipy_power(job: Power) -> Runner:
    tables = job.bins_and_weights()
    return one_call_peer(job, lambda field: job.binned(np, scipy.fft.rfftn(field), *tables))


CASES = (
    Case(
        "Box filter", TopHat, (256,) * 3, Contest({"cuFFT": cufft_filter}), Contest({"SciPy": scipy_filter})
    ),
    Case(
        "Power spectrum",
        Power,
        (256,) * 3,
        Contest({"CuPy": cupy_power}),
        Contest({"SciPy": scipy_power}),
        nearest_legal=cube,
    ),
)
