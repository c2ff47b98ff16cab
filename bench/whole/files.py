"""Inputs whose right results are known. FITS is written and read here, so that NumPy is all it takes."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Cards = dict[str, str | float]

RECORD_BYTES = 2880
PIXEL_ARCSEC = 2.5
CELL = 64  # Each square of this side holds one source.
BACKGROUND = 0.01


def header_bytes(cards: Cards) -> bytes:
    def field(value: str | float) -> str:
        if isinstance(value, str):
            return f"'{value:<8}'"
        return f"{'FT'[value] if isinstance(value, bool) else str(value).upper():>20}"

    text = "".join(f"{keyword:<8}= {field(value)}".ljust(80) for keyword, value in cards.items()) + "END"
    return (text + " " * (-len(text) % RECORD_BYTES)).encode()


def image_cards(bitpix: int, *shape: int) -> Cards:
    axes = {f"NAXIS{n}": extent for n, extent in enumerate(reversed(shape), 1)}
    return {"SIMPLE": True, "BITPIX": bitpix, "NAXIS": len(shape), **axes, "EXTEND": True}


def write_fits(path: Path, *hdus: tuple[Cards, Iterable[Array]]) -> None:
    with path.open("wb") as file:
        for cards, parts in hdus:
            file.write(header_bytes(cards))
            for part in parts:
                file.write(part.data)
            file.write(bytes(-file.tell() % RECORD_BYTES))


def read_fits(path: Path) -> tuple[dict[str, str], Array]:
    """The cards of the first HDU, and its stored values, mapped."""
    cards = {}
    with path.open("rb") as file:
        while not (card := file.read(80).decode() or "END ").startswith("END "):
            cards[card[:8].strip()] = card[10:].split("/")[0].strip()
        start = file.tell() + -file.tell() % RECORD_BYTES
    shape = tuple(int(cards[f"NAXIS{n}"]) for n in range(int(cards["NAXIS"]), 0, -1))
    dtype = {"16": ">i2", "-32": ">f4", "-64": ">f8"}[cards["BITPIX"]]
    return cards, np.memmap(path, dtype, "r", start, shape)


def write_frames(folder: Path, count: int, rows: int, columns: int) -> list[Path]:
    """uint16 exposures with cosmic rays in 1% of the pixels. Each is another stretch of one sequence."""
    random = np.random.default_rng(0)
    size, shift = rows * columns, 1009
    values = 1000 + 30 * random.standard_normal(size + count * shift, np.float32)
    values[random.integers(0, values.size, values.size // 100)] += 5000
    stored = (values - 32768).astype(">i2")
    cards = image_cards(16, rows, columns) | {"BSCALE": 1, "BZERO": 32768}
    folder.mkdir()
    paths = [folder / f"{n:04}.fits" for n in range(count)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda n: write_fits(paths[n], (cards, [stored[n * shift :][:size]])), range(count)))
    return paths


def stack_error(frames: list[Path], result: Path) -> float:
    """The share of pixels, in some rows, that differ from the mean within 5 MAD sigmas of the median."""
    values = np.stack([read_fits(path)[1][::509] + 32768.0 for path in frames])
    for _ in range(5):
        distances = np.abs(values - np.nanmedian(values, axis=0))
        values[distances > 5 * 1.482602218505602 * np.nanmedian(distances, axis=0)] = np.nan
    agrees = np.isclose(read_fits(result)[1][::509], np.nanmean(values, axis=0), rtol=1e-5)
    return float(1 - agrees.mean())


def channel_beams(count: int) -> Array:
    """Major axis, minor axis and angle, in arcsec and degrees. They narrow with frequency, and all differ."""
    random = np.random.default_rng(0)
    widths = np.geomspace([16, 13], [11, 9], count) * random.uniform(0.98, 1.02, (count, 2))
    return np.column_stack([widths, random.uniform(20, 50, count)]).astype(np.float32)


def source(major: float, minor: float, angle: float) -> Array:
    row, column = (np.indices((CELL, CELL)) - CELL // 2) * PIXEL_ARCSEC
    sine, cosine = np.sin(np.radians(angle)), np.cos(np.radians(angle))
    along, across = row * cosine - column * sine, row * sine + column * cosine
    return np.asarray(0.5 ** (4 * ((along / major) ** 2 + (across / minor) ** 2)))


def write_cube(path: Path, channels: int, side: int) -> None:
    """Sources of 1 Jy on an even background, seen through the beams of a BEAMS table."""
    cards = image_cards(-32, channels, 1, side, side)
    cards |= {"BUNIT": "Jy/beam", "CASAMBM": True}
    cards |= {"RADESYS": "ICRS", "SPECSYS": "TOPOCENT", "RESTFRQ": 1.42e9}
    for n, (kind, unit, value, step) in enumerate(
        [
            ("RA---SIN", "deg", 150.0, -PIXEL_ARCSEC / 3600),
            ("DEC--SIN", "deg", -40.0, PIXEL_ARCSEC / 3600),
            ("STOKES", "", 1.0, 1.0),
            ("FREQ", "Hz", 8e8, 1e6),
        ],
        1,
    ):
        cards |= {
            f"CTYPE{n}": kind,
            f"CUNIT{n}": unit,
            f"CRVAL{n}": value,
            f"CDELT{n}": step,
            f"CRPIX{n}": 1.0,
        }

    beams = channel_beams(channels)
    columns = [("BMAJ", "arcsec"), ("BMIN", "arcsec"), ("BPA", "deg"), ("CHAN", ""), ("POL", "")]
    rows = np.array(
        [(*beam, n, 0) for n, beam in enumerate(beams)],
        [(name, ">f4" if unit else ">i4") for name, unit in columns],
    )
    table: Cards = {"XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2, "NAXIS1": rows.itemsize}
    table |= {"NAXIS2": channels, "PCOUNT": 0, "GCOUNT": 1, "TFIELDS": len(columns)}
    for n, (name, unit) in enumerate(columns, 1):
        table |= {f"TTYPE{n}": name, f"TFORM{n}": "1E" if unit else "1J", f"TUNIT{n}": unit}
    table |= {"EXTNAME": "BEAMS", "NCHAN": channels, "NPOL": 1}

    cells = side // CELL
    strips = (np.tile((source(*beam) + BACKGROUND).astype(">f4"), cells) for beam in beams)
    write_fits(path, (cards, (strip for strip in strips for _ in range(cells))), (table, [rows]))


def smoothing_error(result: Path) -> float:
    """The largest error in one inner cell of each plane. Tools round the common beam in their own ways."""
    cards, cube = read_fits(result)
    major, minor, angle = float(cards["BMAJ"]) * 3600, float(cards["BMIN"]) * 3600, float(cards["BPA"])
    beams = channel_beams(len(cube))
    gains = major * minor / (beams[:, 0] * beams[:, 1])
    if not 1 - 1e-6 < gains.min() < 1.2:
        return np.inf
    expected = source(major, minor, angle) + BACKGROUND * gains[:, None, None]
    return float(np.abs(cube[:, 0, CELL : 2 * CELL, CELL : 2 * CELL] - expected).max())


def copy_error(original: Path, result: Path) -> float:
    return float(np.abs(read_fits(result)[1][..., ::509, :] - read_fits(original)[1][..., ::509, :]).max())
