import numpy as np
import pytest
from astropy import units as u
from astropy.convolution import convolve_fft
from astropy.io import fits
from astropy.wcs import WCS
from numpy.testing import assert_array_equal
from radio_beam import Beam
from scipy import ndimage
from support import ARCSEC, assert_close, noise, sky_image

pytestmark = pytest.mark.filterwarnings(
    "ignore::astropy.wcs.FITSFixedWarning", "ignore:Invalid 'BLANK' keyword"
)

FWHM_PER_SIGMA = np.sqrt(8 * np.log(2))
SHAPE = (90, 101)


def arcsec_beam(major, minor=None, angle=0):
    return Beam(major * u.arcsec, (minor or major) * u.arcsec, angle * u.deg)


def source(header, beam):
    """A source of peak 1 at the reference pixel, drawn from separations and position angles on the sky."""
    wcs = WCS(header).celestial
    sky = wcs.pixel_to_world(*np.indices(SHAPE)[::-1])
    centre = wcs.pixel_to_world(*(wcs.wcs.crpix - 1))
    distance, angle = centre.separation(sky), centre.position_angle(sky) - beam.pa
    squared = (distance * np.cos(angle) / beam.major) ** 2 + (distance * np.sin(angle) / beam.minor) ** 2
    return np.exp(-4 * np.log(2) * squared.to_value(u.one))


def observed(beam, unit="Jy/beam", scale=None, **cards):
    image = sky_image(np.zeros(SHAPE, np.float32), scale, BUNIT=unit, **beam.to_header_keywords(), **cards)
    image.data[...] = source(image.header, beam)
    return image


def assert_beam(header, expected):
    written = Beam.from_fits_header(header)
    assert u.allclose([written.major, written.minor], [expected.major, expected.minor], rtol=1e-9)
    if not expected.iscircular():
        assert abs(np.sin(written.pa - expected.pa)) < 1e-8


@pytest.mark.parametrize(
    "unit, peak", [("Jy/beam", 1), ("JY/BEAM.KM/S", 1), ("JY/B*M/S", 1), ("K", 0.25), ("MJy/sr", 0.25)]
)
def test_units_decide_the_peak(clkit, unit, peak):
    image = observed(arcsec_beam(10), unit)
    pixels, header = clkit.image("beam", image, "--target", "20arcsec")
    assert_close(pixels, peak * source(image.header, arcsec_beam(20)))
    assert_beam(header, arcsec_beam(20))
    assert header["BUNIT"] == unit


@pytest.mark.parametrize("unit, peak", [("Jy/beam", 1), ("K", 0.25)])
def test_planes_of_a_cube(clkit, unit, peak):
    image = observed(arcsec_beam(10), unit)
    fluxes = np.float32([1, 0, -2]).reshape(1, 3, 1, 1)
    pixels, _ = clkit.image(
        "beam", fits.PrimaryHDU(fluxes * image.data, image.header), "--target", "20arcsec"
    )
    assert_close(pixels, peak * fluxes * source(image.header, arcsec_beam(20)))


