"""Gaussian beams and convolution, as a multiplication of the spectrum of a padded image."""

from collections.abc import Sequence

import numpy as np
import scipy.fft
from model import COMPLEX, REAL, TO_FILE, Array, Shape, Workload, noise

FWHM_PER_SIGMA = np.sqrt(8 * np.log(2))


class Filter(Workload):
    rank = 2  # Earlier axes hold planes, and no shape here includes them.

    def plane_shape(self) -> Shape:
        return self.output_shape[-self.rank :]

    def least_shape(self) -> Shape:
        """The smallest transform that gives the right answer. If it is the image's shape, no other does."""
        return self.plane_shape()

    def spectrum(self, shape: Shape) -> Array:
        """The kernel's half spectrum on a periodic grid of that shape."""
        raise NotImplementedError

    def stored_spectrum(self, shape: Shape, gain: float = 1) -> Array:
        spectrum = self.spectrum(shape) * gain
        return spectrum.astype(COMPLEX if np.iscomplexobj(spectrum) else REAL)

    def crop(self, padded: Array) -> Array:
        return padded[tuple(map(slice, self.output_shape))]

    def expected(self) -> Array:
        shape = self.least_shape()
        if shape != self.plane_shape():
            shape = tuple(scipy.fft.next_fast_len(extent, real=True) for extent in shape)
        spectrum = scipy.fft.rfftn(self.data.astype(np.float64), shape, workers=-1)
        spectrum *= self.spectrum(shape)
        return self.crop(scipy.fft.irfftn(spectrum, shape, workers=-1))


class WrappedBeam(Filter):
    def __init__(self, shape: Shape, major: float, minor: float, angle_deg: float) -> None:
        self.beam = f"{major}px,{minor}px,{angle_deg}"
        cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
        axes = np.array([[cos, -sin], [sin, cos]]) * [major, minor] / FWHM_PER_SIGMA
        (self.xx, self.xy), (_, self.yy) = axes @ axes.T
        super().__init__("smoothing", noise(shape), shape, {"xx": self.xx, "xy": self.xy, "yy": self.yy})

    def spectrum(self, shape: Shape) -> Array:
        v, u = np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1])
        gain: Array = np.exp(-2 * np.pi**2 * (self.xx * u * u + 2 * self.xy * u * v + self.yy * v * v))
        gain[gain < 1e-20] = 0  # Denormal products would slow a peer on a CPU.
        return gain

    def command(self) -> Sequence[object]:
        return "beam", self.data, "--kernel", self.beam, "--edges", "wrap", *TO_FILE


class Convolution(Filter):
    """With an output of the image's size, and zeros outside it unless `circular`."""

    def __init__(self, shape: Shape, kernel_side: int, circular: bool = False, rank: int = 2) -> None:
        self.rank = rank
        self.kernel = noise((kernel_side,) * rank, seed=1)
        self.reach = kernel_side // 2
        self.padding = 0 if circular else self.reach
        super().__init__("convolution", noise(shape), shape, {"circular": circular}, self.kernel)

    def least_shape(self) -> Shape:
        return tuple(max(extent + self.padding, len(self.kernel)) for extent in self.plane_shape())

    def kernel_for_planes(self) -> Array:
        return self.kernel[(None,) * (self.data.ndim - self.rank)]

    def command(self) -> Sequence[object]:
        return "convolve", self.data, self.kernel, "--mode", "same" if self.padding else "circular", *TO_FILE

    def spectrum(self, shape: Shape) -> Array:
        centred = np.roll(padded_to(self.kernel, shape), -self.reach, tuple(range(len(shape))))
        return np.asarray(scipy.fft.rfftn(centred.astype(np.float64), workers=-1))


def padded_to(data: Array, shape: Shape) -> Array:
    whole = (*data.shape[: -len(shape)], *shape)
    return np.pad(data, [(0, new - old) for old, new in zip(data.shape, whole, strict=True)])
