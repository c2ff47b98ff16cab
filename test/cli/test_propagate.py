"""clkit propagate. The solver's own oracles are in test/signal."""

import numpy as np
from astropy.io import fits
from support import assert_close, noise

DT = 40 / 512
TIMES = DT * np.arange(512) - 20
SOLITON = (1 / np.cosh(TIMES)).astype(np.float32)
FIBRE = ["--dt", DT, "--dz", np.pi / 100, "--steps", 50, "--beta", "0, 0, -1", "--gamma", 1]


def test_a_soliton_keeps_its_shape_all_the_way(clkit):
    field = clkit.array("propagate", SOLITON, *FIBRE, "--history-out", "history.fits")
    assert field.dtype == np.complex64
    assert_close(field, SOLITON * np.exp(-1j * np.pi / 4), 1e-4)
    history, header = fits.getdata("history.fits", header=True)
    assert_close(history, np.tile(SOLITON**2, (50, 1)), 3e-4)
    assert (header["CRVAL2"], header["CDELT2"], header["CDELT1"]) == (np.pi / 100, np.pi / 100, DT)


def test_beta_and_alpha_may_be_given_for_each_bin(clkit):
    beta, alpha = noise(512, dtype=float), noise(512, seed=1, dtype=float) ** 2
    np.savetxt("alpha.txt", alpha)
    pulses = noise(2, 512, 2).view(np.complex64)[..., 0]
    options = ["--dt", 1, "--dz", 0.25, "--steps", 4, "--beta-samples", beta, "--alpha", "@alpha.txt"]
    expected = np.fft.ifft(np.fft.fft(pulses) * np.exp(-alpha / 2 - 1j * beta))
    assert_close(clkit.array("propagate", pulses, *options), expected)


def test_the_budget_changes_no_bit(clkit):
    pulses = np.linspace(0, 1.6, 21, dtype=np.float32).reshape(3, 7, 1) * SOLITON
    whole = clkit.array("propagate", pulses, *FIBRE, "--alpha", -0.1, "--history-out", "whole.npy")
    arguments = ["--alpha", -0.1, "--history-out", "cut.npy", "--memory", "200K", "-o", "field.npy"]
    report = clkit.report("propagate", pulses, *FIBRE, *arguments)
    assert report["streaming"]["blocks"] > 1 and report["streaming"]["peak_bytes"] <= 200 << 10
    np.testing.assert_array_equal(np.load("field.npy"), whole)
    np.testing.assert_array_equal(np.load("cut.npy"), np.load("whole.npy"))
    assert_close(np.load("cut.npy")[:, :, -1], np.abs(whole) ** 2)


def test_a_step_that_does_not_converge_is_named_and_nothing_is_written(clkit):
    pulses = np.float32([[1], [1], [30]]) * SOLITON
    arguments = ["-o", "out.npy", "--history-out", "history.npy", "--memory", "100K"]
    message = clkit.refusal("propagate", pulses, *FIBRE, *arguments)
    assert "input1.npy: pulse 2: step 1 did not converge in 4 iterations" in message


def test_bad_input_is_named_before_a_device_is_opened(clkit):
    def refusal(pulses, *arguments, status=1, output="out.npy"):
        return clkit.early_refusal("propagate", pulses, *FIBRE, *arguments, "-o", output, status=status)

    assert "alpha has 3 values" in refusal(SOLITON, "--alpha", noise(3))
    np.savetxt("alpha.txt", noise(512))
    assert "given as @alpha.txt" in refusal(SOLITON, "--alpha", "alpha.txt", status=2)
    assert "one row is needed" in refusal(SOLITON, "--alpha", noise(2, 256))
    assert "time must run along the last axis" in refusal(SOLITON[:, None])
    assert "complex" in refusal(SOLITON, output="out.fits")
    assert "not both" in refusal(SOLITON, "--beta-samples", noise(512), status=2)
    assert "tolerance must be positive" in refusal(SOLITON, "--tol", 0, status=2)


def test_many_pulses_in_fits_files_give_folders_of_fields_and_histories(clkit):
    fits.writeto("weak.fits", SOLITON / 2)
    fits.writeto("soliton.fits", SOLITON)
    line = ("propagate", "weak.fits", "soliton.fits", *FIBRE, "-o", "out/", "--history-out")
    assert "name a folder" in clkit.early_refusal(*line, "one.fits", status=2)
    clkit.run(*line, "history/")
    assert_close(np.load("out/soliton.npy"), SOLITON * np.exp(-1j * np.pi / 4), 1e-4)
    for name in ("weak", "soliton"):
        assert_close(fits.getdata(f"history/{name}.fits")[-1], abs(np.load(f"out/{name}.npy")) ** 2)
