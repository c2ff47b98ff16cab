"""The plain complex transform: forward, over all axes, from one array into another."""

from collections.abc import Sequence
from functools import partial

import native
import numpy as np
import scipy.fft
from model import (
    COMPLEX,
    TO_FILE,
    Array,
    Case,
    Contest,
    Goal,
    Runner,
    Shape,
    UnavailableError,
    Workload,
    last_axes,
    noise,
    rotation,
)

from families.peers import (
    cupy_runner,
    fourier_contest_on_cpu,
    has_factors_up_to,
    import_cupy,
    import_pyfftw,
    measured_fftw,
    one_call_peer,
)

SHAPES = (*((side,) * 2 for side in (1024, 3000, 4096, 4099, 8192)), (256,) * 3, (512,) * 3, (1 << 20,))
SURVEYED = ((4096,) * 2, (256,) * 3, (1 << 20,))


class Transform(Workload):
    def __init__(self, shape: Shape, rank: int) -> None:
        self.axes = last_axes(rank)
        super().__init__("fft", noise((*shape, 2)).view(COMPLEX)[..., 0], shape, {"axes": self.axes})

    def expected(self) -> Array:
        return np.asarray(scipy.fft.fftn(self.data, axes=self.axes, workers=-1))

    def command(self) -> Sequence[object]:
        return "fft", self.data, f"--axes={','.join(map(str, self.axes))}", *TO_FILE


def native_peer(job: Transform, operation: str) -> Runner:
    return native.runner(Workload(operation, job.data, job.output_shape, job.settings))


def vkfft_peer(job: Transform) -> Runner:
    if job.data.ndim > len(job.axes):
        raise UnavailableError("VkFFT is set up for one plane")
    return native_peer(job, "vkfft")


def clfft_peer(job: Transform) -> Runner:
    if not all(has_factors_up_to(13, length) for length in job.output_shape):
        raise UnavailableError("clFFT takes no prime factor above 13")
    return native_peer(job, "clfft")


def cufft_peer(job: Transform) -> Runner:
    cupy = import_cupy()
    from cupy.cuda.cufft import CUFFT_FORWARD
    from cupyx.scipy.fft import get_fft_plan

    inputs, output = rotation(job.data, cupy.asarray), cupy.empty(job.output_shape, COMPLEX)
    plan = get_fft_plan(output, axes=job.axes)
    return cupy_runner(lambda: plan.fft(next(inputs), output, CUFFT_FORWARD), output)


def fftw_peer(job: Transform) -> Runner:
    output = import_pyfftw().empty_aligned(job.output_shape, COMPLEX)
    return Runner(measured_fftw(job.data, output, len(job.axes)), lambda: output)


def scipy_peer(job: Transform) -> Runner:
    return one_call_peer(job, partial(scipy.fft.fftn, axes=job.axes))


CASES = tuple(
    Case(
        "Complex FFT",
        partial(Transform, rank=len(shape)),
        shape,
        gpu=Contest(
            {"cuFFT": cufft_peer, "VkFFT": vkfft_peer},
            Goal(0.7),
            Goal(1.3),
            mean_must=Goal(1),
            extra_peers={"clFFT": clfft_peer},
        ),
        cpu=fourier_contest_on_cpu(fftw_peer, scipy_peer, VkFFT=vkfft_peer, clFFT=clfft_peer),
        is_surveyed=shape in SURVEYED,
        takes_planes=True,
    )
    for shape in SHAPES
)
