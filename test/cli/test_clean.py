"""clkit clean."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from scipy import ndimage, optimize, signal
from support import ARCSEC, assert_close, noise, sky_image

PARTS = "--model-out", "model.npy", "--residual-out", "residual.npy"
STEPS = "--iters", 60
BEAM = "--beam", "3px"


def dirty_beam(seed=0):
    """96 x 80, of 300 baselines that spread further along one diagonal."""
    u, v = np.random.default_rng(seed).multivariate_normal([0, 0], [[9e-3, 3e-3], [3e-3, 6e-3]], 300).T
    y, x = np.mgrid[-48:48, -40:40]
    return np.cos(2 * np.pi * (x[..., None] * u + y[..., None] * v)).mean(axis=-1).astype(np.float32)


def convolved(model, psf):
    top, left = np.array(psf.shape) // 2
    return signal.fftconvolve(model, psf)[top : top + model.shape[0], left : left + model.shape[1]]


def observed(psf, fluxes=(1, 0.5, -0.2)):
    sky = np.zeros((48, 40), np.float32)
    sky[[24, 9, 40], [20, 30, 6]] = fluxes
    return convolved(sky, psf) + 1e-3 * noise(48, 40)


PSF = dirty_beam()
DIRTY = observed(PSF)


def gaussian(major, minor, angle, y, x):
    """With east to the left."""
    sine, cosine = np.sin(np.radians(angle)), np.cos(np.radians(angle))
    return 0.5 ** (4 * (((y * cosine - x * sine) / major) ** 2 + ((y * sine + x * cosine) / minor) ** 2))


def test_m87(clkit, data):
    dirty, psf = data / "derived/vlba_m87_dirty.fits", data / "derived/vlba_m87_psf.fits"
    steps = "--gain", 0.1, "--iters", 1500, "--border", 0
    report = clkit.report("clean", dirty, psf, *steps, *PARTS, "-o", "out.npy")
    assert (report["components"], report["stop"]) == (1500, "iters")
    assert report["peak_residual"] == pytest.approx(0.0014, abs=1e-4)
    assert report["flux"] == pytest.approx(2.60, abs=0.01)
    model, residual = np.load("model.npy"), np.load("residual.npy")
    assert_close(residual + convolved(model, fits.getdata(psf)), fits.getdata(dirty))
    assert np.array_equal(clkit.array("clean", dirty, 2 * fits.getdata(psf), *steps), np.load("out.npy"))


def test_m87_sidelobes_do_not_pass_for_noise(clkit, data):
    files = data / "derived/vlba_m87_dirty.fits", data / "derived/vlba_m87_psf.fits"
    assert clkit.report("clean", *files, "-o", "out.npy")["peak_residual"] < 0.015
    report = clkit.report("clean", *files, "--threshold", "8sigma", "-o", "shallow.npy")
    assert report["threshold"] == pytest.approx(8 * report["noise"])


def test_a_psf_that_does_not_belong_diverges(clkit, data):
    other = fits.getdata(data / "derived/vlba_m87_psf.fits")[::2, ::2]  # Of another scale, with no header.
    message = clkit.refusal(
        "clean", data / "derived/vlba_m87_dirty.fits", other, "--threshold", 0, *PARTS, "-o", "out.fits"
    )
    assert "diverged" in message and "belongs to this image" in message


def test_wsclean_psf_with_four_axes(clkit, data):
    path = data / "radio/lofar_psf.fits"
    report = clkit.report("clean", path, path, "--threshold", "1mJy", *PARTS, "-o", "out.fits")
    assert np.argwhere(np.load("model.npy")).tolist() == [[0, 0, 256, 256]]
    assert report["flux"] == pytest.approx(1, abs=1e-3)

    psf = fits.getdata(path)[0, 0]
    labels, _ = ndimage.label(psf > 0.01, np.ones((3, 3)))
    y, x = np.nonzero(labels == labels[256, 256])
    fit = optimize.least_squares(
        lambda beam: gaussian(*beam, y - 256, x - 256) - psf[y, x], [6, 4, 80], ftol=1e-14, xtol=1e-14
    ).x
    header = fits.getheader("out.fits")
    found = header["BMAJ"] / header["CDELT2"], header["BMIN"] / header["CDELT2"], header["BPA"] % 180
    assert found == pytest.approx(fit, rel=1e-4)


def test_defaults_reach_the_noise_and_the_outputs_describe_themselves(clkit):
    image = sky_image(DIRTY, BUNIT="JY/BEAM")
    parts = "--model-out", "model.fits", "--residual-out", "residual.fits"
    report = clkit.report("clean", image, sky_image(PSF), *parts, "-o", "out.fits")
    assert report["stop"] == "threshold"
    assert report["noise"] == pytest.approx(1e-3, rel=0.15)
    assert report["flux"] == pytest.approx(1.3, abs=0.02)

    restored, header = fits.getdata("out.fits", header=True)
    model, model_header = fits.getdata("model.fits", header=True)
    assert (header["BUNIT"], model_header["BUNIT"]) == ("JY/BEAM", "JY/PIXEL")
    assert "BMAJ" not in model_header and fits.getval("residual.fits", "BMAJ") == header["BMAJ"]
    assert WCS(header).wcs.compare(WCS(image.header).wcs)
    beam = header["BMAJ"] / (2 * ARCSEC), header["BMIN"] / (2 * ARCSEC), header["BPA"]
    assert_close(gaussian(*beam, *np.mgrid[-2:3, -2:3]), PSF[46:51, 38:43], 0.05)
    residual = fits.getdata("residual.fits")
    assert_close(restored, convolved(model, gaussian(*beam, *np.mgrid[-20:21, -20:21])) + residual)
    assert_close(residual + convolved(model, PSF), DIRTY)
    smooth, _ = clkit.image("beam", "out.fits", "--target", "14arcsec")
    assert smooth[24, 20] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "saved",
    [
        2 * PSF,
        PSF[None, None],
        np.pad(PSF, ((0, 2), (2, 0))),
        np.pad(PSF, ((1, 0), (0, 1)), constant_values=np.nan),
    ],
    ids=["peak of 2", "four axes", "peak off the middle", "blank edges"],
)
def test_psf_as_imagers_save_it(clkit, saved):
    assert np.array_equal(
        clkit.array("clean", DIRTY, saved, *STEPS), clkit.array("clean", DIRTY, PSF, *STEPS)
    )


def test_a_psf_with_east_to_the_left_is_centred_without_a_notice(clkit):
    assert clkit.report("clean", DIRTY[:, ::-1], PSF[:, ::-1], *STEPS, "-o", "out.npy")["notices"] == []


def test_auto_patch_subtracts_only_the_middle(clkit):
    clkit.array("clean", DIRTY, PSF, *STEPS, *PARTS, "--patch", "auto")
    assert_close(np.load("residual.npy") + convolved(np.load("model.npy"), PSF[29:68, 21:60]), DIRTY)


def test_polarisations_share_components_and_channels_do_not(clkit):
    psfs = np.stack([PSF, dirty_beam(1), np.zeros_like(PSF)])
    cube = np.stack([[observed(psf, fluxes) for psf in psfs] for fluxes in ((1, 0, 0), (0, 0.8, 0))])
    cube[:, 2] = cube[:, 1, 5, 5] = np.nan
    image = sky_image(cube, CTYPE3="FREQ", CTYPE4="STOKES")
    report = clkit.report("clean", image, psfs[None], *STEPS, *PARTS, *BEAM, "-o", "out.npy")
    assert [channel["stop"] for channel in report["channels"]] == ["iters", "iters", "blank"]
    assert np.array_equal(np.isnan(np.load("out.npy")), np.isnan(cube))
    model = np.load("model.npy")
    assert np.array_equal(model[0] != 0, model[1] != 0)
    assert_close(np.load("residual.npy")[1, 1] + convolved(model[1, 1], psfs[1]), cube[1, 1])
    assert_close(clkit.array("clean", cube[:, 1], psfs[1], *STEPS, *BEAM), np.load("out.npy")[:, 1])


@pytest.mark.parametrize("text", ["20", "0.02Jy", "20mJy", "20 mJy/beam", "2e4uJy", "20MJY"])
def test_threshold_in_any_unit(clkit, text):
    image = sky_image(1000 * DIRTY, BUNIT="mJy/beam")
    report = clkit.report("clean", image, PSF, "--threshold", text, "-o", "out.npy")
    assert report["threshold"] == pytest.approx(20) and 18 < report["peak_residual"] < 20


def test_refusals(clkit):
    def refusal(image, psf, *options, status=1):
        return clkit.early_refusal("clean", image, psf, *options, "-o", "out.fits", status=status)

    image = sky_image(DIRTY)
    finer = refusal(image, sky_image(PSF, {"CDELT1": -ARCSEC, "CDELT2": ARCSEC}))
    assert "1 x 1 arcsec" in finer and "2 x 2 arcsec" in finer
    assert "flipped" in refusal(image, sky_image(PSF, {"CDELT1": 2 * ARCSEC, "CDELT2": 2 * ARCSEC}))
    assert "near its middle" in refusal(DIRTY, np.fft.ifftshift(PSF))
    assert "no value above 0" in refusal(DIRTY, 0 * PSF)
    assert "one for each" in refusal(DIRTY, np.stack([PSF, PSF]))
    assert "--beam" in refusal(DIRTY, np.ones((1, 1), np.float32))
    assert "in px" in refusal(DIRTY, PSF, "--beam", "3arcsec")
    assert "its unit is K" in refusal(sky_image(DIRTY, BUNIT="K"), PSF, "--threshold", "1mJy")
    assert "3sigma" in refusal(DIRTY, PSF, "--threshold", "0,5", status=2)
    assert "2mJy" in refusal(DIRTY, PSF, "--threshold", "2MJy", status=2)
    assert "its unit is MJY/SR" in refusal(sky_image(DIRTY, BUNIT="MJY/SR"), PSF, "--threshold", "1mJy")
    assert "--gain" in refusal(DIRTY, PSF, "--gain", 0, status=2)
    assert "finite" in clkit.refusal("clean", DIRTY * np.nan, PSF, "-o", "out.fits")
    assert "budget" in clkit.refusal("clean", DIRTY, PSF, "--memory", "64K", "-o", "out.fits")


def test_a_psf_of_other_baselines_is_named(clkit, data):
    dirty, own = data / "derived/vlba_m87_dirty.fits", fits.getdata(data / "derived/vlba_m87_psf.fits")
    smooth = gaussian(12, 7, -17, *np.mgrid[-128:128, -128:128]).astype(np.float32)
    for psf in (fits.getdata(data / "radio/lofar_psf.fits"), own.T, own[1:, :0:-1], smooth):
        assert "does not belong" in clkit.refusal("clean", dirty, psf, "-o", "out.fits")
    assert clkit.report("clean", dirty, own.T, "--trust-psf", "-o", "out.fits")["components"] > 0


def random_observation(seed):
    """A dirty image of points, of noise or of a broad source, and its PSF."""
    random = np.random.default_rng(seed)
    count = random.choice([3, 10, 30, 300, 2000])
    radii = random.uniform(0.1, 0.45) * random.uniform(0.01, 1, count) ** random.choice([0.5, 1, 3])
    angles = random.uniform(0, 2 * np.pi, count)
    u, v = radii * np.cos(angles), radii * np.sin(angles) * random.uniform(0.2, 1)
    weights = random.lognormal(0, 1, count) * radii ** random.choice([0, 1, 2])

    def image(values, height, width):
        rows = np.exp(2j * np.pi * np.outer(np.arange(height) - height // 2, v))
        columns = np.exp(2j * np.pi * np.outer(u, np.arange(width) - width // 2))
        return np.float32((rows * weights * values @ columns).real / weights.sum())

    psf = image(1, 96, 80)
    if seed % 4 == 3:  # As simulated: a cut PSF, and white noise.
        psf = psf[24:72, 20:60]
        return observed(psf) + random.choice([0, 1]) * noise(48, 40), psf
    values = [
        np.exp(2j * np.pi * np.stack([u, v], 1) @ random.uniform(-30, 30, (2, 3))).sum(1),
        random.normal(size=(count, 2)) @ [1, 1j],
        np.exp(-2 * (np.pi * radii * random.uniform(1, 10)) ** 2),
    ]
    return image(values[seed % 4], 48, 40), psf


@pytest.mark.parametrize("seed", [*range(12), 310, 2057])  # The last have one dominant baseline.
def test_an_images_own_psf_is_taken(clkit, seed):
    report = clkit.report("clean", *random_observation(seed), "--iters", 1, *BEAM, "-o", "out.npy")
    assert report["components"] == 1
