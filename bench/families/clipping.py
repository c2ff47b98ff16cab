"""Sigma clipping and medians. A result is the mean or median, stacked with the standard deviation."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
from model import (
    REAL,
    TO_FILE,
    Array,
    Case,
    Contest,
    Goal,
    Runner,
    Shape,
    UnavailableError,
    Workload,
    neighbours_of,
    rotation,
)

from families.peers import import_torch, opencl_context

# clkit's defaults.
SIGMA = 3
PASSES = 5

STD_PER_MAD = 1.482602218505602

ORACLE_VALUES = 1 << 20


Median = Callable[[Any], Any]  # Along the clipped axis, which it keeps, and passing over NaN.


def clip(library: Any, values: Any, axis: int, median: Median | None = None) -> tuple[Any, Any]:
    """The algorithm, for NumPy or PyTorch: by mean and standard deviation, or by `median` and MAD."""

    def moments(kept: Any) -> tuple[Any, Any]:
        count = kept.sum(axis, keepdims=True, dtype=values.dtype)
        mean = library.where(kept, values, 0).sum(axis, keepdims=True) / count
        squares = library.where(kept, values - mean, 0) ** 2
        return mean, library.sqrt(squares.sum(axis, keepdims=True) / count)

    def median_and_mad(kept: Any, median: Median) -> tuple[Any, Any]:
        remaining = library.where(kept, values, np.nan)
        center = median(remaining)
        return center, STD_PER_MAD * median(abs(remaining - center))

    kept = library.isfinite(values)
    for _ in range(PASSES):
        center, spread = median_and_mad(kept, median) if median else moments(kept)
        kept = kept & (abs(values - center) <= SIGMA * spread)
    return moments(kept)


class Clipping(Workload):
    def __init__(self, data: Array, axis: int, by_mad: bool = False) -> None:
        axis %= data.ndim
        lanes_shape = data.shape[:axis] + data.shape[axis + 1 :]
        settings = {"axis": axis, "by_mad": by_mad}
        super().__init__("sigma-clip", data, (2, *lanes_shape), settings, tolerance=1e-4)
        self.axis = axis
        self.by_mad = by_mad
        # The oracle would take longer over every lane than all the timings together.
        length = data.shape[axis]
        lanes = max(ORACLE_VALUES // length, 1)
        self.sample = np.random.default_rng(1).integers(data.size // length, size=lanes)

    def expected(self) -> Array:
        lanes = np.moveaxis(self.data, self.axis, -1)[np.unravel_index(self.sample, self.output_shape[1:])]
        median = partial(np.nanmedian, axis=1, keepdims=True) if self.by_mad else None
        return np.reshape(clip(np, lanes.astype(np.float64), 1, median), (2, -1))

    def error(self, result: Array, expected: Array) -> float:
        """Relative, without the worst 1% of lanes: a value within rounding of a bound may go either way."""
        if not np.isfinite(result).all():
            return np.inf
        errors = np.abs(result.reshape(2, -1)[:, self.sample] / expected - 1)
        return float(np.quantile(errors.max(axis=0), 0.99, method="lower"))

    def command(self) -> Sequence[object]:
        robust = ("--center", "median", "--spread", "mad") if self.by_mad else ()
        return "sigma-clip", self.data, "--axis", self.axis, *robust, *TO_FILE


class ImageMedian(Workload):
    """clkit also gives the standard deviation, which the peers need not."""

    def __init__(self, shape: Shape) -> None:
        super().__init__("median", frames_with_outliers(shape).data, (2,), tolerance=1e-4)

    def expected(self) -> Array:
        return np.array([np.median(self.data)])

    def error(self, result: Array, expected: Array) -> float:
        return super().error(result.reshape(-1)[:1], expected)


def one_in_a_hundred(random: np.random.Generator, data: Array) -> Array:
    return random.integers(data.size, size=data.size // 100)


def heavy_tailed(shape: Shape, axis: int) -> Clipping:
    """exp(20 U²) spans nine decades, so every pass removes something."""
    random = np.random.default_rng(0)
    data = np.exp(20 * random.random(shape, dtype=REAL) ** 2)
    data.reshape(-1)[one_in_a_hundred(random, data)] = np.nan
    return Clipping(data, axis)


def heavy_tailed_lane(shape: Shape) -> Clipping:
    return heavy_tailed((1, prod(shape)), 1)


def frames_with_outliers(shape: Shape, by_mad: bool = False) -> Clipping:
    random = np.random.default_rng(0)
    data = random.standard_normal(shape, dtype=REAL)
    data += 100
    hits = one_in_a_hundred(random, data)
    data.reshape(-1)[hits] += random.uniform(10, 100, hits.size)
    return Clipping(data, 0, by_mad)


def functional_runner(compute: Callable[[], tuple[Any, Any]], download: Callable[[Any], Array]) -> Runner:
    return Runner(compute, result=lambda: np.stack([download(moment) for moment in compute()]))


def numpy_peer(job: Clipping) -> Runner:
    inputs = rotation(job.data, np.copy)
    return functional_runner(lambda: clip(np, next(inputs), job.axis), np.asarray)


def astropy_peer(job: Clipping) -> Runner:
    from astropy.stats import SigmaClip

    warnings.filterwarnings("ignore", "Input data contains invalid values")
    # Names, not functions, select astropy's compiled loop. sigma_clipped_stats would add a median.
    center, spread = ("median", "mad_std") if job.by_mad else ("mean", "std")
    find_outliers = SigmaClip(SIGMA, maxiters=PASSES, cenfunc=center, stdfunc=spread)
    inputs = rotation(job.data, np.copy)

    def compute() -> tuple[Array, Array]:
        values = next(inputs)
        kept = ~find_outliers(values, axis=job.axis, copy=False).mask
        # Twice as fast as numpy.mean and numpy.std with a mask.
        count = kept.sum(job.axis, REAL, keepdims=True)
        residuals = np.where(kept, values, 0)
        mean = residuals.sum(job.axis, keepdims=True) / count
        residuals -= mean
        residuals *= kept
        residuals *= residuals
        return mean, np.sqrt(residuals.sum(job.axis, keepdims=True) / count)

    return functional_runner(compute, np.asarray)


def torch_peer(job: Clipping) -> Runner:
    torch = import_torch()
    torch.compiler.reset()  # Or it gives up compiling after eight shapes.
    compiled = torch.compile(lambda values: clip(torch, values, job.axis), dynamic=False, fullgraph=True)
    inputs = rotation(job.data, lambda data: torch.from_numpy(data).cuda())
    runner = functional_runner(lambda: compiled(next(inputs)), lambda moment: moment.cpu().numpy())
    runner.wait = torch.cuda.synchronize
    return runner


def torch_median_peer(job: Clipping) -> Runner:
    """Times a single median. What is checked is the whole job, built from such medians."""
    torch = import_torch()
    values = torch.from_numpy(job.data).cuda()

    def lower_middle(lanes: Any) -> Any:
        return torch.nanmedian(lanes, job.axis, keepdim=True).values

    def result() -> Array:
        moments = clip(torch, values, job.axis, lambda x: (lower_middle(x) - lower_middle(-x)) / 2)
        return np.stack([moment.cpu().numpy() for moment in moments])

    return Runner(lambda: lower_middle(values), result, torch.cuda.synchronize)


def numpy_image_median(job: ImageMedian) -> Runner:
    return Runner(lambda: np.median(job.data), lambda: np.asarray(np.median(job.data)))


def torch_image_median(job: ImageMedian) -> Runner:
    torch = import_torch()
    values = torch.from_numpy(job.data).cuda()
    return Runner(values.nanmedian, lambda: values.nanmedian().cpu().numpy(), torch.cuda.synchronize)


def pyfai_peer(job: Clipping) -> Runner:
    """Launches pyFAI's kernel directly, since its Python method would first copy the image."""
    import pyopencl
    import pyopencl.array
    from pyFAI.opencl.sort import Separator

    length = job.data.shape[job.axis]
    if job.data.ndim > 2 or length & (length - 1):
        raise UnavailableError("pyFAI needs one image, and lanes whose length is a power of two")
    height, width = job.data.shape
    separator = Separator(height, width, ctx=opencl_context())
    queue, name = separator.queue, ("sigma_clip_vertical", "sigma_clip_horizontal")[job.axis]
    moments = getattr(separator, name)(job.data, SIGMA, SIGMA, PASSES)
    kernel = getattr(separator.kernels, name)
    kernel.set_args(*separator.cl_kernel_args[name].values())

    items, group = [height, width], [1, 1]
    items[job.axis] = group[job.axis] = length // 8
    inputs = rotation(job.data, lambda data: pyopencl.array.to_device(queue, data).data)

    def call(owner: object = separator) -> None:  # The owner would free the buffers when collected.
        kernel.set_arg(0, next(inputs))
        pyopencl.enqueue_nd_range_kernel(queue, kernel, items, group)

    return Runner(call, lambda: np.stack([moment.get() for moment in moments]), queue.finish)


