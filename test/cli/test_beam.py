import numpy as np
import pytest
from astropy import units as u
from astropy.convolution import convolve_fft
from astropy.io import fits
from astropy.wcs import WCS
from numpy.testing import assert_array_equal
from radio_beam import Beam, Beams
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
def test_a_missing_beam_is_not_guessed(clkit, data, option):
    path = data / "derived/vlba_m87_dirty.fits"
    assert "no BMAJ" in clkit.early_refusal("beam", path, option, "70arcsec", "-o", "out.fits")


def test_the_last_beam_in_history_is_used(clkit, data):
    path = data / "derived/ami_beam_in_aips_history.fits"
    report = clkit.report("beam", path, "--target", "70arcsec", "-o", "out.fits")
    own = report["input_beam"]
    assert report["beam_source"] == "history" and "HISTORY, 54.2" in report["notices"][0]
    assert [own["major"], own["minor"]] == pytest.approx([54.2, 24.7], abs=0.05)
    assert report["gain"] == pytest.approx(70**2 / (own["major"] * own["minor"]))
    assert_beam(fits.getheader("out.fits"), arcsec_beam(70))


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
    assert "too wide" in clkit.early_refusal("beam", sky_image(values), "--kernel", "1e10px", *output)
    for options in ["", "--kernel 3", "--kernel 2px,3px", "--kernel 3px --target 4px"]:
        clkit.early_refusal("beam", values, *options.split(), *output, status=2)


CHANNEL_BEAMS = [(14, 10, 20), (13, 11, -50), (0, 0, 0), (12, 12, 0), (14, 10, 20), (15, 9, 80)]


