"""Many inputs in one process, what people see of a job, and what is left if it stops."""

import contextlib
import os
import pty
import re
import resource
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from numpy.testing import assert_array_equal
from PIL import Image
from support import finish, noise

DOUBLE = ("scale", "--by", "2")


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def night(clkit):
    """Files of several formats and shapes, with their values."""
    Path("raw").mkdir()
    values = {"raw/a.fits": noise(5, 7), "raw/b.fits.gz": noise(2, 9, 3), "raw/c.npy": noise(1024, 1024)}
    for name, array in values.items():
        np.save(name, array) if name.endswith(".npy") else fits.writeto(name, array)
    return values


def test_each_input_gets_its_own_output(clkit, night):
    report = clkit.report(*DOUBLE, *night, "-o", "new/doubled/")
    assert [file["output"] for file in report["files"]] == [
        f"new/doubled/{name}" for name in ("a.fits", "b.fits", "c.npy")
    ]
    for file, values in zip(report["files"], night.values(), strict=True):
        read = np.load if file["output"].endswith(".npy") else fits.getdata
        assert_array_equal(read(file["output"]), 2 * values)
    assert report["programs"]["compiled"] + report["programs"]["loaded"] <= 2


def test_each_input_gets_its_own_report(clkit, night):
    files = clkit.report("sigma-clip", *night, "--iters", "0")["files"]
    assert [(file["input"], file["count"]) for file in files] == [(n, v.size) for n, v in night.items()]


def test_frames_are_calibrated_and_then_combined(clkit):
    frames, dark = noise(3, 5, 7), noise(5, 7)
    result = clkit.array("add", *frames, dark, "--weight", "-1", "then", "stack", "--iters", "0")
    np.testing.assert_allclose(result, (frames - dark).mean(0), atol=3e-7)


def test_trouble_with_any_file_is_found_before_the_first_is_written(clkit, night):
    Path("cut.fits").write_bytes(Path("raw/a.fits").read_bytes()[:2900])
    Path("a.fits").write_bytes(Path("raw/a.fits").read_bytes())
    Path("out").mkdir()
    Path("out/c.npy").write_text("earlier")
    before = contents()
    assert "cut.fits: truncated" in clkit.early_refusal(*DOUBLE, *night, "cut.fits", "-o", "new/")
    assert "out/c.npy: exists already" in clkit.early_refusal(*DOUBLE, *night, "-o", "out")
    assert "both raw/a.fits and a.fits" in clkit.early_refusal(
        *DOUBLE, *night, "a.fits", "-o", "new/", status=2
    )
    assert "must be a folder" in clkit.early_refusal(*DOUBLE, *night, "-o", "one.fits", status=2)
    assert contents() == before


def test_outputs_may_replace_their_inputs(clkit, night):
    clkit.run(*DOUBLE, "raw/a.fits", "raw/c.npy", "-o", "raw/", "--force", "--memory", "1M")
    assert_array_equal(fits.getdata("raw/a.fits"), 2 * night["raw/a.fits"])
    assert_array_equal(np.load("raw/c.npy"), 2 * night["raw/c.npy"])


def test_an_input_that_others_need_is_not_replaced(clkit):
    for name in ("dark.npy", "light.npy"):
        np.save(name, noise(3, 4))
    line = ("add", "dark.npy", "light.npy", "dark.npy", "-o", "./", "--force")
    assert "is needed for light.npy" in clkit.early_refusal(*line, status=2)


def test_a_full_disk_leaves_whole_files_only(clkit, night):
    clkit.run(*DOUBLE, *night, "-o", "out/")
    earlier = Path("out/c.npy").read_bytes()

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3 << 20, 3 << 20))

    message = clkit.refusal("scale", "--by", "3", *night, "-o", "out/", "--force", preexec_fn=limit_file_size)
    assert "out/c.npy: cannot write" in message and "the first 2 of 3 inputs are done" in message
    assert sorted(os.listdir("out")) == ["a.fits", "b.fits", "c.npy"]
    assert_array_equal(fits.getdata("out/a.fits"), 3 * night["raw/a.fits"])
    assert Path("out/c.npy").read_bytes() == earlier