def image_case(lanes: str, side: int, must: float, aim: float) -> Case:
    return Case(
        f"Sigma clip of {lanes}",
        partial(heavy_tailed, axis=("columns", "rows").index(lanes) - 2),
        (side, side),
        gpu=Contest({"torch.compile": torch_peer, "pyFAI": pyfai_peer}, Goal(must), Goal(aim)),
        cpu=Contest({"astropy": astropy_peer, "NumPy": numpy_peer}, extra_peers={"pyFAI": pyfai_peer}),
        neighbours=neighbours_of(side),
        is_surveyed=side == 4096,
        takes_planes=True,
    )


def stack_case(name: str, by_mad: bool, gpu: Contest) -> Case:
    return Case(
        name,
        partial(frames_with_outliers, by_mad=by_mad),
        (32, 2048, 2048),
        gpu=gpu,
        cpu=Contest({"astropy": astropy_peer}, Goal(12, "astropy"), Goal(25, "astropy")),
        neighbours=tuple(
            (frames, *shape) for frames, shape in zip((32, 33, 30), neighbours_of(2048), strict=True)
        ),
    )


CASES = (
    image_case("rows", 4096, must=3, aim=5),
    image_case("columns", 4096, must=4, aim=8),
    image_case("rows", 1024, must=2, aim=3),
    image_case("columns", 1024, must=2, aim=3),
    stack_case("Sigma clip of a stack", False, Contest({"torch.compile": torch_peer}, Goal(15), Goal(28))),
    stack_case(
        "Median and MAD clip of a stack",
        True,
        Contest({"one torch.nanmedian": torch_median_peer}, Goal(8), Goal(20)),
    ),
    Case(
        "Sigma clip of a whole image",
        heavy_tailed_lane,
        (4096, 4096),
        gpu=Contest({"torch.compile": torch_peer}),
        cpu=Contest({"astropy": astropy_peer, "NumPy": numpy_peer}),
    ),
    Case(
        "Median of a whole image",
        ImageMedian,
        (4096, 4096),
        gpu=Contest({"torch.nanmedian": torch_image_median}),
        cpu=Contest({"NumPy": numpy_image_median}),
    ),
)
