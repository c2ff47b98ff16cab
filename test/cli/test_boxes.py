"""The commands filter and power-spectrum."""

import io
from pathlib import Path

import numpy as np
import pytest
from astropy.wcs import WCS
from scipy import ndimage, special
from support import assert_close, noise, sky_image

FIELD = 1 + noise(21, 21, 40)  # the lengths of test_fft.py
SIDES = (31, 52, 70)
BOX = ["--box", "31,52,70"]
BUDGETS = [(), ("--memory", "64K"), ("--memory", "240K")]
WINDOWS = {
    "tophat": lambda x: special.spherical_jn(0, x) + special.spherical_jn(2, x),
    "sharp-k": lambda x: 0.413566994 * x <= 1,
    "gaussian": lambda x: np.exp(-((0.643 * x) ** 2) / 2),
}


def wavenumbers(shape, sides):
    axes = [2 * np.pi * np.fft.fftfreq(n, side / n) for n, side in zip(shape, sides, strict=True)]
    return np.sqrt(sum(k**2 for k in np.meshgrid(*axes, indexing="ij")))


def filtered(field, sides, window, radius):
    weights = WINDOWS[window](radius * wavenumbers(field.shape, sides))
    return np.fft.ifftn(weights * np.fft.fftn(field.astype(float))).real


def read_table(text):
    return np.genfromtxt(io.StringIO(text), delimiter=",", names=True)


def check_spectrum(table, field, sides):
    k = wavenumbers(field.shape, sides)
    power = np.prod(sides) * np.abs(np.fft.fftn(field.astype(float))) ** 2 / field.size**2
    per_e_fold = k**field.ndim * power / [np.pi, 2 * np.pi, 2 * np.pi**2][field.ndim - 1]
    edges = [*table["k_low"], table["k_high"][-1]]
    count = np.histogram(k[k > 0], edges)[0]
    np.testing.assert_array_equal(table["count"], count)
    for name, values in {"k": k, "power": power, "delta_squared": per_e_fold}.items():
        total = np.histogram(k[k > 0], edges, weights=values[k > 0])[0]
        np.testing.assert_allclose(table[name], total / np.where(count > 0, count, np.nan), rtol=5e-6)


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("window", WINDOWS)
def test_one_radius_and_many(clkit, window, budget):
    command = ["filter", FIELD, *BOX, "--window", window, *budget, "--radius"]
    expected = np.array([filtered(FIELD, SIDES, window, radius) for radius in (4, 0, 9.5)])
    assert_close(clkit.array(*command, "4"), expected[0])
    assert_close(clkit.array(*command, "4,0,9.5"), expected)


def test_the_gaussian_is_scipys(clkit):
    sigmas = 0.643 * 3 * np.divide(FIELD.shape, SIDES)
    expected = np.fft.ifftn(ndimage.fourier_gaussian(np.fft.fftn(FIELD.astype(float)), sigmas)).real
    assert_close(clkit.array("filter", FIELD, *BOX, "--window", "gaussian", "--radius", 3), expected)


def test_many_radii_share_one_forward_transform(clkit):
    Path("radii.txt").write_text("1\n2\n3\n4\n")
    options = ["--window", "tophat", "--radius", "@radii.txt", "-o", "out.npy"]
    assert clkit.report("filter", FIELD, *BOX, *options)["streaming"]["passes"] == 1 + 4
    assert_close(np.load("out.npy")[3], filtered(FIELD, SIDES, "tophat", 4))


def test_an_image_keeps_its_shape_and_coordinates(clkit):
    image = sky_image(FIELD[None, :1], BUNIT="K")
    pixels, header = clkit.image("filter", image, "--box", "52,70", "--window", "tophat", "--radius", "4,5")
    assert pixels.shape == (2, 1, 1, 21, 40) and header["BUNIT"] == "K"
    assert_close(pixels[1, 0, 0], filtered(FIELD[0], (52, 70), "tophat", 5))
    assert WCS(header).celestial.pixel_to_world(3, 4) == WCS(image.header).celestial.pixel_to_world(3, 4)


