import numpy as np
import pytest
from astropy.convolution import convolve_fft
from astropy.wcs import WCS
from scipy import ndimage, signal
from support import assert_close, noise, sky_image

# All parities, and kernels smaller than, equal to and larger than the image.
SIZES = [((21, 30), (5, 4)), ((20, 31), (6, 7)), ((19, 18), (19, 18)), ((9, 10), (22, 23))]


def direct(image, kernel, mode, origin=None):
    image, kernel = image + np.zeros(1), kernel + np.zeros(1)
    if mode in ("full", "valid"):
        return signal.convolve(image, kernel, mode, method="direct")
    centre = origin or [length // 2 for length in kernel.shape]
    if mode == "same":
        full = direct(image, kernel, "full")
        return full[tuple(slice(c, c + length) for c, length in zip(centre, image.shape, strict=True))]
    axes = tuple(range(image.ndim))
    return sum(tap * np.roll(image, np.subtract(j, centre), axes) for j, tap in np.ndenumerate(kernel))


@pytest.mark.parametrize("mode", ["same", "full", "valid", "circular"])
@pytest.mark.parametrize("image_shape, kernel_shape", SIZES)
def test_modes(clkit, mode, image_shape, kernel_shape):
    image, kernel = noise(*image_shape), noise(*kernel_shape, seed=1)
    assert_close(clkit.array("convolve", image, kernel, "--mode", mode), direct(image, kernel, mode))


@pytest.mark.parametrize("image_shape, kernel_shape", SIZES)
def test_a_spike_is_not_shifted(clkit, image_shape, kernel_shape):
    image, kernel = np.zeros(image_shape, np.float32), noise(*kernel_shape)
    image[2, 6] = 1
    assert_close(clkit.array("convolve", image, kernel), ndimage.convolve(image, kernel, mode="constant"))


@pytest.mark.parametrize("mode", ["same", "full"])
def test_correlation(clkit, mode):
    image, kernel = noise(21, 30), noise(5, 4)
    expected = signal.correlate(image.astype(float), kernel, mode, method="direct")
    assert_close(clkit.array("convolve", image, kernel, "--correlate", "--mode", mode), expected)


def test_origin_and_normalisation(clkit):
    image, kernel = noise(21, 30), 1 + noise(5, 4) ** 2
    result = clkit.array("convolve", image, kernel, "--origin", "0,3", "--normalize")
    assert_close(result, direct(image, kernel, "same", (0, 3)) / kernel.sum(dtype=float))


def test_planes_and_axes_of_length_one(clkit):
    planes, kernel = noise(1, 3, 21, 30), noise(5, 4)
    expected = np.array([[direct(plane, kernel, "same") for plane in planes[0]]])
    assert_close(clkit.array("convolve", planes, kernel[None, None]), expected)


def test_a_kernel_of_three_axes(clkit):
    volume, kernel = noise(6, 21, 30), noise(2, 5, 4)
    assert_close(clkit.array("convolve", volume, kernel, "--mode", "valid"), direct(volume, kernel, "valid"))


def test_double_precision(clkit):
    image, kernel = noise(21, 30, dtype=float), noise(5, 4, dtype=float)
    assert_close(clkit.array("convolve", image, kernel), direct(image, kernel, "same"), 1e-14)


def test_clfft_gives_the_same_answer(clkit):
    image, kernel = noise(21, 30), noise(5, 4)
    assert_close(clkit.array("convolve", image, kernel, "--engine", "clfft"), direct(image, kernel, "same"))


@pytest.mark.parametrize("engine", ["fused", "clfft"])  # which sum directly, and transform
def test_one_nan_spoils_only_its_window(clkit, engine):
    line, kernel = noise(149), noise(21)
    line[70] = np.nan
    result = clkit.array("convolve", line, kernel, "--engine", engine)
    assert np.isnan(result).sum() == 21
    assert_close(result, direct(line, kernel, "same"))
    assert_close(
        clkit.array("convolve", line, kernel, "--nan", "zero"), direct(np.nan_to_num(line), kernel, "same")
    )


@pytest.mark.filterwarnings("ignore:nan_treatment='interpolate'")
def test_interpolation_leaves_wide_holes_empty(clkit):
    image, kernel = 5 + noise(21, 30), 1 + np.abs(noise(3, 3))
    image[2, 3] = image[8:15, 10:17] = np.nan
    result = clkit.array("convolve", image, kernel, "--nan", "interpolate", "--normalize")
    assert np.isnan(result).sum() == 25
    assert_close(result, convolve_fft(image.astype(float), kernel.astype(float), min_wt=1e-4), 1e-5)


@pytest.mark.parametrize("mode", ["same", "full", "valid", "circular"])
@pytest.mark.parametrize(
    "shape, kernel_shape", [((30011,), (8,)), ((150, 131), (5, 4)), ((29, 30, 31), (2, 3, 4))]
)
def test_tiles_join_without_seams(clkit, shape, kernel_shape, mode):
    values, kernel = noise(*shape), noise(*kernel_shape)
    values.flat[[0, 9000]] = np.nan
    options = ["--mode", mode, "--memory", "64K", "-o", "out.npy"]
    usage = clkit.report("convolve", values, kernel, *options)["streaming"]
    assert usage["blocks"] > 2 and usage["peak_bytes"] <= 65536
    assert_close(np.load("out.npy"), direct(values, kernel, mode))


@pytest.mark.parametrize("mode", ["same", "circular"])
def test_tiles_with_an_origin_in_a_corner(clkit, mode):
    image, kernel = noise(150, 131), noise(5, 4)
    options = ["--mode", mode, "--correlate", "--origin", "0,3", "--memory", "64K"]
    expected = direct(image, kernel[::-1, ::-1], mode, (4, 0))
    assert_close(clkit.array("convolve", image, kernel, *options), expected)


@pytest.mark.parametrize("budget", ["64K", "400K"])
def test_tiles_in_a_chain_interpolate_as_whole_planes_do(clkit, budget):
    image, kernel = 5 + noise(150, 131), 1 + np.abs(noise(5, 4))
    image[::37, ::2] = np.nan
    smooth = ["convolve", kernel, "--mode", "circular", "--nan", "interpolate", "--normalize"]
    result = clkit.array(
        "scale", image, "--by", 2, "then", *smooth, "then", "scale", "--by", 3, "--memory", budget
    )
    weight = direct(np.isfinite(image), kernel, "circular")
    assert_close(result, 6 * direct(np.nan_to_num(image), kernel, "circular") / weight)


def test_tiles_pad_unsigned_fits_with_zeros(clkit):
    counts, kernel = (1000 * np.abs(noise(150, 131))).astype(np.uint16), noise(5, 4)
    image = sky_image(counts)
    pixels, header = clkit.image("convolve", image, kernel, "--mode", "full", "--memory", "64K")
    assert_close(pixels, direct(counts, kernel, "full"))
    assert WCS(header).pixel_to_world(2, 2) == WCS(image.header).pixel_to_world(0, 0)


@pytest.mark.parametrize("budget", ["64K", "1G"])
@pytest.mark.parametrize("complex_image, complex_kernel", [(True, True), (True, False), (False, True)])
def test_complex_values(clkit, complex_image, complex_kernel, budget):
    line = noise(9001) + (1j * noise(9001, seed=1) if complex_image else 0)
    kernel = noise(8) + (1j * noise(8, seed=1) if complex_kernel else 0)
    result = clkit.array("convolve", line, kernel, "--correlate", "--mode", "full", "--memory", budget)
    assert result.dtype == np.complex64
    assert_close(result, direct(line, kernel[::-1].conj(), "full"))


def test_a_kernel_too_large_for_the_budget(clkit):
    message = clkit.refusal("convolve", noise(150, 131), noise(130, 130), "--memory", "64K", "-o", "out.npy")
    assert "needs" in message and "65536" in message


def test_axes_of_length_one_cost_nothing(clkit):
    def work(image):
        report = clkit.report("convolve", image, noise(15, 15), "-o", "out.npy", "--force", "--profile")
        assert np.load("out.npy").shape == image.shape
        return sorted((row["name"], row["calls"], row["bytes"]) for row in report["profile"])

    image = noise(768, 768)
    assert work(image[None, None]) == work(image)
    assert_close(
        np.load("out.npy"), signal.fftconvolve(image.astype(float), noise(15, 15).astype(float), "same")
    )


@pytest.mark.parametrize(
    "kernel, options, cause",
    [
        (noise(2, 3, 3), "", "more axes"),
        (noise(3, 9), "--mode valid", "valid"),
        (noise(3, 3), "--origin 1,3", "origin"),
        (np.float32([[1, -1]]), "--normalize", "sum"),
        (np.float32([[0.1, 0.2, -0.3]]), "--normalize", "sum"),
        (np.float32([[1, np.nan]]), "", "not finite"),
        (np.complex64([[1, 1j]]), "--nan interpolate", "complex"),
        (noise(0, 3), "", "empty"),
    ],
)
def test_impossible_kernels(clkit, kernel, options, cause):
    message = clkit.early_refusal("convolve", noise(6, 7), kernel, *options.split(), "-o", "out.npy")
    assert "input2.npy" in message and cause in message
