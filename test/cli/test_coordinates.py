"""Where a command changes the axes, each pixel keeps its place in the world, as astropy reads it."""

import numpy as np
import pytest
from astropy.wcs import WCS
from numpy.testing import assert_allclose
from support import ARCSEC, noise, sky_image

pytestmark = pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")

SPECTRAL = {"CTYPE3": "FREQ", "CRVAL3": 1.4e9, "CRPIX3": 2}
SCALES = {
    "CROTA": {"CDELT1": -ARCSEC, "CDELT2": 2 * ARCSEC, "CROTA2": 25, "CDELT3": 1e6},
    "CD": {"CD1_1": -ARCSEC, "CD1_2": ARCSEC / 2, "CD2_1": ARCSEC / 3, "CD2_2": ARCSEC, "CD3_3": 1e6},
    "PC": {"CDELT1": -ARCSEC, "CDELT2": ARCSEC, "PC001002": 0.3, "PC002001": -0.2, "CDELT3": 1e6},
}


@pytest.fixture(params=SCALES)
def cube(request):
    return sky_image(noise(4, 21, 30), SCALES[request.param], **SPECTRAL)


def world(header, *pixel):
    """World coordinates by axis type, for a pixel given in FITS order."""
    wcs = WCS(header)
    return dict(zip(wcs.wcs.ctype, wcs.all_pix2world([pixel], 0)[0], strict=True))


def assert_same_place(actual, expected, types=("RA---SIN", "DEC--SIN", "FREQ")):
    assert_allclose([actual[t] for t in types], [expected[t] for t in types], rtol=1e-13)


def test_gradient_and_back(clkit, cube):
    _, header = clkit.image("gradient", cube)
    assert_same_place(world(header, 3, 5, 2, 1), world(cube.header, 3, 5, 2))
    _, header = clkit.image("divergence", "result.fits")
    assert world(header, 3, 5, 2) == world(cube.header, 3, 5, 2)


def test_gradient_of_an_image_with_a_spare_wcs_axis(clkit):
    image = sky_image(noise(21, 30), SCALES["CD"], **SPECTRAL)
    _, header = clkit.image("gradient", image)
    assert_same_place(world(header, 3, 5, 1, 0), world(image.header, 3, 5, 0))


def test_clipping_along_the_spectrum(clkit, cube):
    _, header = clkit.image("sigma-clip", cube, "--axis", "0")
    assert_same_place(world(header, 3, 5), world(cube.header, 3, 5, 0), ("RA---SIN", "DEC--SIN"))


@pytest.mark.parametrize("axis, middle", [(1, (3, 10, 2)), (2, (14.5, 3, 2))])
def test_clipping_across_the_sky(clkit, cube, axis, middle):
    _, header = clkit.image("sigma-clip", cube, "--axis", axis)
    assert_same_place(world(header, 3, 2, 0), world(cube.header, *middle))


@pytest.mark.parametrize("options", ["--mode full", "--mode valid", "--mode full --correlate", "--mode same"])
def test_convolution_keeps_a_star_in_place(clkit, options):
    star, kernel = np.zeros((21, 30), np.float32), np.zeros((5, 4), np.float32)
    star[9, 13] = kernel[2, 2] = 1
    image = sky_image(star, SCALES["CROTA"], **SPECTRAL)
    pixels, header = clkit.image("convolve", image, kernel, *options.split())
    row, column = np.unravel_index(pixels.argmax(), pixels.shape)
    assert_same_place(world(header, column, row, 0), world(image.header, 13, 9, 0))
