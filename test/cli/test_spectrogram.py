"""clkit spectrogram against SciPy. Most cases share one transform length, and so one kernel."""

from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import soundfile
from astropy.wcs import WCS
from PIL import Image
from scipy.io import wavfile
from support import assert_close, counts, noise

HANN = np.hanning(256)


def scipy_levels(signal, window=HANN, overlap=128, rate=1.0, axis=-1, density=False):
    """Frequencies, times, and levels with those two axes last."""
    settings = {"scaling": "density"} if density else {"scaling": "spectrum", "mode": "magnitude"}
    signal = np.moveaxis(signal.astype(float), axis, -1)
    *axes, levels = scipy.signal.spectrogram(
        signal, rate, window, len(window), overlap, 256, False, **settings
    )
    return *axes, levels if density else levels * window.sum()


def test_a_recording_has_scipy_s_levels_and_axes(clkit, data):
    path = data / "wav" / "field_48k.wav"
    rate, samples = wavfile.read(path)
    frequencies, times, expected = scipy_levels(samples / 32768, rate=rate)
    levels, header = clkit.image("spectrogram", path)
    assert_close(levels, expected)
    assert [header[key] for key in ("CTYPE1", "CUNIT1", "CTYPE2", "CUNIT2")] == ["TIME", "s", "FREQ", "Hz"]
    world = WCS(header).pixel_to_world_values(*np.meshgrid(range(len(times)), range(len(frequencies))))
    np.testing.assert_allclose(world, np.meshgrid(times, frequencies), rtol=1e-12)
    report = clkit.report("spectrogram", path, "-o", "out.npy")
    assert report["frequency"] == {"count": 129, "first": 0, "step": 187.5, "unit": "Hz"}
    assert report["time"] == {"count": len(times), "first": times[0], "step": 128 / rate, "unit": "s"}


@pytest.mark.parametrize("name", ["hann", "hamming", "blackman", "bartlett", "boxcar"])
def test_windows_are_symmetric(clkit, name):
    window = scipy.signal.get_window(name, 201, fftbins=False)
    levels = clkit.array(
        "spectrogram", noise(5000), "--nfft", 201, "--overlap", 34, "--pad-to", 256, "--window", name
    )
    assert_close(levels, scipy_levels(noise(5000), window, 34)[2])


def test_a_window_comes_from_an_array_or_a_list(clkit):
    window = np.kaiser(256, 8)
    np.savetxt("window.txt", window, header="Kaiser window", comments="")
    for given in (window, "@window.txt"):
        assert_close(
            clkit.array("spectrogram", noise(999), "--window", given), scipy_levels(noise(999), window)[2]
        )


def test_decibels_are_of_the_density(clkit):
    levels, header = clkit.image("spectrogram", noise(3, 4000), "--scale", "db", "--rate", 44100)
    assert_close(10 ** (levels / 10), scipy_levels(noise(3, 4000), rate=44100, density=True)[2], 5e-6)
    assert (header["BUNIT"], header["CDELT2"]) == ("dB", 44100 / 256)


@pytest.mark.parametrize("name", ["in.flac", "in.wav"])
def test_channels_are_streamed_within_the_budget(clkit, name):
    samples = counts(300_001, 3, dtype=np.int16)
    soundfile.write(name, samples, 44100)
    report = clkit.report("spectrogram", name, "-o", "out.npy", "--memory", "1M")
    assert (
        report["streaming"]["blocks"] > 10
        and report["streaming"]["peak_bytes"] <= 1 << 20
        and report["sample_rate"] == 44100
    )
    assert_close(np.load("out.npy"), scipy_levels(samples / 32768, axis=0)[2])


@pytest.mark.parametrize(("shape", "axis"), [((2, 3, 9001), -1), ((3, 2000, 2), 1), ((700, 1100), 0)])
@pytest.mark.parametrize("memory", ["600K", "1G"])
def test_any_axis_of_an_array_in_the_middle_of_a_chain(clkit, shape, axis, memory):
    chain = ["then", "spectrogram", "--axis", axis, "then", "scale", "--by", 3, "--memory", memory]
    assert_close(
        clkit.array("scale", noise(*shape), "--by", 2, *chain), 6 * scipy_levels(noise(*shape), axis=axis)[2]
    )


def test_peaks_come_with_their_time_and_frequency(clkit):
    times = np.arange(16_000) / 8000
    notes = [(0.4, 1000), (1.6, 2500)]
    signal = sum(
        np.exp(-(((times - at) / 0.05) ** 2)) * np.sin(2 * np.pi * pitch * times) for at, pitch in notes
    )
    soundfile.write("in.flac", signal / 2, 8000)
    clkit.run(
        "spectrogram",
        "in.flac",
        "then",
        "max-filter",
        "--diamond",
        5,
        "--threshold",
        1,
        "--peaks",
        "peaks.csv",
    )
    peaks = np.genfromtxt("peaks.csv", delimiter=",", names=True)
    np.testing.assert_allclose(np.transpose([peaks["time_s"], peaks["freq_Hz"]]), notes)


def test_the_preview_has_high_frequencies_at_the_top_in_any_format(clkit):
    wavfile.write("in.wav", 8000, np.sin(2 * np.pi * 3500 / 8000 * np.arange(40_000)).astype(np.float32))
    for output in ("out.npy", "out.fits"):
        clkit.run("spectrogram", "in.wav", "-o", output, "--preview", "out.png", "--force")
        picture = np.asarray(Image.open("out.png")).astype(int)
        column = picture[:, picture.shape[1] // 3]
        rows = np.flatnonzero(np.ptp(column, axis=1) > 0)
        assert (rows[-1] - rows[column[rows].sum(axis=1).argmax()]) / len(rows) == pytest.approx(
            3500 / 4000, abs=0.02
        )


def test_bad_input_is_named_before_a_device_is_opened(clkit):
    def refusal(*arguments, status=1):
        return clkit.early_refusal("spectrogram", *arguments, "-o", "out.npy", status=status)

    assert "input1.npy: a signal of 255 samples is shorter than a frame of 256" in refusal(noise(255))
    assert "--axis names the axis of time" in refusal(noise(999, 2))
    assert "complex" in refusal(counts(999, dtype=np.complex64))
    assert "the window has 9 values, but a frame has 256" in refusal(noise(999), "--window", noise(9))
    assert "from 0 to 255" in refusal(noise(999), "--overlap", 256, status=2)
    assert "cannot be padded to 255" in refusal(noise(999), "--pad-to", 255, status=2)
    assert "is not hann" in refusal(noise(999), "--window", "square", status=2)
    assert "sample rate" in refusal(noise(999), "--rate", 0, status=2)
    assert not Path("out.npy").exists()


def test_many_recordings_keep_their_names_and_choices_take_any_case(clkit):
    signals = {"a.WAV": noise(900) / 8, "b.flac": noise(700) / 8}
    for name, signal in signals.items():
        soundfile.write(name, signal, 8000)
    clkit.run("spectrogram", *signals, "--scale", "dB", "--window", "Hann", "-o", "out/", "--preview", "out/")
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.fits", "a.png", "b.fits", "b.png"]
    assert_close(clkit.array("convert", "out/b.fits"), clkit.array("spectrogram", "b.flac", "--scale", "db"))
