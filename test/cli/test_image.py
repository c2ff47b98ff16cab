"""clkit image and predict, against the direct sums and ducc0."""

from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from ducc0 import wgridder
from numpy.testing import assert_allclose, assert_array_equal
from visibilities import (
    CENTRE,
    CIRCULAR,
    FREQUENCIES,
    LINEAR,
    STOKES,
    Observation,
    dirty_sum,
    stored_values,
    table,
)

pytestmark = pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")

PIXEL = np.radians(4 / 60)
SHAPE = (60, 63)
GRID = ("--size", "63x60", "--pixel", "4arcmin")
DIRTY = (*GRID, "--iters", "0")
EAST, NORTH = 19 * PIXEL, -14 * PIXEL
# In the file, where east is to the left.
ROW, COLUMN = 30 - 14, 31 - 19


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def sky_position(east, north):
    ra, dec = np.radians(CENTRE)
    toward = np.sqrt(1 - east**2 - north**2)
    return np.degrees(
        [
            ra + np.arctan2(east, toward * np.cos(dec) - north * np.sin(dec)),
            np.arcsin(north * np.cos(dec) + toward * np.sin(dec)),
        ]
    )


def two_fields():
    names = table(
        "AIPS SU",
        **{"ID._NO.": ("1J", [1, 2, 3])},
        SOURCE=("16A", ["Calibrator", "Target", "Unobserved"]),
        RAEPO=("1D", [10, 20, 30]),
        DECEPO=("1D", [-5, 5, 15]),
        FREQOFF=("2D", [[0, 0], [3e7, -2e7], [0, 0]]),
    )
    names.header["NO_IF"] = 2
    return Observation(parameters={"SOURCE": np.arange(300) % 2 + 1}, tables=[names]).add_noise(1)


def test_a_dirty_image_is_the_direct_sum_of_the_unflagged_samples(clkit):
    seen = Observation().add_source(EAST, NORTH, 2).add_noise(1)
    seen.weights[::7, 0, 1, 0] *= -1
    seen.weights[::5, 1, :, 1] = 0
    seen.weights[::3, ..., 2] = -1
    seen.values[4, 1, 2, 0] = np.nan
    seen.baselines[:20] = [3 * 256 + 3.01] * 10 + [65536 + 300 * 2048 + 300] * 10
    path = seen.write()
    seen.weights[:20] = 0
    uvw, values, weights = seen.stokes_i()
    report = clkit.report("image", path, *DIRTY, "-o", "dirty.fits", "--psf-out", "psf.fits")
    assert error(fits.getdata("dirty.fits")[0, 0], dirty_sum(uvw, values, weights, SHAPE, PIXEL)) < 1e-4
    assert error(fits.getdata("psf.fits")[0, 0], dirty_sum(uvw, 1, weights, SHAPE, PIXEL)) < 1e-4
    assert report["samples"] == len(values) and report["w_planes"] > 1
    assert report["expected_noise"] == pytest.approx(weights.sum() ** -0.5)


def test_a_source_at_large_w_lands_on_its_position_and_agrees_with_ducc(clkit):
    seen = Observation(deepest=5000).add_source(EAST, NORTH, 2)
    pixels, header = clkit.image("image", seen.write(), *DIRTY)
    row, column = np.unravel_index(pixels.argmax(), SHAPE)
    assert pixels.max() == pytest.approx(2, 1e-4)
    frequency = (FREQUENCIES.min() - 5e6 + FREQUENCIES.max() + 1e7) / 2
    assert_allclose(
        WCS(header).pixel_to_world_values(column, row, 0, 0),
        [*sky_position(EAST, NORTH), frequency, 1],
        1e-12,
    )
    assert (header["BUNIT"], header["RADESYS"], header["OBJECT"]) == ("Jy/beam", "FK5", "FIELD")
    assert header["CDELT1"] < 0

    uvw, values, weights = seen.stokes_i()
    theirs = wgridder.vis2dirty(
        uvw=uvw * [1, 1, -1],
        freq=np.array([299792458.0]),
        vis=values[:, None],
        wgt=weights[:, None],
        npix_x=64,
        npix_y=60,
        pixsize_x=PIXEL,
        pixsize_y=PIXEL,
        epsilon=1e-8,
        do_wgridding=True,
        divide_by_n=False,
    )
    assert error(pixels[0, 0], theirs.T[:, :0:-1] / weights.sum()) < 1e-4


