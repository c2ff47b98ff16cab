"""Sizes that nobody tuned for, drawn at random around a job's usual one."""

from collections.abc import Callable
from math import isqrt, prod
from random import Random

from model import Case, Shape

USUAL = "usual"
STRIDED = "strided"
PLANES = "planes"


def about(random: Random, shape: Shape) -> Shape:
    """A half to the whole of each extent."""
    return tuple(random.randint(-(-extent // 2), extent) for extent in shape)


def tiny(random: Random, shape: Shape) -> Shape:
    return tuple(random.randint(3, 40) for _ in shape)


def prime(random: Random, shape: Shape) -> Shape:
    def from_on(n: int) -> int:
        return n if all(n % factor for factor in range(2, isqrt(n) + 1)) else from_on(n + 1)

    return tuple(map(from_on, about(random, shape)))


def past_a_power(random: Random, shape: Shape) -> Shape:
    return tuple((1 << max(extent.bit_length() - random.randint(1, 2), 1)) + 1 for extent in shape)


def thin(random: Random, shape: Shape) -> Shape:
    extents = [random.randint(3, 24) for _ in shape[1:]]
    extents.insert(random.randrange(len(shape)), max(prod(about(random, shape)) // prod(extents), 3))
    return tuple(extents)


def planes(random: Random, shape: Shape) -> Shape:
    side = round(3000 ** (1 / len(shape)))
    plane = [random.randint(side // 2, 2 * side) for _ in shape]
    return max(prod(about(random, shape)) // prod(plane), 2), *plane


def tenfold(random: Random, shape: Shape) -> Shape:
    return tuple(round(extent * 10 ** (1 / len(shape)) * random.uniform(0.95, 1.05)) for extent in shape)


KINDS: dict[str, Callable[[Random, Shape], Shape]] = {
    USUAL: lambda _, shape: shape,
    "tiny": tiny,
    "prime": prime,
    "power+1": past_a_power,
    "thin": thin,
    STRIDED: about,
    PLANES: planes,
    "tenfold": tenfold,
}


def draw(seed: int, case: Case, usual: Shape, kind: str) -> Shape | None:
    """None where the job has no such input. A size does not depend on which others are drawn."""
    if not {STRIDED: case.takes_views, PLANES: case.takes_planes, "thin": len(usual) > 1}.get(kind, True):
        return None
    return case.nearest_legal(KINDS[kind](Random(f"{seed} {case.name} {usual} {kind}"), usual))