def cube_with_beams(unit="Jy/beam"):
    """Two polarisations of three channels, each with a source of peak 1. The table is in no order."""
    planes = [observed(arcsec_beam(*beam)).data if beam[0] else noise(*SHAPE) for beam in CHANNEL_BEAMS]
    cards = {"CTYPE3": "FREQ", "CTYPE4": "STOKES", "CASAMBM": True}
    cube = sky_image(np.reshape(planes, (2, 3, *SHAPE)), BUNIT=unit, **cards)
    rows = [(*CHANNEL_BEAMS[n], n % 3, n // 3) for n in (4, 0, 5, 2, 1, 3)]
    fields = [("BMAJ", "f4"), ("BMIN", "f4"), ("BPA", "f4"), ("CHAN", "i4"), ("POL", "i4")]
    table = fits.BinTableHDU(np.array(rows, fields), name="BEAMS")
    for name, angle_unit in [("BMAJ", "arcsec"), ("BMIN", "arcsec"), ("BPA", "deg")]:
        table.columns[name].unit = angle_unit
    table.header.update(NCHAN=3, NPOL=2)
    return fits.HDUList([cube, table])


def assert_holds(common, beams):
    """Smoothing adds squared widths, as matrices. radio-beam's own test cannot tell beams this close."""

    def squared_widths(beam):
        sine, cosine = np.sin(beam.pa).value, np.cos(beam.pa).value
        axes = (
            np.array([[sine, cosine], [cosine, -sine]]) * u.Quantity([beam.major, beam.minor], "arcsec").value
        )
        return axes @ axes.T

    outer = squared_widths(common)
    assert all(np.linalg.eigvalsh(outer - squared_widths(beam))[0] > -1e-9 * outer.trace() for beam in beams)


@pytest.mark.parametrize("unit", ["Jy/beam", "K"])
def test_channels_with_their_own_beams_reach_the_common_one(clkit, unit):
    cube = cube_with_beams(unit)
    pixels, header = clkit.image("beam", cube, "--target", "common")
    beams = [arcsec_beam(*beam) for beam in CHANNEL_BEAMS if beam[0]]
    common = Beam.from_fits_header(header)
    assert_holds(common, beams)
    assert 0.99 < common.sr / Beams(beams=beams).common_beam().sr < 1.0001
    planes = pixels.reshape(6, *SHAPE)
    assert np.isnan(planes[2]).all()
    for plane, own in zip(np.delete(planes, 2, 0), beams, strict=True):
        peak = 1 if unit == "Jy/beam" else (own.sr / common.sr).value
        assert_close(plane, peak * source(cube[0].header, common))
    assert len(fits.info("result.fits", output=False)) == 1 and "CASAMBM" not in header


def test_planes_find_their_beams_in_any_block(clkit):
    command = ("beam", cube_with_beams(), "--target", "common")
    report = clkit.report(*command, "--memory", "450K", "-o", "out.npy")
    assert report["streaming"]["blocks"] > 2
    assert_array_equal(np.load("out.npy"), clkit.array(*command))


def test_a_kernel_gives_each_channel_a_new_beam(clkit):
    cube = cube_with_beams()
    pixels, header = clkit.image("beam", cube, "--kernel", "10arcsec")
    assert "BMAJ" not in header and np.isnan(pixels[0, 2]).all()
    for major, minor, angle, channel, polarisation in fits.getdata("result.fits", "BEAMS").tolist():
        own = CHANNEL_BEAMS[3 * polarisation + channel]
        assert [major, minor] == pytest.approx(np.hypot(own[:2], 10) if own[0] else [0, 0], rel=1e-6)
        if own[0]:
            assert_close(
                pixels[polarisation, channel], source(cube[0].header, arcsec_beam(major, minor, angle))
            )


def test_a_target_must_hold_every_channel(clkit):
    message = clkit.early_refusal("beam", cube_with_beams(), "--target", "14.5arcsec", "-o", "out.fits")
    assert "15arcsec,9arcsec,80 of plane 5" in message and "--target common gives" in message


def test_many_images_reach_one_common_beam(clkit):
    beams = [arcsec_beam(14, 10, 20), arcsec_beam(15, 9, 80), arcsec_beam(12)]
    images = [observed(beam) for beam in beams]
    clkit.run("beam", *images, "--target", "common", "-o", "smooth/")
    common = Beam.from_fits_header(fits.getheader("smooth/input1.fits"))
    assert_holds(common, beams)
    for n in (1, 2, 3):
        pixels, header = fits.getdata(f"smooth/input{n}.fits", header=True)
        assert_close(pixels, source(header, common))
        assert_beam(header, common)
    mean, header = clkit.image("beam", *images, "--target", "common", "then", "stack")
    assert_close(mean, source(header, common))
    assert_beam(header, common)


def test_a_real_cube_with_a_blank_channel(clkit, data):
    path = data / "radio/askap_cube_beams_00.fits"
    report = clkit.report("beam", path, "--target", "common", "-o", "out.fits")
    assert report["blank_planes"] == [10] and any("plane 10" in notice for notice in report["notices"])
    with fits.open("out.fits") as result, fits.open(path) as cube:
        assert len(result) == 1 and "CASAMBM" not in result[0].header
        assert np.flatnonzero(np.isnan(result[0].data).any(axis=(0, 2, 3))).tolist() == [10]
        assert np.isnan(result[0].data[0, 10]).all()
        for name in ("BMAJ", "BMIN"):
            cube["BEAMS"].data[name] /= 3600
            cube["BEAMS"].columns[name].unit = "deg"
        assert_close(clkit.array("beam", cube, "--target", "common"), result[0].data, 1e-5)


def test_a_common_beam_of_near_equals_survives_the_header(clkit, data):
    with fits.open(data / "radio/m33_beams_table_only.fits.gz") as source_file:
        table = source_file["BEAMS"]
        planes = np.zeros((len(table.data), 12, 12), np.float32)
        cube = fits.HDUList([sky_image(planes, BUNIT="K", CTYPE3="FREQ", CASAMBM=True), table])
        _, header = clkit.image("beam", cube, "--target", "common")
        rows = table.data.tolist()
    assert_holds(Beam.from_fits_header(header), [arcsec_beam(*row[:3]) for row in rows])
    assert header["BMAJ"] < 19.01 * ARCSEC


def test_a_dropped_beam_does_not_come_back_from_history(clkit):
    cube = sky_image(noise(7, 19, 37), BUNIT="Jy/beam", HISTORY="restoration: 4 by 3 (arcsec) at pa 0 (deg)")
    sizes = {"BMAJ": np.arange(4.0, 11), "BMIN": np.full(7, 3.0), "BPA": np.zeros(7)}
    columns = [fits.Column(name, "E", array=values) for name, values in sizes.items()]
    fits.HDUList([cube, fits.BinTableHDU.from_columns(columns, name="BEAMS")]).writeto("cube.fits")
    clkit.run("stack", "cube.fits", "-o", "mean.fits", "--count-out", "count.fits")
    clkit.run("fft", cube, "--axes", "0", "--part", "real", "-o", "spectrum.fits")
    for name in ["mean.fits", "count.fits", "spectrum.fits"]:
        assert "beam" not in clkit.report("info", name)
    assert "--input-beam" in clkit.early_refusal(
        "beam", "mean.fits", "--target", "20arcsec", "-o", "out.fits"
    )
