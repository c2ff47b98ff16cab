"""What a preview shows, read back from its pixels."""

from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from PIL import Image
from scipy import ndimage
from support import noise

GREY = (176, 184, 188)


def picture(clkit, source):
    clkit.run("info", source, "--preview", "a.png", "--force")
    return np.asarray(Image.open("a.png"))


def patches(clkit, source):
    """The panels and the colour bar, by their top left corners: all that is larger than a letter."""
    pixels = picture(clkit, source)
    boxes = ndimage.find_objects(ndimage.label((pixels != 255).any(axis=2))[0])
    return [pixels[box] for box in boxes if min(pixels[box].shape[:2]) >= 20]


def lightness(pixels):
    return pixels @ [0.2126, 0.7152, 0.0722]


@pytest.mark.parametrize("is_fits", [False, True])
def test_values_keep_their_place_and_order_despite_outliers(clkit, is_fits):
    values = noise(128, 256)
    values[0, :4] = 1e30, -1e30, np.nan, np.inf
    panel, bar = patches(clkit, fits.PrimaryHDU(values) if is_fits else values)
    assert panel.shape == (512, 1024, 3)
    shown = panel[::4, ::4][:: -1 if is_fits else 1]
    assert np.array_equal((shown == GREY).all(axis=2), ~np.isfinite(values))
    assert np.corrcoef(lightness(shown[1:]).ravel(), values[1:].ravel())[0, 1] > 0.98
    assert np.ptp(np.percentile(lightness(shown), [5, 95])) > 80
    assert np.array_equal(bar[[0, -1], 0], shown[0, :2])
    assert np.all(np.diff(lightness(bar[::8, 0])) < 0)


def test_a_cube_shows_twelve_planes_on_one_scale(clkit):
    values = np.arange(34.0)[:, None, None] + np.zeros((16, 16))
    shades = [lightness(patch[0, 0]) for patch in patches(clkit, values) if patch.shape[:2] == (320, 320)]
    assert len(shades) == 12 and np.all(np.diff(shades) > 0)


def test_a_large_image_is_averaged_over_its_finite_pixels(clkit):
    values = np.tile(np.linspace(0, 1, 2047, dtype="f4"), (301, 1))
    expected = patches(clkit, values)[0]
    values[1::2] = np.nan
    assert expected.shape == (151, 1024, 3)
    assert np.array_equal(patches(clkit, values)[0], expected)


def test_a_curve_keeps_a_spike(clkit):
    values = np.zeros(102400)
    values[25650] = 1
    plot = patches(clkit, values)[0][:, :1024]
    assert np.flatnonzero(lightness(plot[100]) < 128)[0] == 256


@pytest.mark.parametrize(
    "values", [[7.0], [np.nan], [-1.7e308, 1.7e308], [0, 5e-324], [1, 1 + 2e-16], [1j, 2]]
)
def test_any_values_can_be_drawn(clkit, values):
    for shape in [(1,), (5, 3), (2, 1, 2, 2)]:
        assert patches(clkit, np.resize(values, shape))


def test_a_picture_takes_no_file_s_place(clkit):
    assert ".png" in clkit.refusal("info", noise(3, 3), "--preview", "input1.npy", "--force", status=2)
    Path("a.png").write_text("earlier")
    assert "exists already" in clkit.refusal("convert", noise(3, 3), "-o", "a.tif", "--preview", "a.png")
    clkit.run("convert", noise(3, 3), "-o", "a.tif", "--preview", "b.png")
    assert np.array_equal(np.asarray(Image.open("b.png")), picture(clkit, "a.tif"))
