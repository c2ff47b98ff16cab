"""info and convert, which need no device."""

import bz2
import gzip
import lzma
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from numpy.testing import assert_array_equal
from radio_beam import Beam, Beams
from support import as_word, counts, noise, sky_image

pytestmark = pytest.mark.filterwarnings("ignore:Invalid 'BLANK' keyword")

WITHOUT_PIXELS = {"vla_ngc925_aips_header_only.fits.gz", "m33_beams_table_only.fits.gz"}


@pytest.fixture
def clkit(clkit):
    return clkit.without_devices()


def load(path):
    values = {".npy": np.load, ".tif": tifffile.imread}.get(Path(path).suffix, fits.getdata)(path)
    return values.astype(values.dtype.newbyteorder("="))


def test_every_sample_image_reads_as_other_programs_read_it(clkit, data):
    paths = [path for pattern in ("*.fits*", "*.npy", "*.tif") for path in data.rglob(pattern)]
    assert len(paths) >= 30
    for path in paths:
        if path.name in WITHOUT_PIXELS:
            continue
        expected = load(path)
        report = clkit.report("info", path)
        assert tuple(report["shape"]) == expected.shape, path
        actual = clkit.array("convert", path)
        assert actual.dtype == expected.dtype, path
        # astropy applies BSCALE and BZERO in float32, and clkit in float64.
        if report["type"].startswith("scaled"):
            np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-7 * np.nanmax(expected))
        else:
            assert_array_equal(actual, expected, err_msg=str(path))


@pytest.mark.parametrize("code", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_values_and_types_survive_every_format(clkit, code):
    values = counts(2, 5, 7, dtype=code)
    limits = np.iinfo(code) if values.dtype.kind != "f" else np.finfo(code)
    values[0, 0, :3] = limits.min, limits.max, 0
    if values.dtype.kind == "f":
        values[1, 0, :3] = np.nan, -np.inf, limits.smallest_subnormal
    source = np.asfortranarray(values)
    for name in ("a.fits", "b.tif", "c.fits", "d.npy"):
        clkit.run("convert", source, "-o", name)
        assert_array_equal(load(name), values, strict=True)
        source = name


def test_types_that_a_format_lacks(clkit):
    assert_array_equal(
        clkit.image("convert", np.array([True, False]))[0], np.array([1, 0], "u1"), strict=True
    )
    third = np.ones(2, np.longdouble) / 3
    assert_array_equal(clkit.array("convert", third), third, strict=True)
    if third.itemsize > 8:
        assert "cannot be written as TIFF" in clkit.refusal("convert", third, "-o", "a.tif")
    assert "complex128" in clkit.refusal("convert", np.ones(2, complex), "-o", "a.fits")
    assert "cannot become" in clkit.refusal(
        "convert", np.ones(2, complex), "-o", "a.npy", "--type", "float64"
    )
    assert "only TIFF" in clkit.refusal("convert", third, "-o", "a.npy", "--compress", "lzw", status=2)


def test_another_type_rounds_but_never_wraps(clkit):
    values = np.array([-0.4, 1.5, 2.5, 65535.4])
    assert_array_equal(clkit.array("convert", values, "--type", "uint16"), [0, 2, 2, 65535])
    for value, name in [
        (-0.6, "uint16"),
        (255.5, "uint8"),
        (np.nan, "int32"),
        (2.0**63, "int64"),
        (1e39, "float32"),
    ]:
        message = clkit.refusal("convert", np.array([0, value]), "--type", name, "-o", "a.npy")
        assert "element 1 is" in message and name in message


def test_the_header_is_kept_or_its_loss_is_told(clkit):
    image = sky_image(counts(3, 4, dtype="u2"), OBJECT="M 31")
    assert clkit.image("convert", image)[1]["OBJECT"] == "M 31"
    assert "only FITS keeps the header" in clkit.run("convert", image, "-o", "a.tif").stderr
    assert "exists already" in clkit.refusal("convert", image, "-o", "a.tif")


@pytest.mark.parametrize("name", ["a.fits", "a.npy", "a.tif"])
def test_a_gzipped_file_of_several_members(clkit, name):
    values = counts(3, 40, 50, dtype="u2")
    clkit.run("convert", values, "-o", name)
    plain = Path(name).read_bytes()
    Path("a.gz").write_bytes(b"".join(map(gzip.compress, [plain[:5], plain[5:7000], plain[7000:], b""])))
    assert_array_equal(clkit.array("convert", "a.gz"), values, strict=True)
    assert clkit.report("info", "a.gz")["layout"].endswith("gzipped")
    assert "inflated in nowhere" in clkit.with_environment(TMPDIR="nowhere").refusal("info", "a.gz")
    assert "inflated in nowhere" in clkit.refusal("info", "a.gz", "--scratch", "nowhere")


@pytest.mark.parametrize("compression", ["RICE_1", "GZIP_1", "GZIP_2", "HCOMPRESS_1", "PLIO_1"])
def test_every_tile_compression(clkit, compression):
    for code in ["u1", "i2", "i4"] + ([] if compression == "PLIO_1" else ["u2", "f4", "f8"]):
        image = fits.CompImageHDU(counts(2, 32, 33, dtype="u1").astype(code), compression_type=compression)
        assert_array_equal(clkit.array("convert", image), load("input1.fits"), strict=True)


def test_tiles_that_cfitsio_mishandles_are_refused(clkit):
    wide = fits.CompImageHDU(counts(3, 4, dtype="i8"), compression_type="GZIP_1")
    assert "64-bit integers are not supported" in clkit.refusal("sigma-clip", wide)
    whole = Path(as_word(fits.CompImageHDU(noise(3, 4)), "a")).read_bytes()
    for keyword in ("ZTILE1", "ZTILE2", "ZVAL1"):
        start = whole.index(keyword.encode()) + 10
        Path("a.fits").write_bytes(whole[:start] + b"0".rjust(20) + whole[start + 20 :])
        assert f"{keyword} is '0'" in clkit.refusal("info", "a.fits")


def test_other_packings_are_named(clkit):
    plain = Path(as_word(noise(9, 9), "a")).read_bytes()
    wrong_sum = gzip.compress(plain)[:-8] + bytes(4) + len(plain).to_bytes(4, "little")
    np.savez("a.npz", noise(2))
    for cause, packed in {
        "bzip2": bz2.compress(plain),
        "xz": lzma.compress(plain),
        ".npz": Path("a.npz").read_bytes(),
        "gzipped twice": gzip.compress(gzip.compress(plain)),
        "not a FITS": gzip.compress(b"notes"),
        "empty": gzip.compress(b""),
        "damaged": wrong_sum,
    }.items():
        Path("packed").write_bytes(packed)
        assert cause in clkit.refusal("info", "packed")


@pytest.mark.parametrize("name", ["a.fits.gz", "a.fits.fz"])
def test_memory_does_not_grow_with_a_compressed_file(clkit, name):
    values = np.tile(np.arange(4000, dtype="i4") % 7, (6000, 1))
    if name.endswith(".gz"):
        with gzip.open(name, "wb", compresslevel=1) as file:
            fits.writeto(file, values)
    else:
        fits.CompImageHDU(values).writeto(name)
    assert clkit.peak_memory("convert", name, "-o", "b.npy") < values.nbytes / 2
    assert np.array_equal(np.load("b.npy", mmap_mode="r"), values)


def test_the_options_common_to_all_commands(clkit):
    common = ("--device", "gpu", "--memory", "64M", "--precision")
    assert clkit.array("convert", counts(3, dtype="u1"), *common, "double").dtype == "f8"
    values = counts(3, dtype="c16")
    assert_array_equal(clkit.array("convert", values, *common, "single"), values.astype("c8"), strict=True)
    image = fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(noise(2, 2))])
    history = clkit.image("convert", image, "--type", "int16", "--hdu", "1")[1]["HISTORY"]
    assert history[0].endswith(" convert input1.fits --type int16 --hdu 1")
    Path("list.txt").write_text("input1.fits\nresult.npy\n")
    assert [file["shape"] for file in clkit.report("info", "@list.txt")["files"]] == [[2, 2], [3]]


