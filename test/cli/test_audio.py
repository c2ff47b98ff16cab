"""WAV and FLAC as inputs. SciPy reads the WAV files that serve as oracles."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.io import wavfile
from support import counts, noise


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32, np.float32, np.float64])
def test_integers_are_scaled_to_one_and_reals_are_kept(clkit, dtype):
    samples = counts(40_001, 3, dtype=dtype)
    wavfile.write("in.wav", 8000, samples)
    expected = samples.astype(float)
    if samples.dtype.kind != "f":
        expected = expected / 2 ** (8 * samples.itemsize - 1) - (dtype == np.uint8)
    np.testing.assert_array_equal(clkit.array("convert", "in.wav"), expected)


@pytest.mark.parametrize("container", ["FLAC", "WAVEX", "RF64"])
def test_24_bits_and_the_rate_survive_in_every_container(clkit, container):
    samples = counts(70_001, 2, dtype=np.int32) >> 8 << 8
    soundfile.write("in.sound", samples, 44100, "PCM_24", format=container)
    values, header = clkit.image("convert", "in.sound")
    np.testing.assert_array_equal(values, samples / 2**31)
    assert (header["BITPIX"], header["CTYPE2"], header["CDELT2"]) == (-32, "TIME", 1 / 44100)


def test_a_chunk_after_the_samples_is_no_sound(clkit, data):
    path = data / "wav" / "field_48k.wav"
    np.testing.assert_array_equal(clkit.array("convert", path), wavfile.read(path)[1] / 32768)
    assert clkit.report("info", path)["layout"] == "48000 Hz, 1 channel"


def test_a_wav_from_a_pipe_states_no_length(clkit):
    samples = counts(1000, dtype=np.int16)
    wavfile.write("in.wav", 8000, samples)
    content = bytearray(Path("in.wav").read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    Path("in.wav").write_bytes(content)
    np.testing.assert_array_equal(clkit.array("convert", "in.wav"), samples / 32768)


@pytest.mark.parametrize("container", ["WAV", "RF64", "FLAC"])
@pytest.mark.parametrize("kept", [-4, 9000, 20])
def test_a_truncated_recording_is_named(clkit, container, kept):
    soundfile.write("cut.sound", noise(20_000, 2) / 8, 8000, "PCM_16", format=container)
    Path("cut.sound").write_bytes(Path("cut.sound").read_bytes()[:kept])
    assert "cut.sound: truncated" in clkit.refusal("info", "cut.sound")


def test_damage_inside_a_flac_file_is_named(clkit):
    soundfile.write("bad.flac", noise(200_000) / 8, 8000)
    content = bytearray(Path("bad.flac").read_bytes())
    content[50_000:50_010] = bytes(10)
    Path("bad.flac").write_bytes(content)
    assert "bad.flac: truncated or damaged between" in clkit.refusal("convert", "bad.flac", "-o", "out.npy")


def test_an_empty_recording_is_named(clkit):
    wavfile.write("empty.wav", 8000, np.zeros(0, np.int16))
    assert "empty.wav: the recording has no samples" in clkit.refusal("info", "empty.wav")


def test_an_unfinished_recording_is_not_called_empty(clkit):
    wavfile.write("in.wav", 8000, counts(9000, dtype=np.int16))
    content = bytearray(Path("in.wav").read_bytes())
    content[4:8] = content[40:44] = bytes(4)
    Path("in.wav").write_bytes(content)
    assert "states no samples, though the file has 18044 bytes" in clkit.refusal("info", "in.wav")
