import numpy as np
import pytest
from astropy.io import fits
from astropy.stats import sigma_clip
from numpy.testing import assert_allclose, assert_array_equal
from support import noise

pytestmark = pytest.mark.filterwarnings("ignore:Input data contains invalid values")


def clipped(values, axis=None, sigma=3, iterations=5, **bounds):
    """Mean, std and count by astropy. A callable centre selects its path on which removal is permanent."""
    lanes = np.atleast_2d(values.ravel()) if axis is None else np.moveaxis(values, axis, -1)
    kept = sigma_clip(lanes.astype(float), sigma, maxiters=iterations, cenfunc=np.nanmean, axis=-1, **bounds)
    return kept.mean(-1).filled(np.nan), kept.std(-1).filled(np.nan), kept.count(-1)


def statistics(clkit, *arguments):
    report = clkit.report("sigma-clip", *arguments)
    return report["mean"], report["std"], report["count"]


def maps(clkit, values, axis, *options):
    outputs = ("--std-out", "std.npy", "--count-out", "count.fits")
    mean = clkit.array("sigma-clip", values, "--axis", axis, *outputs, *options)
    return mean, np.load("std.npy"), fits.getdata("count.fits")


def assert_statistics(actual, expected, tolerance):
    assert_array_equal(actual[2], expected[2])
    assert_allclose(actual[0], expected[0], rtol=tolerance)
    assert_allclose(actual[1], expected[1], rtol=tolerance)


def with_outliers(*shape, dtype=np.float32):
    values = 100 + noise(*shape, dtype=dtype)
    values.flat[::29] += 40
    values.flat[5::101] = np.nan
    values.flat[7::211] = -np.inf
    return values


@pytest.mark.parametrize(
    "values, expected",
    [
        ([7] * 20 + [8], (7, 0, 20)),
        ([7] * 3, (7, 0, 3)),
        ([0.1] * 5000, (float(np.float32(0.1)), 0, 5000)),
        ([np.nan] * 4, (None, None, 0)),
    ],
)
def test_exact_answers(clkit, values, expected):
    assert statistics(clkit, np.float32(values)) == expected


def test_plain_report(clkit):
    assert clkit.run("sigma-clip", np.float32([1, 2])).stdout.split() == [
        "mean",
        "1.5",
        "std",
        "0.5",
        "count",
        "2",
    ]


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_each_axis(clkit, axis):
    values = with_outliers(23, 37, 41)
    result = maps(clkit, values, axis)
    assert result[2].dtype.kind == "i"
    assert_statistics(result, clipped(values, axis), 1e-6)


def test_a_mask_along_an_axis_and_a_single_lane(clkit):
    values, mask = with_outliers(23, 37, 41), noise(1, 37, 41) > 2
    assert_statistics(
        maps(clkit, values, 1, "--mask", mask), clipped(np.where(mask, np.nan, values), 1), 1e-6
    )
    assert_statistics(maps(clkit, values[0, 0], 0), clipped(values[0, 0]), 1e-6)


def test_double_precision(clkit):
    values = with_outliers(31, 17, dtype=np.float64)
    assert_statistics(maps(clkit, values, 0), clipped(values, 0), 1e-13)


@pytest.mark.parametrize(
    "options, settings",
    [
        ("--sigma 2 --iters 2", {"sigma": 2, "iterations": 2}),
        ("--sigma-lo 1.5 --sigma-hi inf", {"sigma_lower": 1.5, "sigma_upper": np.inf}),
        ("--sigma-hi 2.5 --sigma 4", {"sigma_lower": 4, "sigma_upper": 2.5}),
        ("--iters 0", {"sigma": np.inf}),
    ],
)
def test_settings(clkit, options, settings):
    values = with_outliers(61, 67)
    assert_statistics(statistics(clkit, values, *options.split()), clipped(values, **settings), 1e-6)


def test_dummies_and_mask(clkit):
    values = with_outliers(3, 20, 30)
    values[0, 3], values[2, :, 7] = -30, -60
    mask = noise(20, 30) > 1
    result = statistics(clkit, "--dummy", "-30", "--dummy", "-60", values, "--mask", mask, "--iters", "0")
    left = np.where((values == -30) | (values == -60) | mask, np.nan, values)
    assert_statistics(result, clipped(left, sigma=np.inf), 1e-6)


def test_a_detector_with_two_kinds_of_dead_pixel(clkit, data):
    path = data / "tiff/pilatus_cdte_int32.tif"
    assert statistics(clkit, path, "--dummy", "-30", "--dummy", "-60", "--iters", "0")[2] == 195 * 1475 - 3374


@pytest.mark.parametrize("axis", [0, 1])
def test_values_over_nine_decades(clkit, axis):
    random = np.random.default_rng(1)
    values = np.exp(20 * random.random((1024, 1024)) ** 2).astype(np.float32)
    values[random.random(values.shape) < 0.01] = np.nan
    assert_statistics(maps(clkit, values, axis), clipped(values, axis), 3e-7)


@pytest.mark.parametrize("pedestal", [1e4, 6e4])
def test_noise_on_a_pedestal(clkit, pedestal):
    values = pedestal + noise(300, 301)
    wide = values.astype(float)
    assert_statistics(statistics(clkit, values, "--iters", "0"), (wide.mean(), wide.std(), values.size), 1e-6)


def test_large_frame_in_both_formats(clkit, tmp_path):
    values = np.random.default_rng(2).random((6400, 9600), np.float32)
    from_npy, from_fits = statistics(clkit, values), statistics(clkit, fits.PrimaryHDU(values))
    for path in tmp_path.iterdir():
        path.unlink()
    assert from_npy == from_fits
    assert_statistics(from_npy, (values.mean(dtype=float), values.std(dtype=float), values.size), 1e-6)


def test_impossible_requests(clkit):
    values = noise(3, 4)
    assert "shape (3, 4) has no axis 2" in clkit.early_refusal(
        "sigma-clip", values, "--axis", "2", "-o", "a.npy"
    )
    assert "shape (3,)" in clkit.early_refusal("sigma-clip", values, "--mask", noise(3))
    for options in ["--axis 0", "-o a.npy", "--sigma -1", "--sigma nan", "--iters -1", "--center mode"]:
        clkit.early_refusal("sigma-clip", values, *options.split(), status=2)
    same_name = ("--axis", "0", "-o", "a.npy", "--std-out", "./a.npy", "--force")
    assert "two outputs" in clkit.early_refusal("sigma-clip", values, *same_name, status=2)


@pytest.mark.parametrize(("dummy", "count"), [(2.6, 99), (0, 99), (2.63, 100)])
@pytest.mark.parametrize("dtype", ["i2", "i4"])
def test_a_dummy_among_scaled_integers(clkit, dtype, dummy, count):
    image = fits.PrimaryHDU(np.arange(-50, 50, dtype=dtype).reshape(10, 10))
    image.header.update(BSCALE=0.1, BZERO=3.3)
    assert clkit.report("sigma-clip", image, "--dummy", dummy)["count"] == count
