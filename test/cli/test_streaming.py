"""Blocks, the memory budget, and chains of commands."""

import json
import os

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from astropy.wcs import WCS
from numpy.testing import assert_array_equal
from scipy import ndimage
from support import ARCSEC, assert_close, noise, sky_image

CUBE = noise(5, 90, 101)


def in_blocks(clkit, *arguments, memory="64K"):
    use = clkit.report(*arguments, "--memory", memory, "-o", "blocks.npy", "--force")["streaming"]
    assert use["blocks"] > use["passes"] and use["peak_bytes"] <= 1024 * int(memory[:-1])
    return np.load("blocks.npy")


@pytest.mark.parametrize(
    "line",
    [
        ("scale", CUBE, "--by", "1,2,3,4,5"),
        ("add", CUBE, CUBE[0]),
        ("gradient", CUBE),
        ("gradient", CUBE, "--axes", "0,2"),
        ("divergence", CUBE[:2]),
        ("sigma-clip", CUBE, "--axis", "0", "--sigma", "1.5", "--mask", CUBE[1] > 1),
        ("gradient", CUBE, "then", "divergence", "then", "scale", "--by", "2"),
    ],
    ids=lambda line: " ".join(word for word in line if isinstance(word, str)),
)
def test_blocks_change_no_value(clkit, line):
    assert_array_equal(in_blocks(clkit, *line), clkit.array(*line))


@pytest.mark.parametrize("seed", range(6))
def test_any_shape_in_any_blocks(clkit, seed):
    random = np.random.default_rng(seed)
    shape = random.permutation([random.integers(1, 4), random.integers(7, 30), random.integers(3000, 5000)])
    values = random.integers(0, 65536, shape, np.uint16)
    expected = [np.diff(np.float32(values), axis=a, append=values.take([-1], a)) for a in (1, 2)]
    memory = f"{random.integers(64, 200)}K"
    assert_array_equal(in_blocks(clkit, "gradient", fits.PrimaryHDU(values), memory=memory), expected)


def test_compressed_files_in_blocks(clkit):
    tifffile.imwrite("a.tif", CUBE, photometric="minisblack", compression="zlib")
    fits.writeto("a.fits.gz", CUBE)
    expected = clkit.array("gradient", CUBE)
    for name in ("a.tif", "a.fits.gz"):
        assert_array_equal(in_blocks(clkit, "gradient", name), expected)


@pytest.mark.parametrize("options", [(), ("--iters", "0", "--dummy", "1000"), ("--mask", CUBE[0] > 1)])
def test_statistics_of_more_than_fits(clkit, options):
    values = 100 + CUBE
    values.flat[::31], values.flat[5::101], values[3] = 1000, np.inf, np.nan
    whole = clkit.report("sigma-clip", values, *options)
    parts = clkit.report("sigma-clip", values, *options, "--memory", "64K")
    assert parts["streaming"]["blocks"] > 4 and parts["count"] == whole["count"]
    assert [parts["mean"], parts["std"]] == pytest.approx([whole["mean"], whole["std"]], rel=1e-6)


def test_a_constant_stays_exact_in_blocks(clkit):
    report = clkit.report("sigma-clip", np.full(100003, 0.1, np.float32), "--memory", "64K")
    assert (report["mean"], report["std"], report["count"]) == (float(np.float32(0.1)), 0, 100003)


def test_a_plane_that_does_not_fit_is_smoothed_in_tiles(clkit):
    image = noise(300, 701)
    image[140:170, 300:420] = np.nan
    gaps = np.isnan(image)

    def smooth(values):
        sigmas = np.array([6, 4]) / np.sqrt(8 * np.log(2))
        return ndimage.gaussian_filter(values.astype(float), sigmas, mode="constant", truncate=8)

    expected = smooth(np.nan_to_num(image)) / np.where(gaps, np.nan, 1 - smooth(gaps))
    assert_close(in_blocks(clkit, "beam", image, "--kernel", "6px,4px", memory="1024K"), expected)


def test_more_values_than_32_bits_count(clkit):
    size = 2**31 + 12345
    np.lib.format.open_memmap("large.npy", "w+", np.uint8, (size,))[-1] = 1  # a sparse file of zeros
    report = clkit.report("sigma-clip", "large.npy", "--iters", "0", "--memory", "64M")
    os.remove("large.npy")
    assert report["count"] == size and report["mean"] == pytest.approx(1 / size, rel=1e-6, abs=0)