@pytest.mark.parametrize(
    "codes, convention", [(CIRCULAR, "avg"), (LINEAR, "avg"), (LINEAR, "sum"), (STOKES, "sum")]
)
def test_feeds_become_stokes_parameters_and_back(clkit, codes, convention):
    flux = [3, 0.5, -0.25, 0.125]
    seen = Observation(codes=codes, cards={"POLCONV": convention}).add_source(EAST, NORTH, *flux)
    if (codes, convention) == (LINEAR, "sum"):
        seen.values /= 2
    pixels, header = clkit.image("image", seen.write(), *DIRTY, "--stokes", "IQUV")
    assert_allclose(pixels[:, 0, ROW, COLUMN], flux, 2e-4)
    assert (header["CRVAL4"], header["CDELT4"]) == (1, 1)

    Path("sky.csv").write_text("RA,Dec,I,Q,U,V\n" + ",".join(map(str, [*sky_position(EAST, NORTH), *flux])))
    clkit.run("predict", "input.uvfits", "sky.csv", "-o", "model.uvfits")
    assert error(stored_values("model.uvfits"), seen.values) < 1e-6


def test_one_hand(clkit):
    path = Observation(codes=(-2,)).add_source(EAST, NORTH, 2).write()
    assert "taking LL" in clkit.run("image", path, *DIRTY, "-o", "i.npy").stderr
    assert np.load("i.npy")[0, 0, ROW, COLUMN] == pytest.approx(2, 1e-4)
    assert "LL, do not give V" in clkit.early_refusal("image", path, *DIRTY, "--stokes", "V", "-o", "v.npy")

    seen = Observation().add_source(EAST, NORTH, 2, 0, 0, 0.5)
    seen.weights[..., 1] = 0
    assert "--stokes RR" in clkit.early_refusal("image", seen.write(), *DIRTY, "-o", "out.fits")
    pixels, header = clkit.image("image", path, *DIRTY, "--stokes", "rr")
    assert pixels[0, 0, ROW, COLUMN] == pytest.approx(2.5, 1e-4) and header["CRVAL4"] == -1


def test_briggs_weights_are_the_same_in_blocks(clkit):
    seen = Observation(rows=20000).add_noise(1)
    uvw, values, weights = seen.stokes_i()
    cells = np.rint(uvw[:, 1::-1] * SHAPE * PIXEL).astype(int)
    density = np.zeros(SHAPE)
    for sign in (1, -1):
        np.add.at(density, tuple(sign * cells.T), weights)
    factors = 1 / (1 + (5 * 10**0.5) ** 2 * density.sum() / (density**2).sum() * density[tuple(cells.T)])
    weighted = weights * factors
    row = np.exp(2j * np.pi * np.outer(uvw[:, 0], np.arange(31, -32, -1) * PIXEL))
    row *= np.exp(2j * np.pi * np.outer(uvw[:, 2], np.sqrt(1 - (np.arange(-31, 32) * PIXEL) ** 2) - 1))

    command = (
        "image",
        seen.write(),
        *GRID,
        "--weight",
        "briggs",
        "--robust=-0.5",
        "--force",
        "-o",
        "out.npy",
    )
    message = clkit.refusal(*command, "--iters", "0", "--memory", "100K")
    least = int(message.split("needs ")[1].split(" bytes, but the memory budget")[0])
    for memory in (1 << 30, least + (1 << 20)):
        report = clkit.report(*command, "--iters", "0", "--memory", str(memory))
        assert (report["streaming"]["passes"] > 1) == (memory < 1 << 30)
        assert error(np.load("out.npy")[0, 0, 30], (weighted * values @ row).real / weighted.sum()) < 2e-4
        assert report["expected_noise"] == pytest.approx(np.sqrt(weights @ factors**2) / weighted.sum(), 1e-4)


