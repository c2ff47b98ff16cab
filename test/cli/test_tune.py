"""clkit tune. Which candidate wins depends on times, so no test depends on that."""

from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from support import noise


@pytest.fixture
def fresh(clkit):
    return clkit.with_environment(CLKIT_CACHE_DIR="cache")


def test_winners_are_kept_until_they_are_reset(fresh):
    report = fresh.report("tune", "--only", "direct.rows", "--size", "64")
    assert report["finished"] and len(report["trials"]) >= 2
    assert {trial["verdict"] for trial in report["trials"]} <= {"faster", "same", "slower"}
    winners = {t["parameter"]: t["value"] for t in report["trials"] if t["verdict"] == "faster"}
    assert report["tuning"] == winners

    (stored,) = Path("cache/tuning").iterdir()
    fresh.run("cache", "clear")
    assert stored.exists() and fresh.report("cache", "list")["entries"] == []
    assert fresh.report("tune", "--reset", "--only", "fft")["tuning"] == winners
    assert fresh.report("tune", "--show")["tuning"] == winners
    assert fresh.run("tune", "--reset").stdout.endswith(" uses the defaults\n")


def test_the_time_limit_says_how_to_go_on(fresh):
    report = fresh.report("tune", "--time-limit", "1e-12", "--only", "fft.radix,direct.rows")
    assert not report["finished"] and report["trials"] == []
    assert report["notices"][0].endswith("--only direct.rows,fft.radix")


def test_commands_ignore_a_damaged_file(clkit, shared_cache):
    clkit.run("tune", "--time-limit", "1e-12")
    (stored,) = (shared_cache / "tuning").iterdir()
    stored.write_bytes(stored.read_bytes() + b"sweep.lanes 4\nsweep.steps 0\n")
    assert clkit.report("tune", "--show")["tuning"] == {}
    assert_array_equal(clkit.array("scale", noise(7, 33), "--by", "2"), 2 * noise(7, 33))


def test_nowhere_to_keep_the_winners(clkit):
    Path("file").touch()
    assert "cannot store the tuning" in clkit.with_environment(CLKIT_CACHE_DIR="file").refusal("tune")
    homeless = clkit.with_environment(CLKIT_CACHE_DIR=None, XDG_CACHE_HOME=None, HOME=None)
    assert "CLKIT_CACHE_DIR" in homeless.refusal("tune")


@pytest.mark.parametrize(
    ("words", "cause"),
    [("--only beam", "fft.radix"), ("--time-limit 0", "positive"), ("--show --reset", "does not go with")],
)
def test_bad_usage(clkit, words, cause):
    assert cause in clkit.early_refusal("tune", *words.split(), status=2)
