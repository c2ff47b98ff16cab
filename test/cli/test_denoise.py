import numpy as np
import pytest
from scipy.io import wavfile
from skimage.restoration import denoise_tv_chambolle
from support import assert_close, noise, sky_image


def scene(*shape, dtype=np.float32):
    """A noisy step, with more noise in each plane than in the one before."""
    strength = np.linspace(0.1, 0.4, np.prod(shape[:-2], dtype=int)).reshape(*shape[:-2], 1, 1)
    return (noise(*shape) * strength + (np.arange(shape[-1]) > shape[-1] // 3)).astype(dtype)


def chambolle(data, **options):
    return denoise_tv_chambolle(data.astype(np.float64), weight=0.2, **options)


@pytest.mark.parametrize(
    ("data", "flags", "tolerance"),
    [
        (scene(45, 600), [], 2e-6),
        (scene(45, 70, dtype=np.float64), [], 1e-14),
        (scene(9, 40, 50), ["--volume"], 2e-6),
        (noise(900), [], 2e-6),
    ],
)
def test_the_iterates_are_those_of_scikit_image(clkit, data, flags, tolerance):
    result = clkit.array("denoise", data, "--weight", 0.2, "--tol", 0, "--iters", 30, *flags)
    assert result.dtype == data.dtype
    assert_close(result, chambolle(data, eps=0, max_num_iter=30), tolerance)


def test_each_plane_stops_where_scikit_image_does_and_the_header_stays(clkit):
    data = scene(4, 40, 50)
    result, header = clkit.image("denoise", sky_image(data, BUNIT="K"), "--weight", 0.2)
    assert_close(result, chambolle(data, channel_axis=0))
    assert header["BUNIT"] == "K" and header["CTYPE1"] == "RA---SIN"


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((2, 400, 500), []),
        ((400, 500), ["--tol", 3e-5]),
        ((400, 500), ["--tol", 0, "--iters", 10]),
        ((60, 70, 80), ["--volume", "--tol", 0.02, "--iters", 8]),
    ],
)
def test_tiles_give_the_result_of_the_whole_plane(clkit, shape, options):
    command = ["denoise", scene(*shape), "--weight", 0.2, *options]
    report = clkit.report(*command, "--memory", "4M", "-o", "tiled.npy")
    assert report["streaming"]["blocks"] > 1 and report["streaming"]["peak_bytes"] <= 4 << 20
    np.testing.assert_array_equal(np.load("tiled.npy"), clkit.array(*command))


def test_it_chains(clkit):
    data = scene(400, 500)
    steps = ["then", "denoise", "--weight", 0.2, "then", "scale", "--by", 2]
    for memory in ("1G", "5M"):
        assert_close(clkit.array("scale", data, "--by", -1, *steps, "--memory", memory), -2 * chambolle(data))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite_are_refused(clkit, bad):
    data = scene(3, 20, 30)
    data[2, 19, 29] = bad
    message = clkit.refusal("denoise", data, "--weight", 0.2, "-o", "out.npy")
    assert "input1.npy" in message and "not finite" in message


@pytest.mark.parametrize(
    ("options", "cause", "status"),
    [
        (["--weight", -0.1], "not negative", 2),
        (["--weight", 1, "--tol", -1], "not negative", 2),
        (["--weight", 1, "--iters", 0], "--iters", 2),
        (["--weight", 1e-60], "float32", 1),
        (["--weight", 1, "--volume"], "three axes", 1),
        ([], "--weight", 2),
    ],
)
def test_bad_options_are_named(clkit, options, cause, status):
    assert cause in clkit.early_refusal("denoise", noise(9, 9), *options, "-o", "out.npy", status=status)


def test_axes_that_were_hardly_meant_are_pointed_out(clkit):
    wavfile.write("stereo.wav", 8000, noise(40, 2))
    assert "mixes them" in clkit.run("denoise", "stereo.wav", "--weight", 0.2, "-o", "a.npy").stderr
    result = clkit.run("denoise", scene(3, 1, 9, 11), "--volume", "--weight", 0.2, "-o", "b.npy")
    assert "each volume is one plane" in result.stderr