def test_info_tells_of_axes_and_beams(clkit, data):
    path = data / "derived/ami_beam_in_aips_history.fits"
    report = clkit.report("info", path, "--header")
    assert (report["format"], report["type"], report["unit"]) == ("FITS", "float32", "JY/BEAM")
    assert report["pixel"]["height"] == pytest.approx(fits.getval(path, "CDELT2") * 3600)
    assert report["axes"].endswith("DEC--SIN, RA---SIN") and "BUNIT   = 'JY/BEAM '" in report["header"]
    assert "54.2448arcsec,24.6528arcsec,5.01 (from HISTORY)" in clkit.run("info", path).stdout

    paths = [path, data / "radio/m83_mom0_beam_in_casa_history.fits"]
    for path, report in zip(paths, clkit.report("info", *paths)["files"], strict=True):
        assert as_beam(report["beam"]) == Beam.from_fits_header(fits.getheader(path))


def test_info_goes_on_past_a_bad_card(clkit):
    report = clkit.report("info", sky_image(noise(3, 4), BMAJ="wide"))
    assert report["shape"] == [3, 4] and "BMAJ is 'wide'" in report["notices"][0]


def as_beam(record):
    return Beam(record["major"] * u.arcsec, record["minor"] * u.arcsec, record["angle"] * u.deg)


@pytest.mark.parametrize("name", ["m33_beams_table_only.fits.gz", "askap_cube_beams_00.fits"])
def test_the_common_beam_holds_all_and_is_no_larger_than_radio_beams(clkit, data, name):
    with fits.open(data / "radio" / name) as file:
        table = file["BEAMS"].copy()
    beams = Beams.from_fits_bintable(table)
    report = clkit.report("info", fits.HDUList([sky_image(noise(len(beams), 2, 2)), table]))
    assert report["beams"] == {"planes": len(beams), "blank": np.sum(~beams.isfinite)}
    common, beams = as_beam(report["common_beam"]), beams[beams.isfinite]
    for beam in beams:
        assert common == beam or common.deconvolve(beam).major > 0
    assert 0.99 < common.sr / beams.common_beam().sr < 1.0001


@pytest.mark.parametrize(
    "typed, meant",
    [
        ("covnert", "convert"),
        ("sigma_clip", "sigma-clip"),
        ("INFO", "info"),
        ("clip", "sigma-clip"),
        ("cache clera", "clear"),
        ("convert a.npy -o b.npy --froce", "--force"),
        ("convert a.npy --ouptut b.npy", "--output"),
    ],
)
def test_a_mistyped_word_gets_a_suggestion(clkit, typed, meant):
    assert f"did you mean '{meant}'?" in clkit.refusal(*typed.split(), status=2)


def test_a_far_word_gets_the_list_of_commands(clkit):
    assert "expected one of the commands" in clkit.refusal("polish", "beams", status=2)