@pytest.fixture
def long_job(clkit):
    """Takes seconds, because of its tiny blocks. It has an earlier output to replace."""
    clkit.run(*DOUBLE, noise(2), "-o", "out.npy")
    np.lib.format.open_memmap("large.npy", "w+", np.float32, (1 << 30,)).flush()
    yield (*DOUBLE, "large.npy", "--memory", "64K", "-o", "out.npy", "--force")
    os.remove("large.npy")


def wait_until_writing(process):
    while int(re.search(r"wchar: (\d+)", Path(f"/proc/{process.pid}/io").read_text())[1]) < 4 << 20:
        assert process.poll() is None
        time.sleep(0.01)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_job_leaves_no_trace(clkit, long_job, stop):
    earlier, names = Path("out.npy").read_bytes(), set(os.listdir())
    process = clkit.start(*long_job, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until_writing(process)
    process.send_signal(stop)
    finish(process, -stop)
    assert Path("out.npy").read_bytes() == earlier and set(os.listdir()) == names


def test_an_input_that_fails_midway_leaves_no_trace(clkit, long_job):
    earlier, names = Path("out.npy").read_bytes(), set(os.listdir())
    process = clkit.start(*long_job)
    wait_until_writing(process)
    os.truncate("large.npy", 1000)
    assert "large.npy: the file was truncated" in finish(process, 1).stderr
    assert Path("out.npy").read_bytes() == earlier and set(os.listdir()) == names


def test_a_terminal_shows_progress(clkit, long_job):
    ours, theirs = pty.openpty()
    process = clkit.start(*long_job, stderr=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.closing(os.fdopen(ours, "rb", 0)) as terminal:
        while shown.count(b"\r") < 3:
            shown += terminal.read(100)
        process.kill()
    finish(process, -signal.SIGKILL)
    assert re.match(rb"\r\[[= ]+\] +\d+%  [\d.]+ [MG]B/s  [\d:]+ left  scale", shown) and b"\n" not in shown


def test_a_preview_shows_the_result(clkit):
    values = np.zeros((64, 64), np.float32)
    values[:, 32:] = 1
    for factor, name in [(1, "rising.png"), (-1, "falling.png")]:
        clkit.run("scale", values, "--by", factor, "-o", "out.fits", "--force", "--preview", name)
        grey = np.asarray(Image.open(name).convert("L"), int)
        assert factor * (grey[500, 800] - grey[500, 200]) > 150


def test_many_previews_go_to_a_folder(clkit, night):
    clkit.run(*DOUBLE, *night, "-o", "out/", "--preview", "out/png/")
    assert sorted(os.listdir("out/png")) == ["a.png", "b.png", "c.png"]
    assert "a.png: exists" in clkit.early_refusal(*DOUBLE, *night, "-o", "new/", "--preview", "out/png")
    for line in [
        (*DOUBLE, *night, "-o", "new/", "--preview", "one.png"),
        (*DOUBLE, "raw/a.fits", "-o", "a.fits", "--preview", "a.jpg"),
        ("sigma-clip", "raw/a.fits", "--preview", "a.png"),
    ]:
        assert "--preview" in clkit.early_refusal(*line, status=2)


@pytest.mark.parametrize("form", [np.asarray, fits.PrimaryHDU])
def test_a_preview_needs_no_output_and_is_the_same_without(clkit, form):
    values = form(noise(20, 30))
    clkit.run(*DOUBLE, values, "--preview", "alone.png")
    (source,) = Path().glob("input*")
    assert sorted(os.listdir()) == ["alone.png", source.name]
    clkit.run(*DOUBLE, source, "-o", "out/", "--preview", "beside.png")
    assert_array_equal(Image.open("alone.png"), Image.open("beside.png"))


def test_many_previews_need_no_outputs(clkit, night):
    clkit.run(*DOUBLE, *night, "--preview", "png/")
    assert sorted(os.listdir("png")) == ["a.png", "b.png", "c.png"]