def test_image_then_predict_leaves_the_noise(clkit):
    sky = (
        Observation(rows=1000, deepest=1000).add_source(EAST, NORTH, 2).add_source(-9 * PIXEL, 5 * PIXEL, 0.5)
    )
    noiseless = sky.values.copy()
    path = sky.add_noise(0.05).write()
    sides = ("--model-out", "model.fits", "--residual-out", "residual.fits")
    report = clkit.report("image", path, *GRID, "-o", "out.fits", *sides)
    assert report["stop"] == "threshold" and report["major_cycles"] > 1
    assert report["flux"] == pytest.approx(2.5, abs=0.01)
    assert fits.getdata("out.fits")[0, 0, ROW, COLUMN] == pytest.approx(2, abs=0.003)

    clkit.run("predict", path, "model.fits", "--subtract", "-o", "left.uvfits")
    assert np.abs(stored_values("left.uvfits") - (sky.values - noiseless)).max() < 0.01
    again, _ = clkit.image("image", "left.uvfits", *DIRTY)
    assert_allclose(again, fits.getdata("residual.fits"), atol=1e-5)
    with fits.open(path) as before, fits.open("left.uvfits") as after:
        assert_array_equal(after[0].data.data[..., 2], before[0].data.data[..., 2])
        assert_array_equal(after[0].data.par("UU---SIN"), before[0].data.par("UU---SIN"))
        assert [hdu.data.tobytes() for hdu in after[1:]] == [hdu.data.tobytes() for hdu in before[1:]]

    report = clkit.report("image", path, *GRID, "--major", "1", "-o", "once.npy")
    assert report["stop"] == "major" and 0.25 < report["peak_residual"] < 0.15 * 2
    assert clkit.report("image", path, *GRID, "--iters", "40", "-o", "few.npy")["components"] == 40


def test_a_diverging_clean_writes_nothing(clkit):
    # With so large a w the PSF at the sources is not that at the centre.
    path = Observation(rows=40, deepest=30000).add_source(EAST, NORTH, 2).add_source(-EAST, EAST, 2).write()
    message = clkit.refusal("image", path, *GRID, "--gain", "1", "--iters", "3000", "-o", "out.fits")
    assert "CLEAN diverged" in message and "lower gain" in message


def test_the_beam_lies_across_the_long_baselines_and_chains_on(clkit):
    seen = Observation(longest=130)
    along, across = seen.seconds[:, 0].copy(), seen.seconds[:, 1] / 2
    angle = np.radians(30)
    seen.seconds[:, 0] = along * np.cos(angle) + across * np.sin(angle)
    seen.seconds[:, 1] = across * np.cos(angle) - along * np.sin(angle)
    path = seen.add_source(0, 0, 1).write()
    chain = (
        "image",
        path,
        *GRID,
        "--threshold",
        "0.1mJy",
        "-o",
        "first.fits",
        "then",
        "beam",
        "--target",
        "2deg",
    )
    smooth, header = clkit.image(*chain)
    first = fits.getheader("first.fits")
    assert first["BPA"] == pytest.approx(30, abs=6) and first["BMAJ"] > 1.5 * first["BMIN"]
    # Only if the restored source has the shape that the cards claim does it become round.
    north, east = np.ogrid[-30:30, -31:32]
    assert_allclose(smooth[0, 0], 0.5 ** ((east**2 + north**2) / 15**2), atol=1e-3)
    assert header["BMAJ"] == pytest.approx(2)


