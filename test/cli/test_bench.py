"""clkit bench: what it measures, the files it writes, and comparing them. No test depends on a time."""

import json
import math
from pathlib import Path
from xml.etree import ElementTree

import pytest

QUICK = ("bench", "--size", "64", "--only", "scale,add")
LIMITS = ["copy", "upload", "download", "launch", "round-trip"]


def timed(name, seconds, count=250_000, spread=0.01):
    return {"name": name, "shape": [count], "bytes": 4 * count, "seconds": seconds, "spread": spread}


def device(name, *kernels):
    about = {"name": name, "kind": "gpu", "platform": "P", "driver": "1.0", "tuning": {}, "side": 500}
    return about | {"limits": [timed("copy", 1e-5), timed("launch", 3e-6, 0)], "kernels": list(kernels)}


def results(*devices):
    return json.dumps({"format": "clkit bench", "version": 1, "devices": devices})


def saved(stem, *devices):
    Path(f"{stem}.json").write_text(results(*devices))
    return f"{stem}.json"


def row(table, name):
    return [line.split()[1:] for line in table.splitlines() if line.startswith(name + " ")]


def texts(path):
    return [text.text for text in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture
def two_devices(clkit):
    pair = clkit.with_environment(
        POCL_DEVICES="pthread pthread", OCL_ICD_VENDORS="pocl.icd", CLKIT_DEVICE=None
    )
    probe = pair.start("devices")
    if probe.communicate()[0].count("\n") != 2:
        pytest.skip("PoCL is not installed")
    return pair


def test_devices_stand_side_by_side(two_devices):
    table = two_devices.run(*QUICK, "-o", "out.json", "-o", "out.SVG").stdout
    devices = json.loads(Path("out.json").read_text())["devices"]
    assert len(devices) == 2
    for each in devices:
        assert [limit["name"] for limit in each["limits"]] == LIMITS
        assert {k["name"]: k["bytes"] for k in each["kernels"]} == {"scale": 8 * 64**2, "add": 12 * 64**2}
        for kernel in each["kernels"]:
            rate = kernel["bytes"] / kernel["seconds"] / 1e9
            assert math.isclose(kernel["gigabytes_per_second"], rate)
            assert math.isclose(kernel["share_of_copy"], rate / each["limits"][0]["gigabytes_per_second"])
    assert len(row(table, "add")[0]) == 2 * 4
    assert sum(text.startswith(devices[0]["name"]) for text in texts("out.SVG")) == 2
    assert two_devices.run("bench", "--from", "out.json").stdout == table
    assert two_devices.run("bench", "--from", "out.json", "--json").stdout == Path("out.json").read_text()


def test_choosing_devices(two_devices):
    assert len(two_devices.report(*QUICK, "--device", "1")["devices"]) == 1
    assert len(two_devices.with_environment(CLKIT_DEVICE="0").report(*QUICK)["devices"]) == 1
    assert len(two_devices.report(*QUICK, "--device", "1,cpu")["devices"]) == 2
    assert 'does not match "7"' in two_devices.refusal(*QUICK, "--device", "0,7", "-o", "out.json")


def test_the_figures_of_a_saved_file(clkit):
    first = saved("a", device("One", timed("fft", 4e-5), {"name": "beam", "error": "no room\nlog"}))
    table = clkit.run(
        "bench", "--from", first, "--from", saved("b", device("Two", timed("beam", 2.5)))
    ).stdout
    assert row(table, "copy") == [["10.0", "us", "100"] * 2]
    assert row(table, "fft") == [["40.0", "us", "25.0", "25.0%", "-"]]
    assert row(table, "beam") == [["failed", "2.50", "s", "0.00", "0.0%"]]
    assert table.endswith("A: beam failed: no room\n")


def test_what_changed(clkit):
    cases = {
        "faster": (timed("a", 2e-3), timed("a", 1e-3)),
        "slower": (timed("b", 1e-3), timed("b", 1.25e-3)),
        "same": (timed("c", 1e-3, spread=0.2), timed("c", 1.25e-3, spread=0.1)),
        "other size": (timed("d", 1e-3), timed("d", 1e-3, 1_000_000)),
        "failed": (timed("e", 1e-3), {"name": "e", "error": "broken"}),
        "fixed": ({"name": "f", "error": "broken"}, timed("f", 1e-3)),
        "new": (timed("gone", 1e-3), timed("g", 1e-3)),
    }
    before, now = zip(*cases.values(), strict=True)
    old = saved("old", device("Other"), device("Card", *before))
    command = ("bench", "--from", saved("new", device("Card", *now), device("Card")), "--compare", old)
    matched, unmatched = clkit.report(*command)["devices"]
    assert [change["verdict"] for change in matched["changes"]] == ["same", "same", *cases]
    assert [change["speedup"] for change in matched["changes"][2:6]] == pytest.approx([2, 0.8, 0.8, 4])
    assert "changes" not in unmatched
    table = clkit.run(*command).stdout
    assert row(table, "a")[1] == ["2.00", "ms", "1.00", "ms", "2.00x", "faster"]
    assert "B is not among the older results" in table


def test_single_devices_are_compared_whatever_their_names(clkit):
    old = saved("old", device("Old card", timed("scale", 1e5, 8192) | {"shape": [64, 64]}))
    (new,) = clkit.report(*QUICK, "--device", "0", "--compare", old, "-o", old, "--force")["devices"]
    assert {change["name"]: change["verdict"] for change in new["changes"]}["scale"] == "faster"
    assert json.loads(Path(old).read_text())["devices"] == [new]


def test_names_stay_text(clkit):
    name = 'Radeon™ <script>"&amp;" {0} ]]>\\'
    path = saved("in", device(name + "\x1b\uffff", timed("<b>", 1e-3)))
    table = clkit.run("bench", "--from", path, "-o", "out.svg", "-o", "out.json").stdout
    assert name in table and "\x1b" not in table
    assert any(text.startswith(name) for text in texts("out.svg")) and "<b>" in texts("out.svg")
    assert json.loads(Path("out.json").read_text())["devices"][0]["name"] == name + "\x1b\uffff"


GOOD = results(device("Card", timed("fft", 0.5)))


def test_a_file_saved_on_windows(clkit):
    Path("in.json").write_text(json.dumps(json.loads(GOOD), indent=1), encoding="utf-8-sig", newline="\r\n")
    assert row(clkit.run("bench", "--from", "in.json").stdout, "fft")[0][:2] == ["500", "ms"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (GOOD[:-9], "cut short"),
        ("\n\nA: time", "line 3"),
        ("[" * 100_000 + "]" * 100_000, "not results of `clkit bench`"),
        ('{"devices": []}', "not results of `clkit bench`"),
        (" " * (5 << 20), "too large"),
        (results(), "devices should be one or more"),
        (GOOD.replace('"version": 1', '"version": 2'), "version 2"),
        (GOOD.replace('"driver"', '"river"'), "devices[0].driver is missing"),
        (GOOD.replace("0.5", "0"), "devices[0].kernels[0].seconds should be a number"),
        (GOOD.replace("0.5", '"0.5"'), "seconds should be a number"),
        (GOOD.replace("0.5", "1e999"), "too large"),
        (GOOD.replace('"fft"', '"copy"'), "only once"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_file_is_refused_before_measuring(clkit, text, cause):
    Path("old.json").write_text(text)
    message = clkit.early_refusal("bench", "--compare", "old.json", "-o", "new.json")
    assert "old.json: " in message and cause in message


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("--compare absent.json", 1, "No such file"),
        ("--compare .", 1, "directory"),
        ("-o chart.png", 2, ".json or .svg"),
        ("-o a.json -o ./a.json", 2, "twice"),
        ("-o taken.json", 1, "exists"),
        ("--only clipping", 2, "clip.rows"),
        ("--size 63", 2, "from 64"),
        ("--from taken.json --only fft", 2, "measures nothing"),
        ("", 1, "no OpenCL device"),
    ],
)
def test_bad_usage(clkit, words, status, cause):
    saved("taken", device("Card"))
    assert cause in clkit.early_refusal("bench", *words.split(), status=status)
