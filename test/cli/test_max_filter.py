import csv
import os

import numpy as np
import pytest
import soundfile
from astropy.io import fits
from astropy.wcs import WCS
from scipy import ndimage
from support import noise, sky_image

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]


def diamond(radius):
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return abs(y) + abs(x) <= radius


def maxima(data, footprint, **options):
    """SciPy's result on each plane, with NaN skipped."""
    footprint = footprint.reshape((1,) * (data.ndim - footprint.ndim) + footprint.shape)
    result = ndimage.maximum_filter(np.nan_to_num(data, nan=-np.inf), footprint=footprint, **options)
    return np.where(result == -np.inf, np.nan, result).astype(data.dtype)


def read_table(path="peaks.csv"):
    with open(path) as file:
        heading, *rows = csv.reader(file)
    return dict(zip(heading, np.array(rows, float).reshape(-1, len(heading)).T, strict=True))


@pytest.mark.parametrize("mode", MODES)
def test_a_footprint_file_gives_scipys_result(clkit, mode):
    data = noise(2, 21, 70) - 5
    data[0, 3:15, 20:40] = np.nan
    footprint = noise(4, 7) > 0.3
    footprint[1, 5] = False  # the sample on the output
    edges = ["--edges", mode, *(["--cval", -4.5] if mode == "constant" else [])]
    result = clkit.array("max-filter", data, "--footprint", footprint, "--origin", "-1,2", *edges)
    np.testing.assert_array_equal(result, maxima(data, footprint, origin=(0, -1, 2), mode=mode, cval=-4.5))


@pytest.mark.parametrize("mode", MODES)
def test_a_footprint_may_be_larger_than_the_image(clkit, mode):
    data = noise(8, 9) - 5
    footprint = noise(21, 24) > 2.3
    result = clkit.array("max-filter", data, "--footprint", footprint, "--edges", mode)
    np.testing.assert_array_equal(result, maxima(data, footprint, mode=mode))


@pytest.mark.parametrize(
    ("shape", "option", "footprint"),
    [
        ((50, 300), ["--size", 6], np.ones((6, 6))),
        ((50, 300), ["--size", "3,40"], np.ones((3, 40))),
        ((5, 9, 30), ["--size", "3,2,3"], np.ones((3, 2, 3))),
        ((50, 300), ["--diamond", 20], diamond(20)),
        ((50, 300), ["--disc", 5], np.hypot(*np.ogrid[-5:6, -5:6]) <= 5),
        ((5000,), ["--size", 100], np.ones(100)),
        ((5000,), ["--diamond", 3], np.ones(7)),
    ],
)
def test_named_footprints(clkit, shape, option, footprint):
    data = noise(*shape)
    np.testing.assert_array_equal(clkit.array("max-filter", data, *option), maxima(data, footprint))


@pytest.mark.parametrize("mode", ["reflect", "wrap"])
def test_tiles_give_the_same_maxima_and_peaks(clkit, mode):
    data = np.round(noise(2, 300, 400), 1)
    options = ["--size", "9,12", "--origin", "3,-2", "--edges", mode, "--memory", "200K", "-o", "out.npy"]
    expected = maxima(data, np.ones((9, 12)), origin=(0, 3, -2), mode=mode)
    assert clkit.report("max-filter", data, *options)["streaming"]["blocks"] > 8
    np.testing.assert_array_equal(np.load("out.npy"), expected)

    report = clkit.report("max-filter", data, *options[:-2], "--peaks", "peaks.csv", "--threshold", 2)
    peaks = read_table()
    where = np.nonzero((data == expected) & (data > 2))
    assert list(peaks) == ["z", "y", "x", "value"] and report["peaks"] == len(where[0]) > 1000
    np.testing.assert_array_equal([peaks["z"], peaks["y"], peaks["x"]], where)
    np.testing.assert_array_equal(peaks["value"].astype(np.float32), data[where])