def test_the_primary_beam_is_divided_out(clkit):
    power = np.ones(SHAPE, np.float32)
    power[:, :31], power[:, :5] = 0.5, 0.05
    path = Observation().add_source(EAST, NORTH, 1).write()
    pixels, _ = clkit.image("image", path, *GRID, "--primary-beam", power)
    assert pixels[0, 0, ROW, COLUMN] == pytest.approx(2, 1e-3)
    assert_array_equal(np.isnan(pixels[0, 0]), power < 0.1)
    assert "one plane of shape" in clkit.early_refusal(
        "image", path, *GRID, "--primary-beam", power.T, "-o", "a.fits"
    )
    percent = "--primary-beam", 100 * power
    assert "peaks at 1" in clkit.early_refusal("image", path, *GRID, *percent, "-o", "a.fits")


def test_one_of_several_sources_is_chosen(clkit):
    seen = two_fields()
    path = seen.write()
    assert "Calibrator (1), Target (2)\n" in clkit.early_refusal("image", path, *DIRTY, "-o", "out.fits")
    pixels, header = clkit.image("image", path, *DIRTY, "--source", "target")
    assert (header["OBJECT"], header["CRVAL1"], header["CRVAL2"]) == ("Target", 20, 5)
    seen.weights[::2], seen.frequencies = 0, FREQUENCIES + np.array([[3e7], [-2e7]])
    assert error(pixels[0, 0], dirty_sum(*seen.stokes_i(), SHAPE, PIXEL)) < 1e-4

    Path("sky.csv").write_text("ra,dec,flux\n01:20:00,+05:00:00,3\n")
    clkit.run("predict", path, "sky.csv", "--source", "2", "-o", "model.uvfits")
    assert_array_equal(stored_values("model.uvfits")[::2], stored_values(path)[::2])
    assert_allclose(stored_values("model.uvfits")[1::2] - [3, 3, 0, 0], 0, atol=1e-6)


def test_each_row_has_its_frequency_setup(clkit):
    setups = table(
        "AIPS FQ",
        FRQSEL=("1J", [5, 2]),
        IF_FREQ=("2D", [[-7e8, -6.55e8], [0, 9e7]]),
        CH_WIDTH=("2E", [[5e6, -1e7], [1e7, -2e7]]),
    )
    seen = Observation(parameters={"FREQSEL": np.repeat([2, 5], 150)}, tables=[setups]).add_source(
        EAST, NORTH, 1
    )
    seen.seconds[150:] *= 2
    assert clkit.array("image", seen.write(suffix=""), *DIRTY)[0, 0, ROW, COLUMN] == pytest.approx(1, 1e-4)


def test_scaled_integers(clkit):
    with fits.open(Observation(codes=(1,)).write()) as file:
        header, tables = (
            file[0].header.copy(),
            Path("input.uvfits").read_bytes()[file.fileinfo(1)["hdrLoc"] :],
        )
    header.update(BITPIX=16, BSCALE=0.25, BZERO=1, GCOUNT=1, PSCAL1=1e-10, PZERO2=5e-8)
    row = np.array([100, 0, 0, 0, 0, 0, 258, 0, *[8, -4, 4] * 6], ">i2").tobytes()
    Path("input.uvfits").write_bytes(header.tostring().encode() + row.ljust(2880, b"\0") + tables)
    uvw = -np.array([1e-8, 5e-8, 0]) * FREQUENCIES.reshape(-1, 1)
    assert (
        error(clkit.array("image", "input.uvfits", *DIRTY)[0, 0], dirty_sum(uvw, 3, np.ones(6), SHAPE, PIXEL))
        < 1e-4
    )
    Path("sky.txt").write_text("l m I\n0 0 0.1\n")
    clkit.run("predict", "input.uvfits", "sky.txt", "--subtract", "-o", "left.uvfits")
    assert_allclose(fits.getdata("left.uvfits").data.reshape(6, 3), [[2.9, 0, 2]] * 6, atol=1e-6)


