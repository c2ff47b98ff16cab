"""What all commands share: usage, reports, the profile and the choice of device."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from support import EXECUTABLE, noise


def test_help_and_version(clkit):
    commands = re.findall(r"^  ([a-z][a-z-]+) ", clkit.run("--help").stdout.split("Subcommands:")[1], re.M)
    assert {"stack", "sigma-clip", "beam", "info", "cache"} < set(commands)
    for command in set(commands) - {"clkit"}:
        assert re.search(rf"Example:\n  clkit (.* then )?{command} ", clkit.run(command, "--help").stdout)
    assert clkit.run("--version").stdout.startswith("clkit ")


@pytest.mark.parametrize(
    "line, hint",
    [
        ("", "sigma-clip, beam"),
        ("smooth a.npy", "sigma-clip, beam"),
        ("cache", "list, clear, warm"),
        ("gradient", "IN"),
        ("gradient a.npy", "-o"),
        ("gradient a.npy b.npy -o out.npy", "b.npy"),
        ("gradient a.npy -o out.npy --fast", "--fast"),
        ("gradient a.npy -o out.npy --precision half", "single|double"),
        ("gradient a.npy -o out.npy --axes 0,1,2,3", "at most 3"),
        ("convolve a.npy b.npy -o out.npy --mode full --origin 0,0", "--origin"),
        ("scale a.npy -o out.npy --by 1,,2", "--by"),
        ("scale a.npy -o out.npy --by 1 --by 2", "--by"),
    ],
)
def test_bad_usage(clkit, line, hint):
    assert hint in clkit.early_refusal(*line.split(), status=2)


def test_a_file_may_be_named_like_a_command(clkit):
    with open("beam", "wb") as file:
        np.save(file, np.float32([1, 3]))
    assert clkit.report("sigma-clip", "beam")["mean"] == 2


def test_a_plain_run_prints_nothing(clkit):
    result = clkit.run("gradient", noise(5, 6), "-o", "out.npy")
    assert result.stdout == result.stderr == ""


def test_report_profile_and_trace_agree(clkit):
    values = noise(64, 65)
    result = clkit.run("gradient", values, "-o", "out.npy", "--json", "--profile", "--trace", "trace.json")
    report = json.loads(result.stdout)
    assert (report["output"], report["shape"], report["precision"]) == ("out.npy", [2, 64, 65], "single")
    (kernel,) = [row for row in report["profile"] if "gradient" in row["name"]]
    assert (kernel["calls"], kernel["bytes"]) == (1, 3 * values.nbytes)
    assert kernel["name"] in result.stderr and "GB/s" in result.stderr
    assert "{compiled} compiled from source, {loaded} loaded".format(**report["programs"]) in result.stderr
    spans = [
        event for event in json.loads(Path("trace.json").read_text())["traceEvents"] if event["ph"] == "X"
    ]
    assert len(spans) == sum(row["calls"] for row in report["profile"])


def test_a_trace_replaces_nothing_unasked(clkit):
    Path("notes.json").write_text("mine")
    assert "exists already" in clkit.early_refusal("sigma-clip", noise(3), "--trace", "notes.json")
    assert Path("notes.json").read_text() == "mine"


def test_a_report_that_cannot_be_written_is_a_failure(clkit):
    Path("report.txt").touch()
    with open("report.txt") as read_only:
        clkit.refusal("sigma-clip", noise(3), stdout=read_only)


def test_choice_of_device(clkit):
    (chosen,) = [device for device in clkit.report("devices")["devices"] if device["chosen"]]
    assert f"* {chosen['index']}" in clkit.run("devices").stdout
    misdirected = clkit.with_environment(CLKIT_DEVICE="abacus")
    for selector in (chosen["index"], chosen["kind"], chosen["name"].upper()):
        assert misdirected.report("sigma-clip", noise(3), "--device", selector)["device"] == chosen["name"]
    message = misdirected.refusal("gradient", noise(3), "-o", "out.npy")
    assert "abacus" in message and chosen["name"] in message


def test_without_a_device_the_error_says_what_to_install(clkit):
    assert "pocl-opencl-icd" in clkit.early_refusal("devices")
    assert "pocl-opencl-icd" in clkit.early_refusal("gradient", noise(3), "-o", "out.npy")


def test_the_star_field_has_outliers_that_clipping_removes(clkit):
    for name in ("stack.fits", "again.fits"):
        subprocess.run([EXECUTABLE.with_name("clkit-starfield"), name], check=True)
    assert Path("stack.fits").read_bytes() == Path("again.fits").read_bytes()
    stack = fits.getdata("stack.fits")
    median = np.median(stack, axis=0)
    assert np.abs(stack.mean(axis=0) - median).max() > 3
    mean, header = clkit.image("sigma-clip", "stack.fits", "--axis", "0")
    assert (np.abs(mean - median) > 0.05).mean() < 1e-3  # two hits on one pixel hide each other
    assert WCS(header).is_celestial and header["BMAJ"] > 0


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("scale a.fits --by 2 --hdu SCI then add b.fits --hdu ERR -o c.fits", "cannot be both SCI and ERR"),
        ("stack --trace a.fits b.fits c.fits -o d.fits --force", "must end in .json"),
        ("scale a.fits --by @ -o c.fits", "needs a file's name"),
        ("power-spectrum a.fits --box 1 -o c.fits", "writes CSV"),
    ],
)
def test_options_are_checked_before_any_file_is_opened(clkit, line, hint):
    assert hint in clkit.early_refusal(*line.split(), status=2)


def test_a_refused_job_leaves_no_new_folders(clkit):
    assert "a.fits" in clkit.early_refusal("scale", "a.fits", "b.fits", "--by", "2", "-o", "new/night/1/")