def test_peaks_in_the_middle_of_a_chain(clkit):
    data = noise(40, 50)
    steps = ["then", "max-filter", "--size", 5, "--edges", "wrap", "--peaks", "peaks.csv", "then"]
    result = clkit.array("scale", data, "--by", -1, *steps, "scale", "--by", -1)
    minima = ndimage.minimum_filter(data, 5, mode="wrap")
    np.testing.assert_array_equal(result, minima)
    np.testing.assert_array_equal(read_table()["x"], np.nonzero(data == minima)[1])


@pytest.mark.parametrize(
    "cards",
    [
        {"CDELT1": 0.25, "CDELT2": -3.0},
        {"CDELT1": 0.25, "CDELT2": -3.0, "PC1_2": 0.5, "PC2_2": 2.0},
        {"CD1_1": 0.25, "CD2_1": 7.0, "CD2_2": -3.0},
    ],
)
def test_peaks_get_linear_world_coordinates(clkit, cards):
    image = fits.PrimaryHDU(noise(30, 40))
    image.header.update(
        CTYPE1='=a,"b"', CUNIT1="s", CRVAL1=5.0, CRPIX1=2.5, CTYPE2="FREQ", CUNIT2="Hz", **cards
    )
    clkit.run("max-filter", image, "--diamond", 3, "--peaks", "peaks.csv")
    peaks = read_table()
    assert list(peaks) == ["y", "x", "value", "_a__b__s", "freq_Hz"]
    expected = WCS(image.header).wcs_pix2world(peaks["x"], peaks["y"], 0)
    np.testing.assert_allclose([peaks["_a__b__s"], peaks["freq_Hz"]], expected, atol=1e-12)


def test_many_inputs_get_a_table_each_and_projections_no_columns(clkit):
    for name in "ab":
        sky_image(noise(20, 30, seed=ord(name))).writeto(f"{name}.fits")
    command = ["max-filter", "a.fits", "b.fits", "--size", 99, "--peaks"]
    assert "must be a folder" in clkit.early_refusal(*command, "peaks.csv", status=2)
    clkit.run(*command, "peaks/")
    assert sorted(os.listdir("peaks")) == ["a.csv", "b.csv"]
    peaks = read_table("peaks/b.csv")
    assert list(peaks) == ["y", "x", "value"]
    assert peaks["y"] * 30 + peaks["x"] == [fits.getdata("b.fits").argmax()]
    assert "exists" in clkit.early_refusal(*command, "peaks/")


@pytest.mark.parametrize(
    ("options", "cause", "status"),
    [
        (["--footprint", np.zeros((3, 3))], "footprint is empty", 1),
        (["--footprint", np.array([1, np.nan])], "footprint has NaN", 1),
        (["--footprint", np.ones((2, 2, 2))], "more axes", 1),
        (["--size", 4, "--origin", 2], "origin must be from -2 to 1", 1),
        (["--size", 4, "--origin", "0,0,0"], "origin has 3 numbers", 1),
        (["--size", 0], "--size", 2),
        ([], "exactly one of", 2),
        (["--size", 3, "--disc", 2], "exactly one of", 2),
        (["--size", 3, "--cval", 1], "--edges constant", 2),
        (["--size", 3, "--threshold", 1], "needs --peaks", 2),
        (["--size", 3, "--peaks", "peaks.fits"], "writes CSV", 2),
    ],
)
def test_bad_input_is_named(clkit, options, cause, status):
    assert cause in clkit.early_refusal("max-filter", noise(9, 9), *options, "-o", "out.npy", status=status)


def test_a_spectrograms_peaks_have_seconds_and_hertz(clkit):
    time = np.arange(24000) / 8000
    notes = [(0.8, 500), (2.4, 1250), (1.6, 3000)]
    sound = sum(
        np.exp(-(((time - at) / 0.05) ** 2)) * np.sin(2 * np.pi * pitch * time) for at, pitch in notes
    )
    soundfile.write("song.wav", sound / 2, 8000)
    search = ["max-filter", "--diamond", 20, "--peaks", "peaks.csv", "--threshold", -60]
    clkit.run("spectrogram", "song.wav", "--scale", "db", "then", *search)
    peaks = read_table()
    np.testing.assert_allclose(np.transpose([peaks["time_s"], peaks["freq_Hz"]]), notes)
