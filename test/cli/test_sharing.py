"""One job on several devices, or on several MPI ranks of this machine."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import support
import tifffile
from astropy.io import fits
from support import EXECUTABLE, counts, finish, noise

MPIRUN = shlex.split(
    "mpirun --allow-run-as-root --oversubscribe --host localhost:4 --bind-to none --mca pml ob1 "
    "--mca btl self,vader --mca btl_vader_single_copy_mechanism none --mca oob_tcp_if_include lo"
)
SMALL_BLOCKS = ["--memory", "1M"]


@pytest.fixture
def pair(clkit):
    """With two devices."""
    for driver in ("pthread", "cpu"):  # its name before and after PoCL 4
        command = clkit.with_environment(POCL_DEVICES=f"{driver} {driver}", CLKIT_DEVICE=None)
        listed = command.start("devices", "--device", "all", "--json").communicate()[0]
        if listed and [device["chosen"] for device in json.loads(listed)["devices"]] == [True, True]:
            return command
    pytest.skip("needs PoCL as the only driver")


def on_ranks(clkit, count, second_rank=None):
    """`second_rank` is shell text that goes before the command on rank 1."""
    if not shutil.which("ompi_info") or not (EXECUTABLE.parent / "clkit-mpi.so").exists():
        pytest.skip("needs Open MPI, and a build with it")
    script = f'[ $OMPI_COMM_WORLD_RANK = 1 ] || exec "$@"; {second_rank} "$@"'
    shell = ["sh", "-c", script, "sh"] if second_rank else []
    return clkit.with_environment(POCL_MAX_PTHREAD_COUNT=1).through(*MPIRUN, "-np", str(count), *shell)


@pytest.fixture(params=["devices", "ranks"])
def team(request, clkit):
    if request.param == "ranks":
        return on_ranks(clkit, 3)
    return request.getfixturevalue("pair").with_environment(CLKIT_DEVICE="all")


def messages(result):
    """Without the launcher's."""
    return [line for line in result.stderr.splitlines() if line.startswith("clkit: ")]


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def assert_all_worked(report):
    blocks = [device["blocks"] for device in report["devices"]]
    assert len(blocks) > 1 and min(blocks) > 0 and sum(blocks) == report["streaming"]["blocks"]


def save_frames(count):
    for n in range(count):
        fits.writeto(f"frame{n}.fits", 100 + n + noise(331, 257, seed=n))
    return [f"frame{n}.fits" for n in range(count)]


@pytest.mark.parametrize(
    "name, read", [("out.fits", fits.getdata), ("out.npy", np.load), ("out.tif", tifffile.imread)]
)
def test_blocks_fill_one_output_within_one_budget(team, name, read):
    cube, factors = counts(7, 131, 257, dtype=np.int16), np.arange(1, 8, dtype=np.float32)
    words = ["scale", fits.PrimaryHDU(cube), "--by", "1,2,3,4,5,6,7", "-o", name, "--preview", "out.png"]
    report = team.report(*words, *SMALL_BLOCKS)
    np.testing.assert_array_equal(read(name), cube * factors[:, None, None])
    assert_all_worked(report)
    assert report["streaming"]["passes"] == 1 and report["streaming"]["peak_bytes"] <= 1 << 20
    assert not report["notices"]
    assert set(os.listdir()) == {"input1.fits", name, "out.png"}


def test_a_chain_gives_the_files_of_one_device(clkit, team):
    frames = save_frames(5)

    def run(command, folder):
        os.mkdir(folder)
        words = ["scale", *frames, "--by", "2", "-o", f"{folder}/", "then", "stack", "--scale", "median"]
        words += ["-o", f"{folder}/mean.fits", "--count-out", f"{folder}/count.npy"]
        return command.report(*words, "then", "gradient", "-o", f"{folder}/edges.fits", *SMALL_BLOCKS)

    alone, shared = run(clkit, "alone"), run(team, "shared")
    assert len(files_in("alone")) == 8 and files_in("shared") == files_in("alone")
    assert shared["scaling"] == alone["scaling"] and not shared["notices"]
    assert_all_worked(shared)


def test_planes_are_smoothed_as_on_one_device(clkit, team):
    cube = noise(11, 160, 160)
    alone = clkit.array("beam", cube, "--kernel", "3px")
    assert_all_worked(team.report("beam", cube, "--kernel", "3px", "-o", "shared.npy", "--memory", "3M"))
    np.testing.assert_array_equal(np.load("shared.npy"), alone)


def test_files_are_reported_in_order(clkit, team):
    frames = save_frames(7)
    assert team.run("sigma-clip", *frames).stdout == clkit.run("sigma-clip", *frames).stdout
    report = team.report("scale", *frames, "--by", "2", "-o", "out/")
    assert [file["output"] for file in report["files"]] == [f"out/{frame}" for frame in frames]
    assert_all_worked(report)
    for frame in frames:
        np.testing.assert_array_equal(fits.getdata(f"out/{frame}"), 2 * fits.getdata(frame))


