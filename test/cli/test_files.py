"""Reading and writing. Scaling by 1 changes no value, so it shows what was read."""

import gzip
import os
import resource
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from numpy.testing import assert_array_equal
from support import noise, sky_image

COPY = ("scale", "--by", "1")

pytestmark = pytest.mark.filterwarnings("ignore:Invalid 'BLANK' keyword")


def extremes(dtype):
    if np.dtype(dtype).kind == "f":
        return np.array([[0.1, -np.inf, np.nan], [np.inf, -7, 6e4]], dtype)
    limits = np.iinfo(dtype)
    return np.array([[limits.min, 0, 1], [5, limits.max - 1, limits.max]], dtype)


@pytest.mark.parametrize("code", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g"])
def test_every_number_type(clkit, code):
    values = extremes(code)
    expected = values.astype(np.float32 if code in ("i1", "u1", "i2", "u2", "f2", "f4") else np.float64)
    swapped_fortran = np.asfortranarray(values.astype(values.dtype.newbyteorder()))
    for source in [values, swapped_fortran] + ([] if code in ("f2", "g") else [fits.PrimaryHDU(values)]):
        assert_array_equal(clkit.array(*COPY, source), expected, strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_versions_and_booleans(clkit, version):
    values = noise(3, 1, 5) > 0
    with open("a.npy", "wb") as file:
        np.lib.format.write_array(file, values, version)
    assert_array_equal(clkit.array(*COPY, "a.npy"), values)


@pytest.mark.parametrize("form", ["plain", "unsigned", "fpack"])
def test_blank_pixels_are_nan(clkit, data, form):
    path = data / "derived/parkes_int16_blank.fits"
    stored, header = fits.getdata(path, header=True, do_not_scale_image_data=True)
    scale, zero = (1, 32768) if form == "unsigned" else (header["BSCALE"], header["BZERO"])
    with fits.open(path, do_not_scale_image_data=True) as copy:
        copy[0].header.update(BSCALE=scale, BZERO=zero)
        copy.writeto("a.fits", checksum=True)
    if form == "fpack":
        if not shutil.which("fpack"):
            pytest.skip("fpack is not installed")
        subprocess.run(["fpack", "-F", "a.fits"], check=True)

    pixels, written = clkit.image(*COPY, "a.fits")
    assert np.isnan(pixels).sum() == 14837
    expected = np.where(stored == -32768, np.nan, zero + scale * stored.astype(float))
    assert_array_equal(pixels, expected.astype(np.float32))
    assert not {"BLANK", "BZERO", "BSCALE", "CHECKSUM", "DATASUM", "ZIMAGE", "TFORM1"} & set(written)


@pytest.mark.parametrize(
    "dtype, options",
    [
        ("f4", {"compression_type": "RICE_1", "quantize_method": 1}),
        ("f4", {"compression_type": "GZIP_2", "quantize_level": 0}),
        ("f8", {"compression_type": "GZIP_1", "quantize_level": 0}),
        ("u2", {"compression_type": "RICE_1", "tile_shape": (1, 2, 7, 9)}),
    ],
)
def test_tile_compression_with_four_axes(clkit, dtype, options):
    values = (40000 + 100 * noise(2, 3, 20, 31)).astype(dtype)
    if dtype != "u2":
        values[1, 2, 3, 4] = np.nan
    if options.get("quantize_level") == 0:
        values[0, 0, 0, 1] = np.inf
    fits.CompImageHDU(values, **options).writeto("a.fz")
    assert_array_equal(clkit.array(*COPY, "a.fz"), fits.getdata("a.fz"))


def test_choice_of_hdu(clkit, data):
    path = data / "ccd/hst_stis_raw.fits"
    assert "reading HDU 1 (SCI)" in clkit.run("sigma-clip", path).stderr
    assert clkit.run("sigma-clip", path, "--quiet").stderr == ""
    for hdu in ("4", "sci,2"):
        assert_array_equal(clkit.array(*COPY, path, "--hdu", hdu), fits.getdata(path, 4))
    for hdu in ("0", "ERR", "99"):
        assert "1 (SCI), 4 (SCI)" in clkit.early_refusal("sigma-clip", path, "--hdu", hdu)


def test_cards_are_carried_over(clkit):
    primary = fits.PrimaryHDU(header=fits.Header({"TELESCOP": "Blanco", "OBJECT": "field"}))
    kept = {"OBJECT": "M 31's disc", "LONGTEXT": "word " * 40 + "end", "HIERARCH ESO DET GAIN": 2.5}
    image = fits.ImageHDU(noise(3, 4), sky_image(noise(3, 4), DATAMAX=9, INHERIT=True, **kept).header)
    image.header.add_history("flat fielded")
    _, header = clkit.image("scale", fits.HDUList([primary, image]), "--by", "2")
    for keyword, value in (kept | {"TELESCOP": "Blanco", "CRVAL2": -40}).items():
        assert header[keyword] == value
    assert "DATAMAX" not in header
    assert header["HISTORY"][0] == "flat fielded"
    assert "scale input1.fits --by 2" in header["HISTORY"][1]


@pytest.mark.parametrize(
    "name", ["a[1]+2.fits", "!a.fits", " ~a.fits", "étoile 'q\"\n" + "x" * 150 + ".fits"]
)
def test_a_name_is_only_a_name(clkit, name):
    values = noise(2, 3)
    clkit.run(*COPY, values, "-o", name)
    pixels, header = clkit.image(*COPY, name)
    assert_array_equal(pixels, values)
    assert name.split("'")[-1].split("\n")[-1].strip() in "".join(header["HISTORY"])


def test_missing_last_padding_is_harmless(clkit):
    values = noise(3, 5)
    fits.writeto("a.fits", values)
    os.truncate("a.fits", 2880 + values.nbytes)
    assert_array_equal(clkit.array(*COPY, "a.fits"), values)


def test_bad_inputs_are_named_with_their_cause(clkit):
    fits.writeto("good.fits", noise(100, 100))
    np.save("good.npy", noise(100, 100))
    np.save("complex.npy", np.ones(3, complex))
    np.save("text.npy", np.array(["a"]))
    whole = Path("good.fits").read_bytes()
    Path("missing.fits.gz").write_bytes(gzip.compress(whole))  # CFITSIO alone would open this instead
    Path("empty.fits").touch()
    Path("notes.fits").write_text("not an image")
    Path("cut.fits").write_bytes(whole[:20000])
    Path("cut.fits.gz").write_bytes(gzip.compress(whole)[:20000])
    Path("cut.npy").write_bytes(Path("good.npy").read_bytes()[:-1])
    Path("huge.fits").write_bytes(whole.replace(b"       100", b"2000000000", 1))
    Path("folder.fits").mkdir()
    causes = {"missing.fits": "No such file", "empty.fits": "empty", "notes.fits": "not a FITS"}
    causes |= {"folder.fits": "folder", "complex.npy": "complex128", "text.npy": "not a number type"}
    causes |= dict.fromkeys(["cut.fits", "cut.fits.gz", "cut.npy", "huge.fits"], "truncated")
    for name, cause in causes.items():
        message = clkit.early_refusal(*COPY, name, "-o", "out.fits")
        assert message.startswith(f"clkit: {name}: ") and cause in message.split(":", 2)[2]


@pytest.mark.parametrize(
    "name", ["vla_ngc925_aips_header_only.fits.gz", "m33_beams_table_only.fits.gz", "vlba_m87_8ghz.uvfits"]
)
def test_files_without_pixels_say_so(clkit, data, name):
    assert "no HDU has pixels" in clkit.early_refusal("sigma-clip", data / "radio" / name)


def test_a_file_is_replaced_only_with_force(clkit):
    values = noise(4, 5)
    np.save("a.npy", values)
    assert "a.npy: exists already" in clkit.early_refusal("scale", "a.npy", "--by", "2", "-o", "a.npy")
    assert_array_equal(np.load("a.npy"), values)
    clkit.run("scale", "a.npy", "--by", "2", "-o", "a.npy", "--force")
    assert_array_equal(np.load("a.npy"), 2 * values)


def test_impossible_outputs_are_refused_first(clkit):
    assert "nowhere/a.npy: cannot write" in clkit.early_refusal(*COPY, noise(2), "-o", "nowhere/a.npy")
    assert "must end in" in clkit.early_refusal(*COPY, noise(2), "-o", "a.fits.gz", status=2)


def test_a_failed_write_keeps_the_earlier_output(clkit):
    clkit.run(*COPY, noise(2, 2), "-o", "out.fits")
    earlier = Path("out.fits").read_bytes()

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3 << 20, 3 << 20))

    message = clkit.refusal(*COPY, noise(1024, 1024), "-o", "out.fits", "--force", preexec_fn=limit_file_size)
    assert "out.fits: cannot write" in message
    assert Path("out.fits").read_bytes() == earlier


