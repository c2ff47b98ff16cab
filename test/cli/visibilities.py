"""UVFITS files written with astropy, and the sums that define imaging."""

from dataclasses import dataclass, field

import numpy as np
from astropy.io import fits

CENTRE = (150.25, -42.5)
CIRCULAR, LINEAR, STOKES = (-1, -2, -3, -4), (-5, -6, -7, -8), (1, 2, 3, 4)
# Each correlation in terms of I, Q, U and V.
SHARES = dict(zip(STOKES, np.eye(4), strict=True)) | {
    -1: [1, 0, 0, 1],
    -2: [1, 0, 0, -1],
    -3: [0, 1, 1j, 0],
    -4: [0, 1, -1j, 0],
    -5: [1, 1, 0, 0],
    -6: [1, -1, 0, 0],
    -7: [0, 0, 1, 1j],
    -8: [0, 0, 1, -1j],
}
FREQUENCY, STEP, OFFSETS, WIDTHS = 1.4e9, 1e7, np.array([0, 9e7]), np.array([1e7, -2e7])
FREQUENCIES = FREQUENCY + OFFSETS[:, None] + WIDTHS[:, None] * (np.arange(3) - 1)


def phases(uvw, east, north):
    return np.exp(2j * np.pi * uvw @ np.array([east, north, np.sqrt(1 - east**2 - north**2) - 1]))


def table(name, **columns):
    """Each column is (format, values); an underscore in its name stands for a space."""
    return fits.BinTableHDU.from_columns(
        [fits.Column(key.replace("_", " "), form, array=values) for key, (form, values) in columns.items()],
        name=name,
    )


@dataclass
class Observation:
    """Two IFs of three channels. Arrays are [row, IF, channel, correlation]."""

    rows: int = 300
    longest: float = 200  # u and v, in wavelengths
    deepest: float = 150  # w
    codes: tuple = CIRCULAR
    parameters: dict = field(default_factory=dict)
    tables: list = field(default_factory=list)
    cards: dict = field(default_factory=dict)

    def __post_init__(self):
        self.random = np.random.default_rng(self.rows)
        spread = self.random.uniform(-1, 1, (self.rows, 3)) * self.random.uniform(0.2, 1, (self.rows, 1))
        self.seconds = spread * [self.longest, self.longest, self.deepest] / FREQUENCIES.max()
        self.values = np.zeros((self.rows, 2, 3, len(self.codes)), complex)
        self.weights = self.random.uniform(0.5, 2, self.values.shape)
        self.frequencies = FREQUENCIES
        self.baselines = np.full(self.rows, 258.01)

    @property
    def uvw(self):
        """In wavelengths, with the sign of clkit's equations."""
        return -self.seconds[:, None, None] * self.frequencies[..., None]

    def add_source(self, east, north, *flux):
        shares = np.array([SHARES[code] for code in self.codes])[:, : len(flux)] @ flux
        self.values += phases(self.uvw, east, north).conj()[..., None] * shares
        return self

    def add_noise(self, sigma):
        self.values += self.random.normal(0, sigma, (*self.values.shape, 2)) @ [1, 1j]
        return self

    def stokes_i(self):
        """Flat baselines, values and weights of the samples whose first two correlations are unflagged."""
        good = (self.weights[..., :2] > 0).all(-1) & np.isfinite(self.values[..., :2]).all(-1)
        return self.uvw[good], self.values[good][:, :2].mean(-1), 4 / (1 / self.weights[good][:, :2]).sum(-1)

    def write(self, path="input.uvfits", bitpix=-32, suffix="---SIN"):
        """Baselines are split in two parts, the first of them scaled, as float32 cannot hold them."""
        coarse = np.float32(self.seconds * 2**30)
        names = [name + suffix for name in ("UU", "VV", "WW")]
        parts = [*zip(names, coarse.T, strict=True)]
        parts += zip(names, (self.seconds - np.float64(coarse) / 2**30).T, strict=True)
        parts += [("BASELINE", self.baselines), ("DATE", np.zeros(self.rows)), *self.parameters.items()]
        data = np.stack([self.values.real, self.values.imag, self.weights], -1)[:, None, None]
        names, columns = zip(*parts, strict=True)
        groups = fits.GroupsHDU(fits.GroupData(data, parnames=[*names], pardata=list(columns), bitpix=bitpix))
        step = self.codes[1] - self.codes[0] if len(self.codes) > 1 else -1
        axes = [("COMPLEX", 1, 1, 1), ("STOKES", self.codes[0], step, 1), ("FREQ", FREQUENCY, STEP, 2)]
        axes += [("IF", 1, 1, 1), ("RA", CENTRE[0], 1, 1), ("DEC", CENTRE[1], 1, 1)]
        for n, axis in enumerate(axes, 2):
            groups.header.update(
                zip((f"{k}{n}" for k in ("CTYPE", "CRVAL", "CDELT", "CRPIX")), axis, strict=True)
            )
        groups.header.update(OBJECT="FIELD", TELESCOP="ARRAY", EPOCH=2000.0, BUNIT="JY", **self.cards)
        groups.header.update({f"QSCAL{n}": 2.0**-30 for n in (1, 2, 3)})
        bands = table("AIPS FQ", FRQSEL=("1J", [1]), IF_FREQ=("2D", [OFFSETS]), CH_WIDTH=("2E", [WIDTHS]))
        antennas = table("AIPS AN", ANNAME=("8A", ["A", "B"]), NOSTA=("1J", [1, 2]))
        fits.HDUList([groups, bands, antennas, *self.tables]).writeto(path, overwrite=True, checksum=False)
        # astropy would apply the scales while writing.
        with open(path, "r+b") as file:
            header = file.read(2 * 2880)
            file.seek(0)
            file.write(header.replace(b"QSCAL", b"PSCAL"))
        return path


def stored_values(path):
    data = fits.getdata(path).data[:, 0, 0]
    return data[..., 0] + 1j * data[..., 1]


def dirty_sum(uvw, values, weights, shape, pixel):
    """The direct sum, laid out as in a FITS file: east is to the left."""
    north, east = np.meshgrid(*((np.arange(n) - n // 2) * pixel for n in shape), indexing="ij")
    image = (weights * values) @ phases(uvw, east.ravel(), north.ravel())
    return image.real.reshape(shape)[:, ::-1] / weights.sum()
