"""A UVFITS file of one source, seen by an array whose antennas crowd toward its middle."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from whole.files import Array, image_cards, read_fits, write_fits

ANTENNAS, CHANNELS, CORRELATIONS = 64, 64, 4
FREQUENCIES = 1.2e9 + 3e6 * np.arange(CHANNELS)
FIELD_DEGREES = 2
SOURCE_PLACE = 1 / 4  # Of the image's side, to the north and to the east.


def write_observation(path: Path, times: int, side: int) -> int:
    """The baselines suit an image of `side` pixels. Returns the number of samples."""
    random = np.random.default_rng(0)
    places = np.exp(random.uniform(-4, 0, ANTENNAS) + 2j * np.pi * random.random(ANTENNAS))
    first, second = np.triu_indices(ANTENNAS, 1)
    spans = places[first] - places[second]
    spans *= 0.3 * side / np.radians(FIELD_DEGREES) / FREQUENCIES.max() / np.abs(spans).max()
    offset = np.radians(FIELD_DEGREES) * SOURCE_PLACE
    direction = np.array([offset, offset, np.sqrt(1 - 2 * offset**2) - 1])

    def rows() -> Iterator[Array]:
        for angle in np.linspace(-1, 1, times):
            turned = spans * np.exp(1j * angle)
            seconds = np.stack([turned.real, 0.8 * turned.imag, 0.6 * turned.imag], -1).astype(np.float32)
            turns = np.outer(seconds @ direction, FREQUENCIES)
            data = np.zeros((len(spans), CHANNELS, CORRELATIONS, 3), np.float32)
            data[..., :2, 0] = np.cos(2 * np.pi * turns)[..., None]
            data[..., :2, 1] = np.sin(2 * np.pi * turns)[..., None]
            data[..., 2] = 1
            yield np.column_stack([seconds, 256 * first + second + 257, data.reshape(len(spans), -1)]).astype(
                ">f4"
            )

    cards = image_cards(-32, 1, 1, CHANNELS, CORRELATIONS, 3, 0)
    cards |= {"GROUPS": True, "PCOUNT": 4, "GCOUNT": times * len(spans)}
    cards |= {f"PTYPE{n}": name for n, name in enumerate(("UU", "VV", "WW", "BASELINE"), 1)}
    axes = [("COMPLEX", 1, 1), ("STOKES", -5, -1), ("FREQ", 1.2e9, 3e6), ("RA", 30, 1), ("DEC", -30, 1)]
    for n, (kind, value, step) in enumerate(axes, 2):
        cards |= {f"CTYPE{n}": kind, f"CRVAL{n}": value, f"CDELT{n}": step, f"CRPIX{n}": 1}
    write_fits(path, (cards, rows()))
    return times * len(spans) * CHANNELS


def source_error(path: Path) -> float:
    image = read_fits(path)[1].squeeze()
    step = round(len(image) * SOURCE_PLACE)
    return abs(float(image[len(image) // 2 + step, len(image) // 2 - 1 - step]) - 1)
