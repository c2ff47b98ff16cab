"""The stages of `clkit cosmo` by their definitions, in NumPy and SciPy."""

from functools import cache
from itertools import pairwise, product

import numpy as np
from scipy import integrate, ndimage, special

BALL = 0.620350491
OMEGA_M, H = 0.315, 0.673


def growth(z):
    def mode(a):
        return a * special.hyp2f1(1 / 3, 1, 11 / 6, -(a**3) * (1 - OMEGA_M) / OMEGA_M)

    return mode(1 / (1 + z)) / mode(1)


def power(k):
    """A broken power law, which a table of three rows holds exactly."""
    return np.where(k < 0.1, 1e5 * k, 1e4 * (k / 0.1) ** -2.3)


@cache
def sigma(radius):
    def integrand(log_k):
        k = np.exp(log_k)
        return k**3 * power(k) / (2 * np.pi**2) * window("tophat", k * radius) ** 2

    cuts = np.log(np.sort([1e-4, 0.1, *np.geomspace(0.21, 300, 12) / radius]))
    return np.sqrt(sum(integrate.quad(integrand, a, b, epsabs=1e-9)[0] for a, b in pairwise(cuts)))


def wavevector(side, length):
    return np.meshgrid(*[2 * np.pi * np.fft.fftfreq(side, length / side)] * 3, indexing="ij")


def wavenumber(side, length):
    return np.sqrt(sum(k**2 for k in wavevector(side, length)))


def window(name, x):
    if name == "tophat":
        x = np.maximum(x, 1e-30)
        return 3 * special.spherical_jn(1, x) / x
    return 0.413566994 * x <= 1 if name == "sharp-k" else np.exp(-((0.643 * x) ** 2) / 2)


def multiplied(field, factor):
    """The real part makes the factor Hermitian."""
    return np.fft.ifftn(np.fft.fftn(field.astype(float)) * factor).real


def philox(counter, key):
    c, key = [np.uint64(word) for word in counter], list(key)
    for _ in range(10):
        first, second = c[0] * np.uint64(0xD2511F53), c[2] * np.uint64(0xCD9E8D57)
        c = [
            second >> 32 ^ c[1] ^ key[0],
            second & 0xFFFFFFFF,
            first >> 32 ^ c[3] ^ key[1],
            first & 0xFFFFFFFF,
        ]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return c


def seeded_noise(side, seed):
    x, y, z = np.indices((side, side, -(-side // 4)))
    u = [(word + 0.5) / 2**32 for word in philox((z, y, x, 0), (seed % 2**32, seed >> 32))]
    quarters = [
        np.sqrt(-2 * np.log(u[n])) * wave(2 * np.pi * u[n + 1]) for n in (0, 2) for wave in (np.cos, np.sin)
    ]
    return np.concatenate(quarters, axis=2)[..., :side]


def initial(noise, length):
    side = len(noise)
    k = wavenumber(side, length)
    return multiplied(noise, np.sqrt(power(np.maximum(k, 1e-9)) * (side / length) ** 3) * (k > 0))


def subsampled(field, cells):
    step = len(field) // cells
    if step == 1:
        return field
    return multiplied(field, window("tophat", wavenumber(len(field), 1) * BALL / cells))[
        ::step, ::step, ::step
    ]


def displacement(field, length, cells):
    squares = np.maximum(wavenumber(len(field), length) ** 2, 1e-99)
    return np.array(
        [subsampled(multiplied(field, 1j * k / squares), cells) for k in wavevector(len(field), length)]
    )


def zeldovich(field, length, cells, z, deposit):
    side, start = len(field), growth(300)
    step, index, mass = side // cells, np.indices(field.shape), 1 + start * field.astype(float)
    to_cells, total = (growth(z) - start) * cells / length, np.zeros((cells,) * 3)
    if deposit == "nearest":
        shifts = np.kron(displacement(field, length, cells), np.ones((step,) * 3))
        place = (index + 0.5) / step + to_cells * shifts
        np.add.at(total, tuple(np.floor(place).astype(int) % cells), mass)
    else:
        place = index / step + to_cells * displacement(field, length, side)
        for corner in product((0, 1), repeat=3):
            node = np.floor(place) + np.reshape(corner, (3, 1, 1, 1))
            np.add.at(total, tuple(node.astype(int) % cells), mass * np.prod(1 - abs(place - node), axis=0))
    return total / step**3 - 1


def painted(triggers, radius):
    """`radius` is in cells."""
    pad = int(radius) + 1
    distance = ndimage.distance_transform_edt(~np.pad(triggers, pad, mode="wrap"))[(slice(pad, -pad),) * 3]
    return distance < radius if triggers.any() else triggers


def neutral(density, length, z, mass, zeta, *, marking, name, linear, r_max, r_min, ratio):
    side, density = len(density), density.astype(float)
    cell = BALL * length / side
    last = max(r_min, cell)
    radii = [radius for radius in min(r_max, BALL * length) / ratio ** np.arange(99) if radius > last]
    sigma_min = sigma(np.cbrt(mass / (4 * np.pi / 3 * 2.775e11 * OMEGA_M * H**2)))
    ionised = np.zeros(density.shape, bool)
    for radius in [*radii, last]:
        field = (
            density
            if radius == cell
            else multiplied(density, window(name, wavenumber(side, length) * radius))
        )
        field = field if linear else np.maximum(field, -1)
        width = growth(z) * np.sqrt(2 * (sigma_min**2 - sigma(radius) ** 2))
        collapsed = np.minimum(1, special.erfc((1.686 - field) / width))
        if not linear:
            collapsed *= special.erfc(1.686 / (growth(z) * np.sqrt(2) * sigma_min)) / collapsed.mean()
        triggers = zeta * collapsed >= 1
        ionised |= painted(triggers, radius * side / length) if marking == "sphere" else triggers
    return np.where(ionised, 0, 1 - zeta * collapsed)
