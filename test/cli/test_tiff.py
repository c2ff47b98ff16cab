"""TIFF files, with tifffile as the oracle."""

import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from support import counts, noise


def write(values, name="a.tif", **options):
    tifffile.imwrite(name, values, **{"photometric": "minisblack"} | options)
    return name


def with_tag(name, tag, value, page=0):
    with tifffile.TiffFile(name, mode="r+b") as file:
        file.pages[page].tags[tag].overwrite(value)
    return name


@pytest.mark.parametrize(
    "code", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "c8", "c16"]
)
@pytest.mark.parametrize("order", "<>")
def test_every_number_type(clkit, code, order):
    values = counts(2, 19, 37, dtype=code)
    expected = values.astype("f4") if code == "f2" else values
    for layout in [{}, {"compression": "zlib", "rowsperstrip": 4}, {"tile": (16, 32), "bigtiff": True}]:
        assert_array_equal(
            clkit.array("convert", write(values, byteorder=order, **layout)), expected, strict=True
        )


@pytest.mark.parametrize("compression", ["lzw", "zlib", "zstd", "lzma", "packbits"])
@pytest.mark.parametrize("code, order", [("u2", ">"), ("i4", "<"), ("f4", "<"), ("f8", ">")])
def test_compression_with_predictors(clkit, compression, code, order):
    values = counts(3, 2, 67, 131, dtype=code)
    for layout in [{"rowsperstrip": 10}, {"tile": (32, 48)}]:
        write(values, compression=compression, predictor=compression != "packbits", byteorder=order, **layout)
        assert_array_equal(clkit.array("convert", "a.tif"), values, strict=True)


@pytest.mark.parametrize("bits", [2, 4, 10, 12, 14])
def test_packed_samples(clkit, bits):
    values = counts(5, 37, dtype="u1" if bits < 8 else "u2") % (1 << bits)
    rows = np.packbits((values[..., None] >> np.arange(bits)[::-1] & 1).reshape(5, -1), axis=1)
    write(iter([rows.tobytes()]), shape=values.shape, dtype=values.dtype, compression="zlib")
    with_tag(with_tag("a.tif", "Compression", 1), "BitsPerSample", bits)
    assert_array_equal(clkit.array("convert", "a.tif"), values, strict=True)


@pytest.mark.parametrize("layout", [{}, {"tile": (16, 16), "compression": "lzw"}, {"compression": "jpeg"}])
def test_colours_become_planes(clkit, layout):
    write(counts(2, 24, 40, 3, dtype="u1"), photometric="rgb", **layout)
    planes = np.moveaxis(tifffile.imread("a.tif"), -1, 1)
    assert "3 colours are read as planes" in clkit.run("info", "a.tif").stderr
    # JPEG decoders may round differently.
    tolerance = 2 if layout.get("compression") == "jpeg" else 0
    np.testing.assert_allclose(clkit.array("convert", "a.tif"), planes.astype(int), rtol=0, atol=tolerance)
    write(
        planes,
        photometric="rgb",
        planarconfig="separate",
        rowsperstrip=7,
        compression="zlib" if layout else None,
    )
    assert_array_equal(clkit.array("convert", "a.tif"), planes)


@pytest.mark.parametrize(
    "options", [{"imagej": True}, {"imagej": True, "truncate": True}, {"truncate": True}]
)
def test_stated_axes_and_pages_without_directories(clkit, options):
    values = counts(4, 3, 2, 9, 11, dtype="u2")
    assert_array_equal(clkit.array("convert", write(values, **options)), values, strict=True)


def test_pages_of_other_shapes(clkit):
    values = noise(2, 8, 9)
    with tifffile.TiffWriter("a.tif") as file:
        file.write(values[0], metadata=None)
        file.write(values[0, ::2, ::2], metadata=None, subfiletype=1)
        file.write(values[1], metadata=None, compression="zlib", description="x")
    assert_array_equal(clkit.array("convert", "a.tif"), values)
    assert "1 of its 3 pages are thumbnails" in clkit.run("info", "a.tif").stderr
    with_tag("a.tif", "NewSubfileType", 0, page=1)
    assert "page 1: is (4, 5) float32, but page 0 is (8, 9) float32" in clkit.refusal("info", "a.tif")
    assert_array_equal(clkit.array("convert", "a.tif", "--hdu", "2"), values[1])
    assert "only pages 0 to 2" in clkit.refusal("info", "a.tif", "--hdu", "3")


