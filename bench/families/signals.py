"""A spectrogram of frames that overlap by half, and a train of solitons taken through 100 split steps."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.fft
from model import (
    COMPLEX,
    IS_DOUBLE,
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
from numpy.lib.stride_tricks import sliding_window_view

from families.peers import import_cupy, import_torch, one_call_peer

DT, DZ, BETA2, GAMMA = 40 / 512, 0.01, -1.0, 1.0
TOLERANCE, MAX_ITERATIONS = 1e-5, 4


class Frames(Workload):
    def __init__(self, nfft: int, is_dense: bool, shape: Shape) -> None:
        self.nfft, self.hop = nfft, nfft - nfft // 2
        self.window = np.hanning(nfft).astype(REAL)
        frames = (shape[-1] - nfft) // self.hop + 1
        super().__init__(
            "spectrogram",
            noise(shape),
            (*shape[:-1], nfft // 2 + 1, frames),
            {"nfft": nfft, "is_dense": is_dense},
        )

    def amplitudes(self, signal: Array) -> Array:
        """Left transposed in memory, as the peers leave theirs."""
        frames = sliding_window_view(signal, self.nfft, -1)[..., :: self.hop, :] * self.window
        return np.asarray(np.abs(scipy.fft.rfft(frames)).swapaxes(-1, -2))

    def expected(self) -> Array:
        with scipy.fft.set_workers(-1):
            return self.amplitudes(self.data)

    def command(self) -> Sequence[object]:
        return "spectrogram", self.data, "--nfft", self.nfft, *TO_FILE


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
    def __init__(self, shape: Shape, steps: int = 100) -> None:
        self.steps = steps
        count = max(1, round(shape[-1] / 512))
        width = shape[-1] * DT / count
        pulse = 1.5 / np.cosh(np.arange(shape[-1]) * DT % width - width / 2)
        field = (pulse * (1 + 0.01 * noise(shape))).astype(COMPLEX)
        settings = {"steps": steps, "dt": DT, "dz": DZ, "beta2": BETA2, "gamma": GAMMA}
        super().__init__("propagate", field, shape, settings, tolerance=2e-4)
        omega = 2 * np.pi * np.fft.fftfreq(shape[-1], DT)
        self.factors = np.exp(-1j * BETA2 * omega**2 / 2 * DZ / 2)

    def expected(self) -> Array:
        return np.asarray(
            split_steps(np, scipy.fft, self.data.astype(np.complex128), self.factors, self.steps)
        )

    def command(self) -> Sequence[object]:
        fibre = "--beta", f"0,0,{BETA2}", "--gamma", GAMMA
        return "propagate", self.data, "--dt", DT, "--dz", DZ, "--steps", self.steps, *fibre, *TO_FILE


def turned(xp: Any, half: Any, field: Any, iterate: Any) -> Any:
    powers = field.real**2 + field.imag**2 + iterate.real**2 + iterate.imag**2
    return half * xp.exp(COMPLEX(-0.5j * GAMMA * DZ) * powers)


def iterated(
    field: Any,
    steps: int,
    half_step: Callable[[Any], Any],
    turn: Callable[..., Any],
    change: Callable[..., Any],
) -> Any:
    limit = TOLERANCE * float(change(field, 0 * field))
    for step in range(steps):
        half, iterate = half_step(field), field
        for _ in range(MAX_ITERATIONS):
            previous, iterate = iterate, half_step(turn(half, field, iterate))
            if float(change(iterate, previous)) < limit:
                break
        else:
            raise ArithmeticError(f"step {step + 1} did not converge")
        field = iterate
    return field


def split_steps(xp: Any, fft: Any, field: Any, factors: Any, steps: int) -> Any:
    return iterated(
        field,
        steps,
        lambda values: fft.ifft(factors * fft.fft(values)),
        partial(turned, xp),
        lambda a, b: (xp.abs(a - b) ** 2).sum(),
    )


def cupy_loop(job: Solitons) -> Runner:
    cupy = import_cupy()
    field, factors = cupy.asarray(job.data), cupy.asarray(job.factors.astype(COMPLEX))
    call = partial(split_steps, cupy, cupy.fft, field, factors, job.steps)
    return Runner(call, lambda: call().get())


def cupy_fused_loop(job: Solitons) -> Runner:
    """With a cuFFT plan made beforehand, and one kernel for each pointwise part."""
    cupy = import_cupy()
    from cupy.cuda.cufft import CUFFT_C2C, CUFFT_FORWARD, CUFFT_INVERSE, CUFFT_Z2Z, Plan1d

    samples = job.data.shape[-1]
    field, factors = cupy.asarray(job.data), cupy.asarray((job.factors / samples).astype(COMPLEX))
    plan = Plan1d(samples, CUFFT_Z2Z if IS_DOUBLE else CUFFT_C2C, job.data.size // samples)
    turn = cupy.ElementwiseKernel(
        "T w, T u, T v",
        "T out",
        f"out = w * exp(T(0, T::value_type({-GAMMA * DZ / 2}) * (norm(u) + norm(v))))",
    )
    change = cupy.ReductionKernel("T a, T b", f"{REAL.__name__} sum", "norm(a - b)", "a + b", "sum = a", "0")

    def half_step(values: Any) -> Any:
        result = cupy.empty_like(values)
        plan.fft(values, result, CUFFT_FORWARD)
        result *= factors
        plan.fft(result, result, CUFFT_INVERSE)
        return result

    call = partial(iterated, field, job.steps, half_step, turn, change)
    return Runner(call, lambda: call().get())


def numpy_loop(job: Solitons) -> Runner:
    factors = job.factors.astype(COMPLEX)
    return one_call_peer(job, lambda field: split_steps(np, scipy.fft, field, factors, job.steps))


def with_a_frame(nfft: int, shape: Shape) -> Shape:
    return *shape[:-1], max(shape[-1], nfft)


def spectrogram_case(nfft: int, neighbours: tuple[Shape, ...] = (), is_dense: bool = False) -> Case:
    return Case(
        f"Spectrogram, frames of {nfft}{', unpadded rows' if is_dense else ''}",
        partial(Frames, nfft, is_dense),
        (1 << 26,),
        Contest({"torch.stft": torch_stft}, Goal(4), Goal(7)),
        Contest({"SciPy": scipy_frames}),
        neighbours,
        is_surveyed=nfft in (1000, 1024) and not is_dense,
        takes_planes=True,
        nearest_legal=partial(with_a_frame, nfft),
    )


CASES = (
    spectrogram_case(1024, ((60_000_001,), (70_000_000,))),
    spectrogram_case(1024, is_dense=True),
    *map(spectrogram_case, (256, 1000, 4096)),
    *with_stand_in(
        Case(
            "Split-step",
            Solitons,
            (1 << 16,),
            Contest({"CuPy": cupy_loop, "CuPy fused": cupy_fused_loop}, Goal(3), Goal(6)),
            Contest({"NumPy": numpy_loop}),
            ((60_000,), (65_537,), (16, 4096)),
            fixes_fft_length=True,
            takes_planes=True,
        ),
        name="Split-step, 20 steps",
        workload=partial(Solitons, steps=20),
    ),
)
