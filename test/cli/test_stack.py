import gzip
import resource
from pathlib import Path

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from astropy.stats import mad_std, sigma_clip
from astropy.wcs import WCS
from numpy.testing import assert_allclose, assert_array_equal
from support import noise, sky_image

pytestmark = pytest.mark.filterwarnings("ignore:Input data contains invalid values", "ignore:All-NaN")


def remaining(frames, least_spread=0):
    """What astropy keeps under stack's defaults. Callables select its path on which removal is permanent."""

    def spread(values, axis):
        return np.maximum(mad_std(values, axis=axis, ignore_nan=True), least_spread)

    return sigma_clip(frames.astype(float), 5, maxiters=5, cenfunc=np.nanmedian, stdfunc=spread, axis=0)


def assert_stack(actual, kept, weights=None):
    mean = np.ma.average(kept, axis=0, weights=weights)
    std = np.ma.average((kept - mean) ** 2, axis=0, weights=weights) ** 0.5
    assert_array_equal(actual[2], kept.count(0))
    assert_allclose(actual[0], mean.filled(np.nan), rtol=1e-6)
    assert_allclose(actual[1], std.filled(np.nan), rtol=1e-6, atol=1e-7 * np.abs(mean).max())


def maps(clkit, *arguments):
    mean = clkit.array("stack", *arguments, "--std-out", "std.npy", "--count-out", "count.npy")
    return mean, np.load("std.npy"), np.load("count.npy")


def exposures(count=7, rows=19, columns=37):
    """Counts of a camera, with cosmic rays."""
    frames = np.uint16(40000 + 30 * noise(count, rows, columns))
    frames.flat[::53] += 9000
    return frames


def save_frames(frames):
    names = [f"frame {n}.fits" for n in range(len(frames))]
    for name, frame in zip(names, frames, strict=True):
        fits.writeto(name, frame)
    return names


def test_five_frames_lose_their_outlier(clkit):
    frames = np.float32([100, 101, 99, 100, 5000]).reshape(5, 1, 1) * np.ones((19, 37), np.float32)
    mean, _, count = maps(clkit, *frames)
    assert (mean == 100).all() and (count == 4).all()


def test_two_frames_give_their_mean(clkit):
    frames = noise(2, 19, 37)
    assert_allclose(clkit.array("stack", *frames), frames.mean(0), atol=2e-7)


def test_every_way_to_give_frames(clkit):
    frames = exposures()
    names = save_frames(frames)
    expected = maps(clkit, *names)
    assert_stack(expected, remaining(frames, least_spread=1))

    tifffile.imwrite("pages.tif", frames, photometric="minisblack")
    tifffile.imwrite("packed.tif", frames[2:6], photometric="minisblack", compression="zlib")
    Path("a.fits.gz").write_bytes(gzip.compress(Path(names[0]).read_bytes()))
    fits.CompImageHDU(frames[1]).writeto("b.fits.fz")
    Path("list.txt").write_text("\n".join(names))
    Path("windows.txt").write_bytes(("\ufeff# night 2\r\n\r\n" + " \r\n".join(names[1:])).encode())
    Path("quoted.txt").write_text("".join(f'"{name}"\n' for name in names))
    for inputs in [
        ["@quoted.txt"],
        [frames],
        [frames[None]],
        ["pages.tif"],
        ["@list.txt"],
        [names[0], "@windows.txt"],
        ["a.fits.gz", "b.fits.fz", "packed.tif", np.float32(frames[6])],
    ]:
        assert_array_equal(maps(clkit, *inputs), expected)


def test_the_median_of_what_remains(clkit):
    frames = exposures()
    assert_array_equal(
        clkit.array("stack", frames, "--combine", "median"), np.ma.median(remaining(frames, 1), axis=0)
    )


def test_ties_keep_values_one_count_from_the_median(clkit, data):
    path = data / "tiff/microscope_5pages_be16.tif"
    frames = tifffile.imread(path)
    result = maps(clkit, path)
    assert (mad_std(frames, axis=0) == 0).sum() > 1000
    assert (result[2] >= (np.abs(frames - np.median(frames, axis=0)) <= 1).sum(0)).all()
    assert_stack(result, remaining(frames, least_spread=1))


def test_real_frames_with_one_from_another_filter(clkit, data):
    paths = sorted(data.glob("stack/eit_*.fits"))
    assert_stack(maps(clkit, *paths), remaining(np.stack([fits.getdata(path) for path in paths])))


def test_the_weight_of_a_clipped_or_missing_value_leaves_the_divisor(clkit):
    frames = np.float32(exposures())
    frames.flat[3::17] = np.nan
    frames[:, 4, 5] = np.nan
    weights = np.array([1, 2.5, 0, 0.25, 3, 1, 7])
    Path("weights.txt").write_text("# 1 / variance\n" + "\n".join(map(str, weights)))
    result = maps(clkit, frames, "--weights", "@weights.txt")
    assert_stack(result, remaining(frames[weights > 0]), weights[weights > 0])
    assert_array_equal(maps(clkit, frames, "--weights", ",".join(map(str, weights))), result)


def test_flats_scaled_by_their_medians_have_no_spread(clkit):
    flat = 1000 + 10 * noise(19, 37)
    mean, std, count = maps(clkit, flat, 2 * flat, 4 * flat, "--scale", "median")
    assert_array_equal(mean, flat)
    assert (std == 0).all() and (count == 3).all()
    message = clkit.refusal("stack", flat, -flat, "--scale", "median", "-o", "out.npy")
    assert "input2.npy: its median is -" in message


