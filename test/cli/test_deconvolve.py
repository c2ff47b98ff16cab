"""clkit deconvolve."""

import numpy as np
import pytest
from scipy import ndimage
from support import ARCSEC, assert_close, noise, sky_image

SQUARES = "--method", "least-squares"


def positive(*shape, seed=0):
    return np.exp(noise(*shape, seed=seed))


def blur(values, psf):
    return ndimage.convolve(values, psf / psf.sum(), mode="constant")


def dense_solution(data, psf, weight):
    units = np.eye(data.size).reshape(-1, *data.shape)
    known = np.isfinite(data)
    matrix = np.stack([blur(unit, psf.astype(float))[known] for unit in units], axis=1)
    normal = matrix.T @ matrix
    for axis in range(data.ndim):
        slopes = np.diff(units, axis=axis + 1).reshape(data.size, -1)
        normal += weight * slopes @ slopes.T
    return np.where(known, np.linalg.solve(normal, matrix.T @ data[known]).reshape(data.shape), np.nan)


IMAGE, SMALL, LARGE = positive(45, 70), positive(3, 5), positive(19, 21)


@pytest.mark.parametrize(
    ("data", "psf"),
    [
        (IMAGE, SMALL),
        (IMAGE, LARGE),
        (positive(1001), positive(301)),
        (positive(9, 14, 33), positive(3, 3, 5)),
    ],
    ids=["direct", "fourier", "line", "volume"],
)
def test_richardson_lucy_matches_scikit_image(clkit, data, psf):
    restoration = pytest.importorskip("skimage.restoration")
    expected = restoration.richardson_lucy(data.astype(float), psf.astype(float), 50, clip=False)
    assert_close(clkit.array("deconvolve", data, psf), expected, 2e-5)


def test_an_even_psf_does_not_shift_and_empty_sky_stays_empty(clkit):
    psf = np.pad(LARGE**3, ((1, 0), (1, 0)))
    sky = np.zeros_like(IMAGE)
    sky[20, 33] = 1e6
    result = clkit.array("deconvolve", blur(sky, psf), psf)
    assert result.min() >= 0
    assert_close(result, sky, 1e-3)


@pytest.mark.parametrize("psf", [SMALL, LARGE], ids=["direct", "fourier"])
def test_richardson_lucy_leaves_gaps_out_in_any_unit(clkit, psf):
    data = IMAGE.copy()
    data[10:14, 20:26], data[30, 0] = np.nan, np.inf
    known = np.isfinite(data)
    taps = psf.astype(float)
    ones = np.ones(data.shape)
    seen, whole = blur(known * ones, taps[::-1, ::-1]), blur(ones, taps[::-1, ::-1])
    estimate = ones
    for _ in range(8):
        ratio = np.where(known, data, 0) / np.maximum(blur(estimate, taps), 1e-99)
        estimate = estimate * blur(ratio, taps[::-1, ::-1]) * whole / np.maximum(seen, 1e-99)
    result = clkit.array("deconvolve", data * np.float32(1e-20), psf, "--iters", 8)
    assert_close(result, np.where(known, estimate * 1e-20, np.nan), 1e-5)


def test_planes_stream_within_the_budget(clkit):
    cube = positive(2, 20, 45, 70)
    arguments = "deconvolve", cube, SMALL[None, None], "--iters", 3
    assert clkit.report(*arguments, "--memory", "1M", "-o", "out.npy")["streaming"]["blocks"] > 1
    assert_close(np.load("out.npy")[1, 19], clkit.array("deconvolve", cube[1, 19], SMALL, "--iters", 3))


@pytest.mark.parametrize(
    ("shape", "psf"),
    [((40,), positive(6)), ((13, 18), SMALL), ((5, 6, 7), positive(3, 3, 5))],
    ids=["1", "2", "3"],
)
def test_least_squares_matches_a_dense_solve(clkit, shape, psf):
    planes = np.stack([noise(*shape), 1e-25 * noise(*shape, seed=1), np.zeros(shape, np.float32)])
    planes[1].flat[[3, 20, 21]] = np.nan
    result = clkit.array("deconvolve", planes, psf, *SQUARES, "--weight", 0.05)
    for plane, found in zip(planes, result, strict=True):
        assert_close(found, dense_solution(plane, psf, 0.05), 5e-5)


def test_least_squares_says_when_it_stops_short(clkit):
    assert (
        "did not reach" in clkit.run("deconvolve", IMAGE, SMALL, *SQUARES, "--iters", 2, "-o", "a.npy").stderr
    )
    assert not clkit.run("deconvolve", IMAGE, SMALL, *SQUARES, "-o", "b.npy").stderr


def test_negative_values(clkit):
    data, psf = IMAGE - 0.1, SMALL - 0.5
    assert "data without negative values" in clkit.refusal("deconvolve", data, SMALL, "-o", "out.npy")
    assert "PSF without negative values" in clkit.early_refusal("deconvolve", IMAGE, psf, "-o", "out.npy")
    zeroed = clkit.array("deconvolve", data, psf, "--zero-negative")
    assert np.array_equal(zeroed, clkit.array("deconvolve", data.clip(0), psf.clip(0)))


def test_refusals(clkit):
    def refusal(*arguments, status=1):
        return clkit.early_refusal("deconvolve", *arguments, "-o", "out.npy", status=status)

    assert "sum" in refusal(IMAGE, 0 * SMALL)
    assert "not finite" in refusal(IMAGE, np.nan * SMALL)
    assert "more axes" in refusal(IMAGE, positive(3, 3, 3))
    assert "more axes" in refusal(positive(4, 4, 4, 4), positive(2, 3, 3, 3))
    assert "each FREQ plane" in refusal(sky_image(positive(3, 9, 9), CTYPE3="FREQ"), positive(3, 3, 5))
    assert "pixel scale" in refusal(sky_image(IMAGE), sky_image(SMALL, {"CDELT1": -ARCSEC, "CDELT2": ARCSEC}))
    assert "least-squares" in refusal(IMAGE, SMALL, "--weight", 1, status=2)


def test_the_psf_may_be_in_any_unit(clkit):
    usual = clkit.array("deconvolve", IMAGE, SMALL, "--iters", 3)
    for unit in (1e-60, 1e60):
        assert_close(clkit.array("deconvolve", IMAGE, SMALL.astype(float) * unit, "--iters", 3), usual)


def test_a_psf_in_the_order_of_an_fft_is_pointed_out(clkit):
    psf = np.exp(-np.sum(np.mgrid[-9:10, -10:11] ** 2, axis=0) / 8)
    for taps, count in [(psf, 0), (np.fft.ifftshift(psf), 1), (np.ones_like(psf), 0)]:
        result = clkit.run("deconvolve", IMAGE, taps, "--iters", 1, "-o", "out.npy", "--force")
        assert result.stderr.count("peaks far from its middle") == count