@pytest.mark.parametrize("option", ["--kernel", "--target"])
@pytest.mark.parametrize(
    "scale",
    [
        {"CDELT1": -2 * ARCSEC, "CDELT2": 2 * ARCSEC},
        {"CDELT1": 2 * ARCSEC, "CDELT2": 2 * ARCSEC},
        {"CDELT1": -1.5, "CDELT2": 2.0, "CUNIT1": "arcsec", "CUNIT2": "arcsec"},
        {"CDELT1": -1.5 * ARCSEC, "CDELT2": 2 * ARCSEC, "CROTA2": 50},
        {"CD1_1": -1.6 * ARCSEC, "CD1_2": 1.2 * ARCSEC, "CD2_1": 1.2 * ARCSEC, "CD2_2": 1.6 * ARCSEC},
        {"CDELT1": -2 * ARCSEC, "CDELT2": 1.5 * ARCSEC, "PC1_2": 0.3, "PC2_1": -0.4},
        {"CDELT1": 2 * ARCSEC, "CDELT2": -1.5 * ARCSEC, "CROTA1": 20}
        | {"CTYPE1": "DEC--SIN", "CTYPE2": "RA---SIN", "CRVAL1": -40.0, "CRVAL2": 150.0},
    ],
    ids=["usual", "mirrored", "oblong", "CROTA", "CD", "PC", "latitude first"],
)
def test_a_model_takes_the_beam_at_its_angle_on_the_sky(clkit, option, scale):
    model = sky_image(np.zeros(SHAPE, np.float32), scale, BUNIT="Jy/pixel")
    model.data[SHAPE[0] // 2, SHAPE[1] // 2] = 1
    pixels, header = clkit.image("beam", model, option, "30arcsec,10arcsec,30")
    assert_close(pixels, source(model.header, arcsec_beam(30, 10, 30)))
    assert_beam(header, arcsec_beam(30, 10, 30))
    assert header["BUNIT"] == "Jy/beam"


@pytest.mark.parametrize("seed", range(4))
def test_a_kernel_combines_with_the_beam(clkit, seed):
    random = np.random.default_rng(seed)
    own, kernel = random.uniform([14, 10, -90], [20, 14, 90]), random.uniform([8, 0.5, -180], [15, 8, 180])
    image = observed(arcsec_beam(*own))
    combined = arcsec_beam(*own).convolve(arcsec_beam(*kernel))
    pixels, header = clkit.image("beam", image, "--kernel", "{}arcsec,{}arcsec,{}".format(*kernel))
    assert_close(pixels, source(image.header, combined))
    assert_beam(header, combined)


def test_a_slightly_larger_target_keeps_the_peak(clkit):
    pixels, _ = clkit.image("beam", observed(arcsec_beam(10)), "--target", "10.1arcsec")
    assert pixels.max() == pytest.approx(1, abs=1e-4)


def test_an_equal_target_returns_the_input(clkit):
    image = observed(arcsec_beam(12, 10, 20))
    image.data += noise(*SHAPE)
    assert_array_equal(clkit.image("beam", image, "--target", "12arcsec,10arcsec,20")[0], image.data)


def test_a_target_must_hold_the_beam(clkit):
    image = observed(arcsec_beam(0.85, 0.65, 40), scale={"CDELT1": -0.1 * ARCSEC, "CDELT2": 0.1 * ARCSEC})
    pixels, _ = clkit.image("beam", image, "--target", "850mas")
    assert_close(pixels, source(image.header, arcsec_beam(0.85)))
    message = clkit.early_refusal("beam", image, "--target", "0.84arcsec", "-o", "out.fits")
    assert "0.84arcsec" in message and "0.85arcsec,0.65arcsec" in message
    clkit.early_refusal("beam", image, "--target", "0.9arcsec,0.7arcsec,130", "-o", "out.fits")


@pytest.mark.parametrize("edges, mode", [("zero", "constant"), ("wrap", "wrap")])
def test_pixel_sizes_need_no_wcs(clkit, edges, mode):
    values = noise(*SHAPE)
    sigmas = np.array([9, 6]) / FWHM_PER_SIGMA
    expected = ndimage.gaussian_filter(values.astype(float), sigmas, mode=mode, truncate=8)
    assert_close(clkit.array("beam", values, "--kernel", "9px,6px", "--edges", edges), expected)


def test_pixel_sizes_agree_with_angles_on_a_usual_image(clkit):
    image = observed(arcsec_beam(10))
    pixels, header = clkit.image("beam", image, "--target", "15px,6px,30")
    assert_close(pixels, source(image.header, arcsec_beam(30, 12, 30)))
    assert_beam(header, arcsec_beam(30, 12, 30))


def test_no_beam_is_invented(clkit):
    _, header = clkit.image("beam", sky_image(noise(*SHAPE), BUNIT="adu"), "--kernel", "3px")
    assert "BMAJ" not in header and header["BUNIT"] == "adu"


def test_clfft_gives_the_same_answer(clkit):
    image = observed(arcsec_beam(10))
    pixels, _ = clkit.image("beam", image, "--target", "20arcsec", "--engine", "clfft")
    assert_close(pixels, source(image.header, arcsec_beam(20)))


def smoothed_by_astropy(path, target):
    pixels, header = fits.getdata(path, header=True)
    own = Beam.from_fits_header(header)
    kernel = target.deconvolve(own).as_kernel(header["CDELT2"] * u.deg, x_size=81, y_size=81)
    plane = convolve_fft(pixels.squeeze().astype(float), kernel, preserve_nan=True, min_wt=1e-4)
    return plane.reshape(pixels.shape) * (target.sr / own.sr).value


def test_a_ragged_border_stays_as_it_is(clkit, data):
    path = data / "radio/parkes_1904-66_sin.fits"
    pixels, _ = clkit.image("beam", path, "--target", "30arcmin")
    assert np.isnan(pixels).sum() == 14837
    assert_close(pixels, smoothed_by_astropy(path, arcsec_beam(1800)))


def test_smoothing_and_clipping_a_real_image(clkit, data):
    path = data / "radio/ami_grb120422a.fits"
    command = ("beam", path, "--target", "70arcsec", "-o", "smooth.fits", "--profile")
    clkit.run(*command)
    pixels, header = fits.getdata("smooth.fits", header=True)
    assert_close(pixels, smoothed_by_astropy(path, arcsec_beam(70)))
    assert_beam(header, arcsec_beam(70))
    assert "0 compiled from source" in clkit.run(*command, "--force").stderr

    kept = pixels.astype(float).ravel()
    for _ in range(5):
        kept = kept[np.abs(kept - kept.mean()) <= 3 * kept.std()]
    report = clkit.report("sigma-clip", "smooth.fits")
    assert report["count"] == kept.size
    assert [report["mean"], report["std"]] == pytest.approx([kept.mean(), kept.std()], abs=3e-7 * kept.std())


@pytest.mark.parametrize("option", ["--kernel", "--target"])
@pytest.mark.parametrize(
    "name, cause",
    [
        ("radio/askap_cube_beams_00.fits", "BEAMS table"),
        ("derived/ami_beam_in_aips_history.fits", "HISTORY"),
        ("radio/m83_mom0_beam_in_casa_history.fits", "HISTORY"),
        ("derived/vlba_m87_dirty.fits", "no BMAJ"),
    ],
)
def test_a_beam_that_is_not_in_the_cards_is_not_guessed(clkit, data, option, name, cause):
    assert cause in clkit.early_refusal("beam", data / name, option, "70arcsec", "-o", "out.fits")


def test_the_beam_can_be_stated(clkit):
    image = observed(arcsec_beam(10))
    del image.header["BM*"]
    pixels, header = clkit.image("beam", image, "--input-beam", "10arcsec", "--target", "20arcsec")
    assert_close(pixels, source(image.header, arcsec_beam(20)))
    assert_beam(header, arcsec_beam(20))


def test_impossible_requests(clkit):
    values, output = noise(8, 8), ("-o", "out.npy")
    assert "px" in clkit.early_refusal("beam", values, "--kernel", "3arcsec", *output)
    assert "no BMAJ" in clkit.early_refusal("beam", values, "--target", "3px", *output)
    assert "two axes" in clkit.early_refusal("beam", noise(8), "--kernel", "3px", *output)
    for options in ["", "--kernel 3", "--kernel 2px,3px", "--kernel 3px --target 4px"]:
        clkit.early_refusal("beam", values, *options.split(), *output, status=2)
