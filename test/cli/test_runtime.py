"""The kernel cache under stress, and devices with tight limits."""

import os
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import assert_close, counts, finish, noise, sky_image

VALUES = noise(7, 33)
DOUBLING = ("scale", VALUES, "--by", "2")


def builds(clkit, **popen_options):
    """Where the programs came from, in a run whose result is checked."""
    programs = clkit.report(*DOUBLING, "-o", "out.npy", "--force", **popen_options)["programs"]
    assert_array_equal(np.load("out.npy"), 2 * VALUES)
    return " and ".join(origin for origin in ("compiled", "loaded") if programs[origin])


@pytest.fixture
def fresh(clkit):
    """The command with an empty cache of its own, in the folder `cache`."""
    return clkit.with_environment(CLKIT_CACHE_DIR="cache")


def on_other_runtime(clkit, platform, **environment):
    other = clkit.with_environment(CLKIT_DEVICE=platform, **environment)
    probe = other.start("devices")
    probe.communicate()
    if probe.returncode != 0:
        pytest.skip(f"{platform} is not installed")
    return other


@pytest.fixture
def pocl(clkit):
    return on_other_runtime(clkit, "portable computing language")


@pytest.fixture
def without_fp64(clkit):
    rusticl = on_other_runtime(
        clkit, "llvmpipe", OCL_ICD_VENDORS="libRusticlOpenCL.so.1", RUSTICL_ENABLE="llvmpipe"
    )
    if rusticl.report("devices")["devices"][0]["fp64"]:
        pytest.skip("this Rusticl has double precision")
    return rusticl


def test_a_second_run_compiles_nothing(fresh):
    assert builds(fresh) == "compiled"
    assert builds(fresh) == "loaded"
    assert fresh.report("scale", noise(100, 3), "--by", "3", "-o", "other.npy")["programs"]["compiled"] == 0
    assert (
        fresh.report("scale", VALUES.astype(float), "--by", "2", "-o", "wide.npy")["programs"]["compiled"]
        == 1
    )


def test_list_and_clear(fresh):
    assert fresh.report("cache", "list")["entries"] == []
    builds(fresh)
    Path("cache/notes.txt").touch()
    (entry,) = fresh.report("cache", "list")["entries"]
    assert entry["bytes"] == os.path.getsize(entry["path"]) and not entry["damaged"]
    assert entry["program"] in fresh.run("cache", "list").stdout
    assert fresh.report("cache", "clear")["removed"] == 1
    assert os.listdir("cache") == ["notes.txt"]


def test_warming_prepares_the_commands(fresh):
    assert fresh.report("cache", "warm", "--shape", "90,101")["programs"]["compiled"] > 0
    image = noise(90, 101)
    assert fresh.report("sigma-clip", image)["programs"]["compiled"] == 0
    camera = sky_image(np.ones((90, 101), np.uint16))
    assert fresh.report("gradient", camera, "-o", "out.fits")["programs"]["compiled"] == 0
    for line in [("gradient",), ("add", image), ("sigma-clip", "--axis", "0"), ("beam", "--kernel", "4px")]:
        assert fresh.report(*line, image, "-o", "out.npy", "--force")["programs"]["compiled"] == 0


def test_eight_processes_on_one_empty_cache(fresh):
    np.save("values.npy", VALUES)
    processes = [fresh.start("scale", "values.npy", "--by", n, "-o", f"{n}.npy") for n in range(8)]
    for n, process in enumerate(processes):
        finish(process)
        assert_array_equal(np.load(f"{n}.npy"), n * VALUES)
    assert len(os.listdir("cache")) == 1
    assert builds(fresh) == "loaded"


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: entry[: len(entry) // 2],
        lambda entry: b"",
        lambda entry: bytes(len(entry)),
        lambda entry: entry[:-99] + bytes([entry[-99] ^ 1]) + entry[-98:],
    ],
    ids=["cut short", "emptied", "zeroed", "one bit"],
)
def test_a_damaged_entry_is_rebuilt(fresh, damage):
    builds(fresh)
    (entry,) = Path("cache").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert fresh.report("cache", "list")["entries"][0]["damaged"]
    assert builds(fresh) == "compiled"
    assert builds(fresh) == "loaded"


def test_another_driver_misses(fresh, without_fp64):
    builds(fresh)
    assert builds(without_fp64.with_environment(CLKIT_CACHE_DIR="cache")) == "compiled"


def test_a_read_only_cache(fresh):
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("root ignores permissions, and setpriv is not installed")
        fresh = fresh.through("setpriv", "--bounding-set=-dac_override")
    builds(fresh)
    (entry,) = Path("cache").iterdir()
    entry.chmod(0o400)
    Path("cache").chmod(0o500)
    assert builds(fresh) == "loaded"
    assert_array_equal(fresh.array("add", VALUES, VALUES, "--precision", "double"), 2 * VALUES)
    assert list(Path("cache").iterdir()) == [entry]


def test_a_cache_on_a_full_disk(without_fp64):
    # On Rusticl, which compiles in memory: the limit would also stop the files that PoCL's compiler writes.
    fresh = without_fp64.with_environment(CLKIT_CACHE_DIR="cache", MESA_SHADER_CACHE_DISABLE="true")

    def allow_only_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    assert builds(fresh, preexec_fn=allow_only_small_files) == "compiled"
    assert os.listdir("cache") == []


def test_where_the_cache_is(clkit, tmp_path):
    def directory(**environment):
        return clkit.with_environment(CLKIT_CACHE_DIR=None, **environment).report("cache", "list")[
            "directory"
        ]

    assert directory(XDG_CACHE_HOME=tmp_path) == str(tmp_path / "clkit")
    assert directory(XDG_CACHE_HOME=None, HOME=tmp_path) == str(tmp_path / ".cache" / "clkit")


