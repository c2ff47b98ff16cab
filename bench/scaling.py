#!/usr/bin/env python3
"""Times whole clkit commands on more and more Open MPI ranks of this machine, and prints a Markdown table.

Each rank is bound to one core and computes with one PoCL thread. Times include the launcher's, and files
are in the page cache. Every result is checked against the known answer.
"""

import argparse
import os
import shlex
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import (
    CHANNELS,
    CUBE_SIDE,
    FRAME_SIDE,
    FRAMES,
    HERE,
    Bench,
    Check,
    FailedError,
    Run,
    Words,
    print_row,
    verdict,
)
from whole import files

# Shared memory and loopback only.
MPIRUN = shlex.split(
    "mpirun --allow-run-as-root --oversubscribe --use-hwthread-cpus --map-by core --bind-to hwthread "
    "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
)
USES_OF_A_FRAME = 4  # for a job of several seconds without more files
TARGET_ON_TWO = 1.7


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--clkit", metavar="FILE", default=HERE.parent / "build" / "clkit", help="the command"
    )
    parser.add_argument("--ranks", metavar="N", nargs="+", type=int, default=[2], help="to compare with one")
    parser.add_argument("--only", nargs="+", choices=("stack", "beam"), default=("stack", "beam"))
    parser.add_argument("--shrink", type=int, choices=(1, 2, 4, 8), default=1, help="divide image sides")
    parser.add_argument("--repeats", metavar="N", type=int, default=3, help="the best of N runs counts")
    parser.add_argument("--folder", help="for the files, 8.6 GB at full size; default: TMPDIR")
    parser.set_defaults(device="cpu")
    return parser.parse_args()


def best_run(bench: Bench, ranks: int, words: Words, check: Check | None = None) -> Run:
    command: Words = [*MPIRUN, "-np", str(ranks), bench.options.clkit, *words, "--device", "cpu"]
    best = min(bench.run([*command, "-o", bench.output]) for _ in range(bench.options.repeats))
    bench.verify(check)
    return best


def compare(bench: Bench, job: str, words: Words, check: Check) -> None:
    bench.run([bench.options.clkit, *words, "--device", "cpu", "-o", bench.output])  # compiles
    nothing: Words = ["scale", bench.folder / "tiny.fits", "--by", "1"]
    alone, start_alone = best_run(bench, 1, words, check), best_run(bench, 1, nothing).seconds
    print_row(job, "1", str(alone), f"{start_alone:.2f} s", "", "", "")
    for ranks in bench.options.ranks:
        shared, start = best_run(bench, ranks, words, check), best_run(bench, ranks, nothing).seconds
        net_gain = (alone.seconds - start_alone) / max(shared.seconds - start, 1e-3)
        gain = alone.seconds / shared.seconds
        target = verdict(f"{TARGET_ON_TWO}×", gain >= TARGET_ON_TWO) if ranks == 2 else ""
        print_row(job, str(ranks), str(shared), f"{start:.2f} s", f"{net_gain:.2f}×", f"{gain:.2f}×", target)


def stack(bench: Bench) -> None:
    side = FRAME_SIDE // bench.options.shrink
    frames = files.write_frames(bench.folder / "frames", FRAMES, side, side)
    job = f"stack {USES_OF_A_FRAME * FRAMES} × {side}² uint16"
    compare(bench, job, ["stack", *frames * USES_OF_A_FRAME], partial(files.stack_error, frames))


def beam(bench: Bench) -> None:
    side, cube = CUBE_SIDE // bench.options.shrink, bench.folder / "cube.fits"
    files.write_cube(cube, CHANNELS, side)
    words: Words = ["beam", cube, "--target", "common"]
    compare(bench, f"common beam of {CHANNELS} × {side}²", words, files.smoothing_error)


def main() -> None:
    options = parse_options()
    os.environ["POCL_MAX_PTHREAD_COUNT"] = "1"
    print_row("Job", "Ranks", "Time", "Start-up", "Gain without it", "Gain", "Target")
    print_row(*["---"] * 7)
    for job in options.only:
        with TemporaryDirectory(dir=options.folder) as folder:
            try:
                {"stack": stack, "beam": beam}[job](Bench(options, Path(folder)))
            except FailedError as error:
                sys.exit(f"scaling.py: {error}")


if __name__ == "__main__":
    main()