def test_a_description_becomes_comments(clkit, data):
    _, header = clkit.image("convert", data / "tiff/pilatus_cdte_int32.tif")
    assert any("Exposure_time" in line for line in header["COMMENT"])


@pytest.mark.parametrize("compression", ["none", "deflate", "lzw", "zstd"])
@pytest.mark.parametrize(
    "shape, code", [((7,), "f8"), ((1, 2, 3, 4), "u1"), ((2, 301, 503), "u2"), ((3, 1), "c8")]
)
def test_what_is_written_reads_back(clkit, compression, shape, code):
    values = counts(*shape, dtype=code)
    clkit.run("convert", values, "-o", "a.tiff", "--compress", compression)
    assert_array_equal(tifffile.imread("a.tiff"), values, strict=True)
    assert_array_equal(clkit.array("convert", "a.tiff"), values, strict=True)


def test_a_file_that_might_pass_4_gib_is_a_bigtiff(clkit):
    values = np.lib.format.open_memmap("a.npy", "w+", "f4", (684, 1024, 1024))  # sparse on disk
    values[-1, -9:] = noise(9, 1024)
    clkit.run("convert", "a.npy", "-o", "a.tif", "--compress", "zstd")
    with tifffile.TiffFile("a.tif") as file:
        assert file.is_bigtiff and file.series[0].shape == values.shape
        assert_array_equal(file.pages[-1].asarray(), values[-1])
    assert_array_equal(clkit.array("convert", "a.tif", "--hdu", "683"), values[-1])


def test_commands_read_and_write_tiff(clkit):
    values = counts(3, 40, 50, dtype="u2")
    clkit.run("scale", write(values, compression="lzw"), "--by", "2", "-o", "b.tif")
    assert_array_equal(tifffile.memmap("b.tif"), values.astype("f4") * 2, strict=True)


def test_bad_files_are_named_with_their_cause(clkit):
    values = counts(3, 64, 64, dtype="u2")
    plain = Path(write(values)).read_bytes()
    packed = Path(write(values, compression="zlib")).read_bytes()
    Path("header.tif").write_bytes(plain[:6])
    Path("cut.tif").write_bytes(plain[:10000])
    Path("cut_packed.tif").write_bytes(packed[:-50])
    Path("noise.tif").write_bytes(packed[:1000] + bytes(500) + packed[1500:])
    Path("run_on.tif").write_bytes(Path(write(values, imagej=True, truncate=True)).read_bytes()[:-100])
    link = 10 + 12 * struct.unpack_from("<H", plain, 8)[0]
    Path("loop.tif").write_bytes(plain[:link] + struct.pack("<I", 8) + plain[link + 4 :])
    with_tag(write(values, "codec.tif"), "Compression", 34712)
    with_tag(write(values, "bits.tif"), "BitsPerSample", 24)
    with_tag(write(values[0], "tall.tif"), "ImageLength", 2_000_000_000)
    with_tag(write(values[0], "tile.tif", tile=(64, 64), compression="zlib"), "TileWidth", 1 << 24)
    with_tag(write(values, "unfinished.tif", compression="zlib"), "StripOffsets", 0, page=2)
    causes = dict.fromkeys(["header", "cut", "cut_packed", "run_on", "tall"], "truncated")
    causes |= {"noise": "page 0: the pixels are damaged", "loop": "page 1 cannot be read"}
    causes |= {"codec": "compression 34712", "bits": "24 bits", "tile": "256 MiB", "unfinished": "page 2"}
    for stem, cause in causes.items():
        message = clkit.refusal("convert", f"{stem}.tif", "-o", "out.npy")
        assert message.startswith(f"clkit: {stem}.tif: ") and cause in message


@pytest.mark.parametrize("layout", [{"rowsperstrip": 6000}, {"tile": (256, 256)}, {}])
def test_memory_does_not_grow_with_the_file(clkit, layout):
    values = np.tile(counts(100, 6000, dtype="f4"), (60, 1))
    write(values, compression="packbits" if "rowsperstrip" in layout else "zstd", **layout)
    assert clkit.peak_memory("convert", "a.tif", "-o", "b.npy") < 64 << 20 < values.nbytes / 2
    assert np.array_equal(np.load("b.npy", mmap_mode="r"), values)
