"""The one loop that times clkit and every peer."""

from statistics import median
from time import perf_counter

from model import Runner

BATCH_SECONDS = 0.02
BUDGET_SECONDS = 2
FEWEST_BATCHES = 3
MOST_BATCHES = 11


def batch_seconds(runner: Runner, calls: int) -> float:
    """Wall time of back-to-back calls with one wait at the end."""
    start = perf_counter()
    for _ in range(calls):
        runner.call()
    runner.wait()
    return perf_counter() - start


def warm_up(runner: Runner) -> tuple[int, float]:
    """Doubles the batch until the wait no longer matters; returns its calls and seconds."""
    calls = 1
    while (seconds := batch_seconds(runner, calls)) < BATCH_SECONDS:
        calls *= 2
    return calls, seconds


def median_ms(runner: Runner, most_batches: int = MOST_BATCHES) -> float:
    """Time a call. The runner must have been called once, since some compile then."""
    calls, seconds = warm_up(runner)
    batches = min(max(int(BUDGET_SECONDS / seconds), FEWEST_BATCHES), most_batches)
    return median(batch_seconds(runner, calls) for _ in range(batches)) / calls * 1e3