@pytest.mark.parametrize("budget", BUDGETS)
def test_power_spectrum(clkit, budget):
    table = read_table(clkit.run("power-spectrum", FIELD, *BOX, *budget).stdout)
    np.testing.assert_allclose(table["k_low"], (0.5 + np.arange(len(table))) * 2 * np.pi / 70)
    check_spectrum(table, FIELD, SIDES)


@pytest.mark.parametrize("field", [FIELD[0], FIELD[0, 0]])
def test_one_length_serves_every_side(clkit, field):
    result = clkit.run("power-spectrum", field, "--box", 50, "--log", "--bins", 7, "--k-min", 0.01)
    assert ("every side" in result.stderr) == (field.ndim == 2)
    table = read_table(result.stdout)
    assert len(table) == 7 and table["count"][0] == 0
    check_spectrum(table, field, [50] * field.ndim)


def test_clfft_agrees_or_refuses(clkit):
    line, options = FIELD[0, 0], ["--box", 50, "--engine", "clfft"]
    result = clkit.array("filter", line, *options, "--window", "tophat", "--radius", 4)
    assert_close(result, filtered(line, [50], "tophat", 4))
    check_spectrum(read_table(clkit.run("power-spectrum", line, *options).stdout), line, [50])
    assert "length 17" in clkit.refusal("power-spectrum", line[:17], *options)


def test_the_file_and_the_report_hold_the_same_bins(clkit):
    bins = clkit.report("power-spectrum", FIELD, *BOX, "--edges", "0,0.01,1,99", "-o", "out.csv")["bins"]
    table = read_table(Path("out.csv").read_text())
    assert bins[0]["power"] is None
    assert [tuple(row.values()) for row in bins[1:]] == table[1:].tolist()
    variance = np.nansum(table["count"] * table["power"]) / np.prod(SIDES)
    assert variance == pytest.approx(FIELD.var(dtype=float), rel=1e-6)


@pytest.mark.parametrize("budget", BUDGETS)
def test_in_a_chain(clkit, budget):
    smooth = ["filter", *BOX, "--window", "tophat", "--radius", 1]
    result = clkit.run("scale", FIELD, "--by", 3, "then", *smooth, "then", "power-spectrum", *BOX, *budget)
    check_spectrum(read_table(result.stdout), 3 * filtered(FIELD, SIDES, "tophat", 1), SIDES)


@pytest.mark.parametrize("budget", BUDGETS[:2])
@pytest.mark.parametrize(
    "command",
    [
        "power-spectrum -o out.csv",
        "filter --window tophat --radius 4 -o out.npy",
        "filter --window sharp-k --radius 4,5 -o out.npy",
    ],
)
def test_a_gap_is_refused(clkit, command, budget):
    field = FIELD.copy()
    field[14, 20, 33] = np.nan
    message = clkit.refusal(*command.split(), field, *BOX, *budget)
    assert ".npy: " in message and "not finite" in message


@pytest.mark.parametrize(
    "field, command, status, cause",
    [
        (noise(0, 4), "power-spectrum --box 1", 1, "empty"),
        (noise(2, 2, 2, 2), "power-spectrum --box 1", 1, "one to three axes"),
        (FIELD, "power-spectrum --box 1,2", 1, "a length for each axis"),
        (FIELD, "power-spectrum --box 0", 2, "--box"),
        (FIELD, "power-spectrum --box 1 --edges 2,1", 2, "must rise"),
        (FIELD, "power-spectrum --box 1 --edges 1,2 --log", 2, "--edges"),
        (FIELD, "power-spectrum --box 1 --k-min 9 --k-max 8", 1, "from k = 9 to 8"),
        (FIELD, "power-spectrum --box 1 -o out.npy", 2, "CSV"),
        (FIELD + 0j, "power-spectrum --box 1", 1, "complex"),
        (FIELD, "filter --box 1 --window tophat --radius=-1 -o out.npy", 2, "--radius"),
    ],
)
def test_bad_requests(clkit, field, command, status, cause):
    name, *options = command.split()
    assert cause in clkit.early_refusal(name, field, *options, status=status)
