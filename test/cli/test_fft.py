import os

import numpy as np
import pytest
from astropy.wcs import WCS
from support import noise, sky_image

# Each new length costs a compile, so most tests share this shape. It exceeds the least --memory.
SHAPE = (21, 21, 40)
CUBE = noise(*SHAPE)
COMPLEX_CUBE = CUBE + 1j * noise(*SHAPE, seed=1)
BUDGETS = [(), ("--memory", "64K")]


def assert_same(actual, expected, dtype=np.complex64):
    assert actual.shape == expected.shape and actual.dtype.newbyteorder("=") == dtype
    limit = 1e-6 if np.finfo(dtype).bits == 32 else 2e-15
    assert np.linalg.norm(actual - expected) < limit * np.linalg.norm(expected)


def wide(array):
    return array.astype(np.promote_types(array.dtype, float))


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
def test_norms_in_both_directions(clkit, norm, budget):
    options = ["--norm", norm, *budget]
    assert_same(clkit.array("fft", COMPLEX_CUBE, *options), np.fft.fftn(wide(COMPLEX_CUBE), norm=norm))
    assert_same(clkit.array("fft", CUBE, "--inverse", *options), np.fft.ifftn(wide(CUBE), norm=norm))


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("axes", [(0,), (-1, 0), (1, 2), (1, 0)])
def test_axes_and_shift(clkit, axes, budget):
    options = ["--axes=" + ",".join(map(str, axes)), "--shift", *budget]
    spectrum = np.fft.fftshift(np.fft.fftn(wide(CUBE), axes=axes), axes)
    assert_same(clkit.array("fft", CUBE, *options), spectrum)
    assert_same(clkit.array("fft", spectrum.astype(np.complex64), "--inverse", *options), CUBE)


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0)])
def test_half_spectra(clkit, axes, budget):
    options = ["--axes", ",".join(map(str, axes)), "--real", "--shift", *budget]
    spectrum = np.fft.rfftn(wide(CUBE), axes=axes)
    assert_same(clkit.array("fft", CUBE, *options), np.fft.fftshift(spectrum, axes[:-1]))

    # Not Hermitian: the imaginary parts of the end bins must be ignored.
    spectrum = (spectrum + 30j * noise(*spectrum.shape)).astype(np.complex64)
    lengths = [SHAPE[axis] for axis in axes]
    expected = np.fft.irfftn(np.fft.ifftshift(wide(spectrum), axes[:-1]), lengths, axes)
    result = clkit.array("fft", spectrum, "--inverse", "--length", lengths[-1], *options)
    assert_same(result, expected, np.float32)


@pytest.mark.parametrize("shape", [(1,), (134,), (149,), (4099,), (168, 134, 40)])
def test_awkward_lengths(clkit, shape):
    values = noise(*shape) + 1j * noise(*shape, seed=1)
    assert_same(clkit.array("fft", values), np.fft.fftn(wide(values)))


@pytest.mark.parametrize("length", range(2040, 2101) if "CLKIT_ALL_LENGTHS" in os.environ else [2048])
def test_awkward_real_lengths(clkit, length):
    values = noise(length)
    assert_same(clkit.array("fft", values, "--real"), np.fft.rfft(wide(values)))


def test_memory_levels_off_over_many_shapes(clkit):
    names = [f"{rows}.npy" for rows in range(600, 300, -1)]
    for name in names:
        np.save(name, np.ones((int(name[:3]), 40), np.complex64))
    command = ["fft", "--axes", "1", "-o", "out/", "--force"]
    clkit.run(*command, *names)  # the compiler's memory is not the data's
    assert clkit.peak_memory(*command, *names) - clkit.peak_memory(*command, *names[:30]) < 8 << 20
    assert_same(np.load("out/301.npy"), np.fft.fft(np.ones((301, 40))))


def test_stored_types(clkit):
    line = COMPLEX_CUBE[0, 0]
    assert_same(clkit.array("fft", line.astype(">c16")), np.fft.fft(wide(line)), np.complex128)
    assert_same(clkit.array("fft", wide(line), "--precision", "single"), np.fft.fft(wide(line)))
    counts = (1000 * np.abs(CUBE)).astype(np.uint16)
    assert_same(clkit.array("fft", sky_image(counts)), np.fft.fftn(counts))
    assert_same(clkit.array("fft", np.asfortranarray(COMPLEX_CUBE)), np.fft.fftn(wide(COMPLEX_CUBE)))


