"""A spectrogram of frames that overlap by half, and a train of solitons taken through 100 split steps."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.fft
from model import Array, Case, Contest, Goal, Runner, Shape, Workload, noise, rotation
from numpy.lib.stride_tricks import sliding_window_view

from families.peers import import_cupy, import_torch, one_call_peer

STEPS, DT, DZ, BETA2, GAMMA = 100, 40 / 512, 0.01, -1.0, 1.0
TOLERANCE, MAX_ITERATIONS = 1e-5, 4


class Frames(Workload):
    def __init__(self, nfft: int, shape: Shape) -> None:
        self.nfft, self.hop = nfft, nfft - nfft // 2
        self.window = np.hanning(nfft).astype(np.float32)
        frames = (shape[0] - nfft) // self.hop + 1
        super().__init__("spectrogram", noise(shape), (nfft // 2 + 1, frames), {"nfft": nfft})

    def amplitudes(self, signal: Array) -> Array:
        """Left transposed in memory, as the peers leave theirs."""
        frames = sliding_window_view(signal, self.nfft)[:: self.hop] * self.window
        return np.asarray(np.abs(scipy.fft.rfft(frames)).T)

    def expected(self) -> Array:
        with scipy.fft.set_workers(-1):
            return self.amplitudes(self.data)


def torch_stft(job: Frames) -> Runner:
    torch = import_torch()
    inputs = rotation(job.data, lambda signal: torch.from_numpy(signal).cuda())
    window = torch.from_numpy(job.window).cuda()

    def call() -> Any:
        return torch.stft(
            next(inputs), job.nfft, job.hop, window=window, center=False, return_complex=True
        ).abs()

    return Runner(call, lambda: call().cpu().numpy(), torch.cuda.synchronize)


def scipy_frames(job: Frames) -> Runner:
    """Faster than scipy.signal.spectrogram, which does the same."""
    return one_call_peer(job, job.amplitudes)


class Solitons(Workload):
    def __init__(self, shape: Shape) -> None:
        count = max(1, round(shape[-1] / 512))
        width = shape[-1] * DT / count
        pulse = 1.5 / np.cosh(np.arange(shape[-1]) * DT % width - width / 2)
        field = (pulse * (1 + 0.01 * noise(shape))).astype(np.complex64)
        settings = {"steps": STEPS, "dt": DT, "dz": DZ, "beta2": BETA2, "gamma": GAMMA}
        super().__init__("propagate", field, shape, settings, tolerance=2e-4)
        omega = 2 * np.pi * np.fft.fftfreq(shape[-1], DT)
        self.factors = np.exp(-1j * BETA2 * omega**2 / 2 * DZ / 2)

    def expected(self) -> Array:
        return np.asarray(split_steps(np, scipy.fft, self.data.astype(np.complex128), self.factors))


def turned(xp: Any, half: Any, field: Any, iterate: Any) -> Any:
    powers = field.real**2 + field.imag**2 + iterate.real**2 + iterate.imag**2
    return half * xp.exp(np.complex64(-0.5j * GAMMA * DZ) * powers)


def iterated(
    field: Any, half_step: Callable[[Any], Any], turn: Callable[..., Any], change: Callable[..., Any]
) -> Any:
    limit = TOLERANCE * float(change(field, 0 * field))
    for step in range(STEPS):
        half, iterate = half_step(field), field
        for _ in range(MAX_ITERATIONS):
            previous, iterate = iterate, half_step(turn(half, field, iterate))
            if float(change(iterate, previous)) < limit:
                break
        else:
            raise ArithmeticError(f"step {step + 1} did not converge")
        field = iterate
    return field


def split_steps(xp: Any, fft: Any, field: Any, factors: Any) -> Any:
    return iterated(
        field,
        lambda values: fft.ifft(factors * fft.fft(values)),
        partial(turned, xp),
        lambda a, b: (xp.abs(a - b) ** 2).sum(),
    )


def cupy_loop(job: Solitons) -> Runner:
    cupy = import_cupy()
    field, factors = cupy.asarray(job.data), cupy.asarray(job.factors.astype(np.complex64))
    call = partial(split_steps, cupy, cupy.fft, field, factors)
    return Runner(call, lambda: call().get())


def cupy_fused_loop(job: Solitons) -> Runner:
    """With a cuFFT plan made beforehand, and one kernel for each pointwise part."""
    cupy = import_cupy()
    from cupy.cuda.cufft import CUFFT_C2C, CUFFT_FORWARD, CUFFT_INVERSE, Plan1d

    samples = job.data.shape[-1]
    field, factors = cupy.asarray(job.data), cupy.asarray((job.factors / samples).astype(np.complex64))
    plan = Plan1d(samples, CUFFT_C2C, job.data.size // samples)
    turn = cupy.ElementwiseKernel(
        "complex64 w, complex64 u, complex64 v",
        "complex64 out",
        f"out = w * exp(complex<float>(0, {-GAMMA * DZ / 2}f * (norm(u) + norm(v))))",
    )
    change = cupy.ReductionKernel(
        "complex64 a, complex64 b", "float32 sum", "norm(a - b)", "a + b", "sum = a", "0"
    )

    def half_step(values: Any) -> Any:
        result = cupy.empty_like(values)
        plan.fft(values, result, CUFFT_FORWARD)
        result *= factors
        plan.fft(result, result, CUFFT_INVERSE)
        return result

    call = partial(iterated, field, half_step, turn, change)
    return Runner(call, lambda: call().get())


def numpy_loop(job: Solitons) -> Runner:
    factors = job.factors.astype(np.complex64)
    return one_call_peer(job, lambda field: split_steps(np, scipy.fft, field, factors))


def spectrogram_case(nfft: int, gpu: Contest, neighbours: tuple[Shape, ...] = ()) -> Case:
    name = f"Spectrogram, frames of {nfft}"
    return Case(name, partial(Frames, nfft), (1 << 26,), gpu, Contest({"SciPy": scipy_frames}), neighbours)


CASES = (
    spectrogram_case(
        1024, Contest({"torch.stft": torch_stft}, Goal(4), Goal(7)), ((60_000_001,), (1 << 26 | 512,))
    ),
    *(spectrogram_case(nfft, Contest({"torch.stft": torch_stft})) for nfft in (256, 1000, 4096)),
    Case(
        "Split-step",
        Solitons,
        (1 << 16,),
        Contest({"CuPy": cupy_loop, "CuPy fused": cupy_fused_loop}, Goal(3), Goal(6)),
        Contest({"NumPy": numpy_loop}),
        ((60_000,), (65_537,), (16, 4096)),
        fixes_fft_length=True,
    ),
)