def test_work_that_cannot_be_divided_says_what_it_needs(clkit):
    for line in [
        ("beam", CUBE, "--kernel", "4px", "--edges", "wrap", "-o", "out.npy"),
        ("sigma-clip", CUBE, "--center", "median"),
    ]:
        message = clkit.refusal(*line, "--memory", "64K")
        assert "input1.npy" in message and "bytes, but the memory budget is 65536" in message


@pytest.mark.parametrize(
    "line", ["gradient {} then divergence -o out.fits --force", "sigma-clip {} --iters 1"]
)
def test_memory_stays_within_the_budget(clkit, line):
    np.save("small.npy", np.zeros((2, 2, 2), np.uint8))
    np.lib.format.open_memmap("large.npy", "w+", np.uint8, (3, 3000, 3000)).flush()
    small, large = ([*line.format(name).split(), "--memory", "16M"] for name in ("small.npy", "large.npy"))
    for command in (small, large):
        clkit.run(*command)  # the compiler's memory is not the data's
    assert clkit.peak_memory(*large) - clkit.peak_memory(*small) < 16 << 20
    for name in os.listdir():
        os.remove(name)


def test_a_chain_equals_its_commands_and_carries_the_header(clkit):
    cube = sky_image(CUBE, BUNIT="Jy/beam", BMAJ=10 * ARCSEC, BMIN=10 * ARCSEC, OBJECT="M 31", CTYPE3="TIME")
    links = [("sigma-clip", "--axis", "0"), ("beam", "--kernel", "8arcsec"), ("gradient",)]
    cube.writeto("0.fits")
    for n, link in enumerate(links):
        clkit.run(*link, f"{n}.fits", "-o", f"{n + 1}.fits")
    expected, expected_header = fits.getdata("3.fits", header=True)

    chain = (*links[0], "0.fits", "then", *links[1], "-o", "middle.fits", "then", *links[2])
    pixels, header = clkit.image(*chain)
    assert_array_equal(pixels, expected)
    assert_array_equal(fits.getdata("middle.fits"), fits.getdata("2.fits"))
    assert WCS(header).wcs.compare(WCS(expected_header).wcs)
    assert (header["BMAJ"], header["OBJECT"]) == (pytest.approx(np.hypot(10, 8) * ARCSEC), "M 31")
    assert "then beam --kernel 8arcsec" in "".join(header["HISTORY"])


def test_a_chain_reads_and_writes_nothing_between_its_commands(clkit):
    chain = ("sigma-clip", CUBE, "--axis", "0", "then", "beam", "--kernel", "4px", "then", "gradient")
    result = clkit.run(*chain, "-o", "out.npy", "--json", "--profile")
    report = json.loads(result.stdout)
    assert report["streaming"]["scratch_file_bytes"] == 0 and result.stderr.count("programs:") == 1
    moved = {row["name"]: row["bytes"] for row in report["profile"]}
    assert moved.get("upload", 0) <= CUBE.nbytes and moved.get("download", 0) <= 2 * CUBE[0].nbytes
    assert all(any(word in name for name in moved) for word in ("clip", "beam", "gradient"))


def test_a_chain_spills_what_does_not_fit(clkit):
    values = noise(20, 90, 101)
    report = clkit.report(
        "scale", values, "--by", "2", "then", "sigma-clip", "--iters", "0", "--memory", "128K"
    )
    assert report["streaming"]["peak_bytes"] <= 128 << 10 and report["count"] == values.size
    assert_close(np.array(report["std"]), np.array(2 * values.std(dtype=float)))


@pytest.mark.parametrize(
    "line, hint",
    [
        ("gradient a.npy then", "each side"),
        ("gradient a.npy then divergence", "-o FILE"),
        ("gradient a.npy then divergence b.npy -o out.npy", "b.npy"),
        ("sigma-clip a.npy then gradient -o out.npy", "no command can follow"),
        ("gradient a.npy then devices", "cannot be joined"),
    ],
)
def test_bad_chains(clkit, line, hint):
    assert hint in clkit.early_refusal(*line.split(), status=2)