def test_a_model_is_placed_by_its_coordinates(clkit):
    seen = Observation(deepest=3000).add_source(EAST, NORTH, 2)
    model = fits.PrimaryHDU(np.zeros((50, 40), np.float32))
    model.header.update(
        CTYPE1="RA---SIN", CTYPE2="DEC--SIN", CRVAL1=CENTRE[0], CRVAL2=CENTRE[1], BUNIT="JY/PIXEL"
    )
    model.header.update(CDELT1=-4 / 60, CDELT2=4 / 60, CRPIX1=32, CRPIX2=31)
    column, row = np.rint(WCS(model.header).world_to_pixel_values(*sky_position(EAST, NORTH))).astype(int)
    model.data[row, column], model.data[0, 0] = 2, np.nan
    path = seen.write()
    clkit.run("predict", path, model, "-o", "model.uvfits")
    assert error(stored_values("model.uvfits"), seen.values) < 1e-4

    for change, cause in [
        ({"BUNIT": "Jy/beam"}, "Jy/pixel"),
        ({"CRVAL2": -42.4}, "phase centre"),
        ({"CROTA2": 5}, "turned"),
    ]:
        other = model.copy()
        other.header.update(change)
        assert cause in clkit.early_refusal("predict", path, other, "-o", "out.uvfits")
    assert "lose" in clkit.early_refusal("predict", path, model, "-o", path, "--force")
    assert "--pixel" in clkit.early_refusal("predict", path, model.data, "-o", "out.uvfits")


def test_what_cannot_be_imaged_is_refused_before_a_device_is_opened(clkit):
    def refusal(path, *options, status=1):
        return clkit.early_refusal("image", path, *options, "-o", "out.fits", status=status)

    seen = Observation()
    message = refusal(seen.write(), "--size", "63x60", "--pixel", "20arcmin")
    limit = float(message.split("below ")[1].split("arcsec")[0])
    assert "too coarse" in message and limit == pytest.approx(
        np.degrees(0.5 / np.abs(seen.uvw[..., :2]).max()) * 3600, 0.02
    )
    assert "unit" in refusal("input.uvfits", "--size", "64", "--pixel", "3", status=2)
    assert "briggs" in refusal("input.uvfits", *GRID, "--robust", "1", status=2)
    assert "--precision double" in refusal("input.uvfits", *GRID, "--epsilon", "1e-8")
    assert "not UVFITS" in refusal(fits.PrimaryHDU(np.ones((4, 4))), *GRID)
    Path("taken.fits").touch()
    assert "taken.fits" in refusal("input.uvfits", *GRID, "--psf-out", "taken.fits")
    seen.weights *= -1
    assert "all data are flagged" in refusal(seen.write(), *GRID)
    assert "FG table" in refusal(Observation(tables=[table("AIPS FG", SOURCE=("1J", [0]))]).write(), *GRID)


def test_m87_has_its_jet_to_the_west_north_west(clkit, data):
    path = data / "radio" / "vlba_m87_8ghz.uvfits"
    pixels, header = clkit.image(
        "image", path, "--size", "512", "--pixel", "0.2mas", "--iters", "3000", "--major", "4"
    )
    north, west = np.mgrid[-256:256, -255:257]
    jet = (np.hypot(north, west) > 30) & (pixels[0, 0] > 0.005)
    angle = np.degrees(np.arctan2(-west[jet].mean(), north[jet].mean())) % 360
    assert 280 < angle < 300
    assert 0.8 < header["BMIN"] * 3.6e6 < header["BMAJ"] * 3.6e6 < 3

    report = clkit.report("image", path, "--size", "512", "--pixel", "0.2mas", "-o", "default.npy")
    assert report["flux"] > 2.65 and report["noise"] < 3 * report["expected_noise"]

    dirty = clkit.array("image", path, "--size", "128", "--pixel", "0.25mas", "--iters", "0")[0, 0]
    summed = fits.getdata(data / "derived" / "vlba_m87_dirty.fits")
    assert error(dirty[:, :-1], summed[:, 1:]) < 1e-4
