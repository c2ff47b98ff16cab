"""What a benchmark is made of: workloads, the runners that compute them, and the targets they are held to."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from math import prod
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
DeviceArray = TypeVar("DeviceArray")

# A process works in one precision.
PRECISION_VARIABLE = "CLKIT_BENCH_PRECISION"
IS_DOUBLE = os.environ.get(PRECISION_VARIABLE) == "double"
REAL: Any = np.float64 if IS_DOUBLE else np.float32
COMPLEX: Any = np.complex128 if IS_DOUBLE else np.complex64

# Several times the last-level cache of today's GPUs and most CPUs.
ROTATED_BYTES = 256 << 20
MOST_COPIES = 64

TO_FILE = ("-o", "result.npy")

CLKIT = "clkit"
FASTEST_PEER = "fastest peer"
COPY_RATE = "copy rate"


class UnavailableError(Exception):
    """A peer cannot run here, which is nobody's fault."""


@dataclass
class Runner:
    """One implementation, planned and with its input in place."""

    call: Callable[[], object]
    result: Callable[[], Array]  # Valid after the first call.
    wait: Callable[[], object] = lambda: None
    profile: Callable[[], list[dict[str, Any]]] = list  # Of the last batch, on a profiled queue.
    detail: str = ""  # A choice made while planning, such as the padded size.


@dataclass
class Workload:
    """A job's data, and how to ask the native module for it. Each family adds its oracle."""

    operation: str
    data: Array
    output_shape: Shape
    settings: Mapping[str, object] = field(default_factory=dict)
    operand: Array | None = None
    tolerance: float = 1e-5

    def expected(self) -> Array:
        raise NotImplementedError

    def command(self) -> Sequence[object]:
        """The same job for the command line, if it has one. An array stands for a file that holds it."""
        return ()

    def error(self, result: Array, expected: Array) -> float:
        """The largest difference, relative to the largest expected value."""
        return largest(result - expected) / largest(expected)

    def least_bytes(self) -> int:
        """The traffic if every input is read once and every output written once."""
        operand_bytes = 0 if self.operand is None else self.operand.nbytes
        return self.data.nbytes + operand_bytes + self.data.itemsize * int(np.prod(self.output_shape))


@dataclass(frozen=True)
class Goal:
    """clkit's speed over that of `baseline`: a peer's name, FASTEST_PEER or COPY_RATE."""

    factor: float
    baseline: str = FASTEST_PEER


Peer = Callable[[Any], Runner]  # Takes the Workload of its family.
Peers = Mapping[str, Peer]


@dataclass(frozen=True)
class Contest:
    """The peers and targets on one kind of device. The defaults are those of most jobs on a CPU."""

    peers: Peers
    must: Goal = Goal(1)
    aim: Goal = Goal(2)
    mean_must: Goal | None = None  # For the geometric mean over all cases of one name.
    extra_peers: Peers = field(default_factory=dict)  # Run only on request.


@dataclass(frozen=True)
class Case:
    name: str
    workload: Callable[[Shape], Workload]
    shape: Shape
    gpu: Contest
    cpu: Contest
    neighbours: tuple[Shape, ...] = ()
    fixes_fft_length: bool = False  # If so, a neighbour is held to its own peer, not to the main size.
    is_compared: bool = True
    # For survey.py.
    is_surveyed: bool = True  # Not if another case runs the same kernels.
    takes_views: bool = True
    takes_planes: bool = False  # Along one more axis in front.
    nearest_legal: Callable[[Shape], Shape] = tuple

    def contest(self, device_kind: str) -> Contest:
        return self.gpu if device_kind == "gpu" else self.cpu


def with_stand_in(case: Case, **changes: Any) -> tuple[Case, Case]:
    """Adds a lighter form for survey.py, which runs the oracle at many sizes and at ten times the usual."""
    return replace(case, is_surveyed=False), replace(case, is_compared=False, **changes)


def neighbours_of(side: int) -> tuple[Shape, ...]:
    """Awkward sizes near a square: for 4096, these are 4000 x 4100, 4097 x 4097 and 1500 x 6000."""

    def scaled(*extents: int) -> Shape:
        return tuple(extent * side // 4096 for extent in extents)

    return scaled(4000, 4100), (side + 1, side + 1), scaled(1500, 6000)


def last_axes(rank: int) -> tuple[int, ...]:
    return tuple(range(-rank, 0))


def at_least(side: int, shape: Shape) -> Shape:
    """Short extents grow to `side`, and the longest gives way."""
    grown = [max(extent, side) for extent in shape]
    longest = grown.index(max(grown))
    grown[longest] = max(grown[longest] * prod(shape) // prod(grown), side)
    return tuple(grown)


def cube(shape: Shape) -> Shape:
    """With an even side, and about as many values."""
    return (max(round(prod(shape) ** (1 / 3) / 2), 2) * 2,) * 3


def describe(shape: Shape) -> str:
    if len(shape) in (2, 3) and len(set(shape)) == 1:
        return f"{shape[0]}{'²³'[len(shape) - 2]}"
    if len(shape) == 3:
        return f"{shape[0]} × {describe(shape[1:])}"
    return " × ".join(map(str, shape))


def noise(shape: Shape, seed: int = 0) -> Array:
    """Uniform on [-0.5, 0.5)."""
    values = np.random.default_rng(seed).random(shape, dtype=REAL)
    values -= 0.5
    return values


def as_floats(values: Array) -> Array:
    """A view in which complex values become a last axis of length 2."""
    return values[..., None].view(values.real.dtype) if np.iscomplexobj(values) else values


def largest(values: Array) -> float:
    floats = as_floats(values)
    return float(np.maximum(floats.max(), -floats.min()))


def copies_of(data: Array) -> int:
    """How many copies of an input to use in turn, so that it is read from memory and not from a cache."""
    return min(-(-ROTATED_BYTES // data.nbytes), MOST_COPIES)


def rotation(data: Array, upload: Callable[[Array], DeviceArray]) -> Iterator[DeviceArray]:
    return cycle([upload(data) for _ in range(copies_of(data))])