def test_the_header_is_that_of_the_first_frame(clkit):
    frames = [sky_image(frame, BUNIT="adu", EXPTIME=n + 1) for n, frame in enumerate(exposures())]
    _, header = clkit.image("stack", *frames, "--count-out", "count.fits")
    assert (header["NCOMBINE"], header["EXPTIME"], header["BUNIT"]) == (7, 1, "adu")
    assert WCS(header).wcs.compare(WCS(frames[0].header).wcs)
    assert "BZERO" not in header and "BUNIT" not in fits.getheader("count.fits")
    assert "input7.fits" in "".join(header["HISTORY"])


def test_thousands_of_frames_with_few_open_files(clkit):
    frames = exposures(3000, 3, 5)
    for n, frame in enumerate(frames):
        np.save(f"{n}.npy", frame)
    Path("list.txt").write_text("\n".join(f"{n}.npy" for n in range(3000)))

    def limit_open_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    clkit.run("stack", "@list.txt", "-o", "out.npy", preexec_fn=limit_open_files)
    assert_allclose(np.load("out.npy"), remaining(frames, least_spread=1).mean(0), rtol=1e-6)


def test_a_memory_limit_changes_no_pixel_and_reads_each_frame_once(clkit):
    frames = exposures(40, 1024, 1024)
    names = save_frames(frames)
    expected = clkit.array("stack", *names)
    assert_allclose(expected[::97], remaining(frames[:, ::97], least_spread=1).mean(0), rtol=1e-6)
    command = ("stack", *names, "--memory", "64M", "-o", "out.npy", "--force")
    clkit.run(*command)
    bytes_read = clkit.bytes_read(*command)
    assert_array_equal(np.load("out.npy"), expected)
    assert frames.nbytes <= bytes_read < 1.1 * frames.nbytes
    for name in names:
        Path(name).unlink()


def test_a_bad_frame_is_refused_by_name_before_any_work(clkit):
    names = save_frames(exposures())
    fits.writeto("turned.fits", exposures(1, 37, 19)[0])
    Path("cut.fits").write_bytes(Path(names[0]).read_bytes()[:3000])
    Path("empty.txt").write_text("# nothing yet\n")
    for last, cause in [
        ("turned.fits", "turned.fits: has frames of shape (37, 19), but those of frame 0.fits are (19, 37)"),
        ("cut.fits", "cut.fits: truncated"),
        ("missing.fits", "missing.fits: No such file"),
        ("@missing.txt", "missing.txt: No such file"),
        ("@empty.txt", "empty.txt: the list"),
    ]:
        assert cause in clkit.early_refusal("stack", *names, last, "-o", "out.fits")


def test_impossible_requests(clkit):
    frames, output = exposures(3), ("-o", "out.npy")
    assert "2 frames or more" in clkit.early_refusal("stack", frames[0], *output)
    assert "3 frames, but --weights gives 2" in clkit.early_refusal(
        "stack", frames, "--weights", "1,2", *output
    )
    for options in [
        "--weights 1,-1,1",
        "--weights 0,0,0",
        "--weights 1,1,1 --combine median",
        "--scale mode",
    ]:
        clkit.early_refusal("stack", frames, *options.split(), *output, status=2)


def test_unlike_planes_are_not_mixed(clkit):
    for axis in ["FREQ", "VELO-LSR", "STOKES"]:
        cubes = [sky_image(noise(1, 4, 19, 37, seed=n), CTYPE3=axis) for n in range(2)]
        assert f"input1.fits: its 4 {axis} planes" in clkit.early_refusal("stack", *cubes, "-o", "out.fits")
    tifffile.imwrite("rgb.tif", np.zeros((19, 37, 3), np.uint8), photometric="rgb")
    assert "3 COLOUR planes" in clkit.early_refusal("stack", "rgb.tif", "rgb.tif", "-o", "out.tif")
    assert "several axes" in clkit.early_refusal("stack", noise(4, 5, 19, 37), "-o", "out.fits")
    frames = exposures()
    expected = clkit.array("stack", frames)
    assert_array_equal(clkit.array("stack", sky_image(frames, CTYPE3="FREQ")), expected)
    series = [sky_image(part, CTYPE3="TIME") for part in (frames[:3], frames[3:])]
    assert_array_equal(clkit.array("stack", *series), expected)


def test_calibrated_counts_keep_their_ties(clkit):
    frames = np.uint16([100, 100, 100, 100, 101, 101, 5000]).reshape(7, 1, 1) * np.ones((19, 37), np.uint16)
    dark = noise(19, 37)
    for inputs in [[frames], save_frames(frames)]:
        chain = ["add", *inputs, dark, "--weight", "-1", "then", "scale", "--by", "-8", "then", "stack"]
        assert_allclose(clkit.array(*chain), -8 * (frames[:6].mean(0) - dark), rtol=1e-6)


def test_a_dummy_is_found_in_frames_of_any_type(clkit):
    frames = noise(7, 19, 37, dtype=float)
    frames[:, 0] = -999.9
    mixed = [frames[:3], np.float32(frames[3:6]), np.float16(frames[6])]
    count = maps(clkit, *mixed, "--dummy", "-999.9", "--sigma", "inf")[2]
    assert (count[0] == 0).all() and (count[1:] == 7).all()


def test_frames_with_another_beam_are_named(clkit):
    frames = [sky_image(frame, BMAJ=0.002, BMIN=0.001) for frame in exposures()]
    frames[2].header["BMIN"] = 0.002
    assert "input3.fits: BMIN differs" in clkit.run("stack", *frames, "-o", "out.fits").stderr