@pytest.mark.parametrize(
    "part, take",
    [("real", np.real), ("imaginary", np.imag), ("amplitude", np.abs), ("power", lambda z: np.abs(z) ** 2)],
)
def test_parts(clkit, part, take):
    result = clkit.array("fft", CUBE, "--part", part, "--memory", "64K")
    assert_same(result, take(np.fft.fftn(wide(CUBE))), np.float32)


@pytest.mark.parametrize("size", [1e-30, 1, 1e30])
def test_amplitude_and_phase_make_up_the_spectrum(clkit, size):
    values = np.float32(size) * COMPLEX_CUBE
    amplitude, phase = (wide(clkit.array("fft", values, "--part", part)) for part in ("amplitude", "phase"))
    expected = np.fft.fftn(wide(values))
    assert np.linalg.norm(amplitude * np.exp(1j * phase) - expected) < 1e-6 * np.linalg.norm(expected)


def test_a_spectrum_has_frequencies_in_place_of_the_sky(clkit):
    cards = {"CTYPE3": "FREQ", "CRVAL3": 1.4e9, "CDELT3": 1e6, "CRPIX3": 2}
    cube = sky_image(CUBE, OBJECT="M31", BUNIT="Jy/beam", BMAJ=0.01, BMIN=0.01, **cards)
    _, header = clkit.image("fft", cube, "--axes", "1,2", "--real", "--shift", "--part", "amplitude")
    assert header["OBJECT"] == "M31" and not {"BUNIT", "BMAJ", "CTYPE1", "CTYPE2"} & set(header)
    corner = WCS(header).wcs_pix2world([[3, 0, 0]], 0)[0]
    np.testing.assert_allclose(corner, [3 / 40, -10 / 21, 1.399e9])


@pytest.mark.parametrize("budget", [*BUDGETS, ("--memory", "600K")])
def test_in_a_chain(clkit, budget):
    there = ["scale", CUBE, "--by", "2", "then", "fft", "-o", "spectrum.npy"]
    back = ["then", "fft", "--inverse", "--part", "real", "then", "scale", "--by", "0.25"]
    assert_same(clkit.array(*there, *back, *budget), CUBE / 2, np.float32)
    assert_same(np.load("spectrum.npy"), np.fft.fftn(2 * wide(CUBE)))


def test_slabs_keep_to_the_budget(clkit):
    usage = clkit.report("fft", COMPLEX_CUBE, "-o", "out.npy", "--memory", "64K")["streaming"]
    assert usage["passes"] == 2 and usage["peak_bytes"] <= 65536
    assert usage["scratch_file_bytes"] == COMPLEX_CUBE.nbytes


def test_a_refusal_names_a_budget_that_will_do(clkit):
    line = noise(4099).astype(np.complex64)
    message = clkit.refusal("fft", line, "-o", "out.npy", "--memory", "64K")
    needed = int(message.split("needs ")[1].split()[0])
    assert "needs" in clkit.refusal("fft", line, "-o", "out.npy", "--memory", needed - 1)
    assert_same(clkit.array("fft", line, "--memory", needed), np.fft.fft(wide(line)))


def test_clfft_agrees_or_refuses(clkit):
    options = ["--engine", "clfft", "--axes", "2"]
    assert_same(clkit.array("fft", COMPLEX_CUBE, *options), np.fft.fft(wide(COMPLEX_CUBE)))
    assert "clFFT" not in clkit.run("fft", COMPLEX_CUBE, *options, "-o", "again.npy").stderr
    assert "length 149" in clkit.refusal("fft", noise(2, 2, 149), *options, "-o", "out.npy")


@pytest.mark.parametrize(
    "values, options, status, cause",
    [
        (noise(0, 4), "", 1, "empty"),
        (CUBE, "--axes 3", 1, "no axis 3"),
        (CUBE, "--axes 2,-1", 1, "twice"),
        (COMPLEX_CUBE, "--real", 1, "complex"),
        (COMPLEX_CUBE, "--real --inverse", 2, "--length 78 or 79"),
        (COMPLEX_CUBE, "--real --inverse --length 80", 1, "78 or 79, not 80"),
        (CUBE, "--length 40", 2, "--inverse"),
    ],
)
def test_bad_requests(clkit, values, options, status, cause):
    assert cause in clkit.early_refusal("fft", values, *options.split(), "-o", "out.npy", status=status)


def test_fits_holds_no_complex_values(clkit):
    assert "complex" in clkit.early_refusal("fft", CUBE, "-o", "out.fits")