def test_one_profile_and_one_trace(team):
    words = ["scale", noise(7, 131, 257), "--by", "2", "-o", "out.npy", "--profile", "--trace", "trace.json"]
    result = team.run(*words, *SMALL_BLOCKS, "--json")
    report, events = json.loads(result.stdout), json.loads(Path("trace.json").read_text())["traceEvents"]
    assert [row["calls"] for row in report["profile"] if row["name"] == "scale"] == [
        report["streaming"]["blocks"]
    ]
    assert result.stderr.count("kernel or copy") == 1
    for process, device in enumerate(report["devices"], 1):
        assert (
            sum(event["pid"] == process and event["name"] == "scale" for event in events) == device["blocks"]
        )


def test_what_cannot_be_shared_runs_once_with_a_notice(team):
    image = noise(131, 257)
    report = team.report("sigma-clip", image, "--iters", "0")
    assert report["count"] == image.size and "devices" not in report
    assert ["does not work in separate blocks" in notice for notice in report["notices"]] == [True]

    report = team.report("scale", image, "--by", "2", "-o", "out.npy", "then", "sigma-clip", "--iters", "0")
    np.testing.assert_array_equal(np.load("out.npy"), 2 * image)
    assert report["std"] == pytest.approx(2 * image.std(), rel=1e-5)
    assert len(report["notices"]) == 2 and "its work is one block" in report["notices"][0]


def test_a_plane_too_large_for_a_part_of_the_budget_gets_all_of_it(clkit, team):
    words = ["beam", noise(3, 160, 160), "--kernel", "3px", "--force", "-o"]
    least = int(clkit.refusal(*words, "alone.npy", "--memory", "64K").split("needs ")[1].split()[0])
    clkit.run(*words, "alone.npy")
    report = team.report(*words, "shared.npy", "--memory", least)
    assert "part of the memory" in report["notices"][0]
    assert report["streaming"]["peak_bytes"] <= least
    np.testing.assert_array_equal(np.load("shared.npy"), np.load("alone.npy"))

    copies = [shutil.copy("input1.npy", f"copy{n}.npy") for n in range(3)]
    report = team.report("beam", *copies, *words[2:], "out/", "--memory", least)
    assert len(report["files"]) == 3 and "part of the memory" in report["notices"][0]
    assert files_in("out") == dict.fromkeys(copies, Path("alone.npy").read_bytes())


def test_errors_are_told_once(team):
    Path("out.npy").write_text("kept")
    assert len(messages(team.run("scale", "--no-such-option", status=2))) == 1
    refused = team.run("scale", noise(9), "--by", "2", "-o", "out.npy", status=1)
    assert messages(refused) == ["clkit: out.npy: exists already; --force replaces it"]
    assert Path("out.npy").read_text() == "kept"


def test_a_replaced_output_keeps_its_permissions(team):
    np.save("data.npy", cube := noise(7, 131, 257))
    os.chmod("data.npy", 0o400)
    team.run("scale", "data.npy", "--by", "2", "-o", "data.npy", "--force", *SMALL_BLOCKS)
    np.testing.assert_array_equal(np.load("data.npy"), 2 * cube)
    assert os.stat("data.npy").st_mode & 0o777 == 0o400


@pytest.mark.parametrize(
    "selector, indices", [("1,0", [1, 0]), (" 0, 1 ", [0, 1]), ("CPU,cpu", [0, 1]), ("ALL", [0, 1])]
)
def test_lists_of_devices(pair, selector, indices):
    report = pair.report("scale", *save_frames(2), "--by", "2", "-o", "out/", "--device", selector)
    assert [device["index"] for device in report["devices"]] == indices


@pytest.mark.parametrize(
    "selector, status, cause",
    [("0,0", 2, "device 0 twice"), ("0,", 2, "one device"), ("0,all", 2, "one device"), ("0,7", 1, '"7"')],
)
def test_bad_lists_of_devices(pair, selector, status, cause):
    assert cause in pair.refusal(
        "scale", noise(9), "--by", "2", "-o", "out.npy", "--device", selector, status=status
    )


def test_a_failing_device_leaves_no_output(pair):
    np.save("input.npy", np.ones(6 << 20, np.float32))
    limited = pair.through("prlimit", f"--fsize={16 << 20}")
    assert "File too large" in limited.refusal(
        "scale", "input.npy", "--by", "2", "-o", "out.npy", "--device", "all"
    )