def test_no_home(clkit):
    homeless = clkit.with_environment(CLKIT_CACHE_DIR=None, XDG_CACHE_HOME=None, HOME=None)
    assert builds(homeless) == "compiled"
    assert "CLKIT_CACHE_DIR" in homeless.refusal("cache", "warm")


@pytest.mark.parametrize("limit", [1, 3, 64])
def test_small_work_groups_give_the_same_results(pocl, limit):
    capped = pocl.with_environment(POCL_MAX_WORK_GROUP_SIZE=limit)
    (device,) = [device for device in capped.report("devices")["devices"] if device["chosen"]]
    assert device["max_group_size"] == limit
    image = noise(90, 101)
    for line in [
        ("gradient", image),
        ("divergence", noise(2, 90, 101)),
        ("scale", image, "--by", "3"),
        ("add", image, image),
        ("sigma-clip", image, "--axis", "0"),
        ("sigma-clip", image, "--axis", "1"),
        ("beam", image, "--kernel", "4px"),
        ("convolve", noise(21, 30), noise(5, 4)),
    ]:
        assert_close(capped.array(*line), pocl.array(*line), 1e-6)
    expected = pocl.report("sigma-clip", image)
    report = capped.report("sigma-clip", image)
    assert all(report[key] == pytest.approx(expected[key], abs=1e-7) for key in ("mean", "std", "count"))


@pytest.mark.parametrize("masked", [False, True])
def test_clipping_more_than_one_buffer_holds(pocl, masked):
    small = pocl.with_environment(POCL_MEMORY_LIMIT=1)
    (device,) = [device for device in small.report("devices")["devices"] if device["chosen"]]
    frame = np.random.default_rng(3).integers(0, 200, (1001, 1003), np.uint8)
    frames = device["max_buffer_bytes"] // (4 * frame.size) + 2
    stack = np.repeat(frame[None], frames, axis=0)
    stack[-1] += 50
    mask = masked & (frame % 7 == 0)
    report = small.report("sigma-clip", stack, *(["--mask", mask] if masked else []))
    os.remove("input1.npy")
    tally = np.bincount(frame[~mask], minlength=256) * (frames - 1) + np.bincount(
        stack[-1][~mask], minlength=256
    )
    mean = np.average(np.arange(256), weights=tally)
    std = np.average((np.arange(256) - mean) ** 2, weights=tally) ** 0.5
    assert report["count"] == tally.sum()
    assert [report["mean"], report["std"]] == pytest.approx([mean, std], rel=1e-6)


@pytest.mark.skipif(
    "CLKIT_LARGE_TESTS" not in os.environ, reason="needs 9 GiB of device memory; set CLKIT_LARGE_TESTS"
)
def test_the_count_is_exact_beyond_32_bits(clkit):
    size = 2**31 + 12345
    np.lib.format.open_memmap("large.npy", "w+", np.uint8, (size,))[-1] = 1  # a sparse file of zeros
    report = clkit.report("sigma-clip", "large.npy", "--iters", "1")
    assert (report["mean"], report["std"], report["count"]) == (0, 0, size - 1)


def test_float64_is_never_narrowed_unasked(without_fp64):
    values = noise(5, 6, dtype=float)
    message = without_fp64.refusal("scale", values, "--by", "2", "-o", "out.npy")
    assert "input1.npy" in message and "float64" in message and "--precision single" in message
    assert "no double precision" in without_fp64.refusal(*DOUBLING, "--precision", "double", "-o", "out.npy")
    narrowed = without_fp64.array("scale", values, "--by", "2", "--precision", "single")
    assert_array_equal(narrowed, 2 * values.astype(np.float32), strict=True)


def test_kernels_that_take_structs_run_on_rusticl(without_fp64):
    line = counts(16, dtype=np.int16)
    assert_close(without_fp64.array("fft", line), np.fft.fft(line))


@pytest.mark.parametrize("rule", [(), ("--center", "median", "--spread", "mad")])
def test_lanes_that_finish_at_different_times_on_rusticl(clkit, without_fp64, rule):
    stack = 50 + noise(8, 99) ** 3
    stack[:, 0] = np.finfo(np.float32).max
    line = ("sigma-clip", stack, "--axis", "0", "--sigma", "1.7", *rule)
    np.testing.assert_allclose(without_fp64.array(*line), clkit.array(*line), rtol=1e-6)


@pytest.mark.parametrize("kind", ["uniform", "pedestal"])
def test_statistics_are_right_without_fp64(without_fp64, kind):
    values = (
        np.random.default_rng(2).random((6400, 9600), np.float32)
        if kind == "uniform"
        else 1e4 + noise(300, 301)
    )
    report = without_fp64.report("sigma-clip", values, "--iters", "0")
    os.remove("input1.npy")
    expected = [values.mean(dtype=float), values.std(dtype=float)]
    assert [report["mean"], report["std"]] == pytest.approx(expected, rel=1e-6)


def test_kernel_sources_can_be_dumped(clkit):
    builds(clkit.with_environment(CLKIT_DUMP_KERNELS="kernels/new"))
    (source,) = Path("kernels/new").glob("scale-*.cl")
    assert "#define REAL float" in source.read_text() and "kernel void scale(" in source.read_text()
    blocked = clkit.with_environment(CLKIT_DUMP_KERNELS=source)
    assert "CLKIT_DUMP_KERNELS: cannot write" in blocked.refusal(*DOUBLING, "-o", "other.npy")