def test_a_beam_table_is_carried_over(clkit, data):
    path = data / "radio/askap_cube_beams_00.fits"
    _, header = clkit.image(*COPY, path)
    assert header["CASAMBM"] and header["EXTEND"]
    table, table_header = fits.getdata("result.fits", "BEAMS", header=True)
    assert_array_equal(table, fits.getdata(path, "BEAMS"), strict=True)
    assert [table_header[keyword] for keyword in ("NCHAN", "NPOL", "TUNIT1")] == [36, 1, "arcsec"]


@pytest.mark.parametrize("command", [["convert"], ["scale", "--by", "2"], ["stack"]])
def test_an_input_is_not_replaced_by_a_part_of_itself(clkit, command):
    cube = noise(5, 19, 37)
    components = fits.BinTableHDU.from_columns([fits.Column("FLUX", "E", array=[1.0])], name="AIPS CC")
    for other in [fits.ImageHDU(cube), fits.CompImageHDU(cube), components]:
        fits.HDUList([fits.PrimaryHDU(cube), other]).writeto("a.fits", overwrite=True)
        assert "would lose" in clkit.early_refusal(*command, "a.fits", "-o", "./a.fits", "--force")
    clkit.run("convert", cube, "-o", "a.tif")
    for page in [0, 4]:
        words = ["convert", "a.tif", "--hdu", page, "-o", "a.tif", "--force"]
        assert "would lose" in clkit.early_refusal(*words)
    fits.HDUList([fits.PrimaryHDU(), fits.CompImageHDU(cube)]).writeto("a.fits", overwrite=True)
    clkit.run(*command, "a.fits", "-o", "a.fits", "--force")