def test_ranks_spread_over_the_devices(pair):
    report = on_ranks(pair, 4).report("scale", *save_frames(2), "--by", "2", "-o", "out/", *SMALL_BLOCKS)
    assert [(device["rank"], device["index"]) for device in report["devices"]] == [
        (0, 0),
        (1, 1),
        (2, 0),
        (3, 1),
    ]
    assert_all_worked(report)  # with fewer files than ranks, by sharing each file's blocks
    assert [file["input"] for file in report["files"]] == ["frame0.fits", "frame1.fits"]
    np.testing.assert_array_equal(fits.getdata("out/frame1.fits"), 2 * fits.getdata("frame1.fits"))


def test_other_commands_run_on_one_rank(clkit):
    image = noise(5, 7)
    assert on_ranks(clkit, 2).report("convert", image, "-o", "out.fits")["output"] == "out.fits"
    np.testing.assert_array_equal(fits.getdata("out.fits"), image)


@pytest.mark.parametrize(
    "second_rank, cause",
    [
        ("OCL_ICD_FILENAMES= OCL_ICD_VENDORS=no-such-folder exec", "rank 1: no OpenCL device"),
        (f"exec prlimit --fsize={16 << 20}", "rank 1: out.npy: cannot write: File too large"),
        ('set -- "$@" --quiet; exec', "different commands"),
    ],
)
def test_a_failing_rank_ends_the_job(clkit, second_rank, cause):
    words = ["scale", np.ones(6 << 20, np.float32), "--by", "2", "-o", "out.npy"]
    result = on_ranks(clkit, 2, second_rank).run(*words, status=2 if "different" in cause else 1)
    assert [cause in message for message in messages(result)] == [True]
    assert os.listdir() == ["input1.npy"]


def test_a_failing_rank_ends_ranks_that_are_busy(clkit):
    np.lib.format.open_memmap("sparse.npy", "w+", np.float32, (16, 16384, 16384))
    ranks = on_ranks(clkit, 2, f"exec prlimit --fsize={5 << 20}")
    result = ranks.run("stack", "sparse.npy", "-o", "mean.fits", status=1)
    assert messages(result) == ["clkit: rank 1: mean.fits: cannot write: File too large"]
    assert os.listdir() == ["sparse.npy"]


def wait_until_writing(job, folder):
    """Returns the id of rank 1, once it has a file open in the folder."""
    while job.poll() is None:
        with suppress(OSError, ValueError):
            process = int(Path("rank1").read_text())
            if any(f"/{folder}/" in os.readlink(link) for link in Path(f"/proc/{process}/fd").iterdir()):
                return process
        time.sleep(0.005)
    pytest.fail(job.communicate()[1])


def test_a_killed_rank_leaves_no_output(clkit):
    np.lib.format.open_memmap("sparse.npy", "w+", np.float32, (1024, 1024, 1024))
    os.mkdir("out")
    ranks = on_ranks(clkit, 2, "echo $$ > rank1; exec")
    job = ranks.start("stack", "sparse.npy", "-o", "out/mean.fits")
    os.kill(wait_until_writing(job, "out"), signal.SIGKILL)
    finish(job, 128 + signal.SIGKILL)
    assert not os.listdir("out")


def test_ranks_that_seem_to_be_on_two_machines_share_named_files(clkit):
    if (
        os.uname().nodename == "localhost"
        or subprocess.run(["unshare", "--uts", "true"], check=False).returncode
    ):
        pytest.skip("needs the right to give a process another host name")
    ranks = on_ranks(clkit, 2, """exec unshare --uts sh -c 'hostname localhost && exec "$@"' sh""")
    frames = save_frames(5)
    words = ["scale", *frames, "--by", "2", "then", "stack", "--memory", "1M", "-o"]
    report = ranks.report(*words, "shared.fits")
    clkit.run(*words, "alone.fits")
    assert len({device["machine"] for device in report["devices"]}) == 2
    assert Path("shared.fits").read_bytes() == Path("alone.fits").read_bytes()
    assert set(os.listdir()) == {*frames, "shared.fits", "alone.fits"}


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"])
def test_without_mpi_ranks_are_refused(clkit, tmp_path_factory, monkeypatch, variable):
    monkeypatch.setattr(support, "EXECUTABLE", shutil.copy(EXECUTABLE, tmp_path_factory.mktemp("bin")))
    words = ["convert", noise(9), "-o", "out.npy", "--force"]
    assert "without MPI" in clkit.with_environment(**{variable: 2}).refusal(*words)
    clkit.with_environment(**{variable: 2}, CLKIT_MPI="off").run(*words)
    clkit.with_environment(**{variable: 1}).run(*words)


def test_the_command_does_not_link_mpi():
    assert (
        "libmpi" not in subprocess.run(["ldd", EXECUTABLE], capture_output=True, text=True, check=True).stdout
    )
