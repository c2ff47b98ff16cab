#!/usr/bin/env python3
"""Times whole clkit commands, file to file, beside other tools, and prints a Markdown table.

Every result is checked against the known answer. The exit status is 1 if any was wrong or any command failed;
a missed target or a peer that is not installed does not change it. Files are in the page cache.
"""

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from whole import files, visibilities

HERE = Path(__file__).resolve().parent
JOBS = ("stack", "beam", "copy", "image")
FRAMES, FRAME_SIDE = 64, 4096
CHANNELS, CUBE_SIDE = 256, 2048
TIMES, SKY_SIDE = 78, 4096
TOLERANCE = 1e-3
MIB = 1 << 20

Words = Sequence[str | Path]
Check = Callable[[Path], float]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--clkit", metavar="FILE", default=HERE.parent / "build" / "clkit", help="the command"
    )
    parser.add_argument("--device", help="gpu, cpu, an index or part of a name; default: as clkit chooses")
    parser.add_argument("--only", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--shrink", type=int, choices=(1, 2, 4, 8), default=1, help="divide image sides")
    parser.add_argument(
        "--fewer",
        type=int,
        choices=(1, 2, 4, 8),
        default=1,
        help="divide the channels, or an observation's times",
    )
    parser.add_argument("--repeats", metavar="N", type=int, default=3, help="the best of N runs counts")
    parser.add_argument("--peer-limit", metavar="S", type=float, default=0, help="stop peers after S seconds")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--no-limits", action="store_true", help="leave out the rows on memory and growth")
    parser.add_argument("--folder", help="for the files, 11 GB at full size; default: TMPDIR")
    return parser.parse_args()


class FailedError(Exception):
    pass


class StoppedError(Exception):
    pass


@dataclass(order=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    stdout: str = field(compare=False)

    @property
    def report(self) -> Any:
        return json.loads(self.stdout)

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.1f} s of CPU)"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def verdict(target: str, is_met: bool) -> str:
    return f"{target}: {'met' if is_met else 'MISSED'}"


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.output = folder / "out" / "result.fits"
        self.has_failed = False
        files.write_cube(folder / "tiny.fits", 1, files.CELL)
        self.idle = self.clkit(["scale", folder / "tiny.fits", "--by", "1"])

    def run(self, words: Words, limit: float = 0) -> Run:
        shutil.rmtree(self.output.parent, ignore_errors=True)
        self.output.parent.mkdir()
        launcher: Words = [sys.executable, "-IS", HERE / "whole" / "launch.py", str(limit)]
        finished = subprocess.run([*launcher, *words], capture_output=True, text=True, check=False)
        stdout, _, last_line = finished.stdout.rstrip().rpartition("\n")
        if finished.returncode:
            if last_line and 0 < limit <= float(last_line.split()[0]):
                raise StoppedError
            raise FailedError((finished.stderr.strip() or "killed").splitlines()[-1])
        seconds, cpu_seconds, peak_bytes = last_line.split()
        return Run(float(seconds), float(cpu_seconds), int(peak_bytes), stdout)

    def verify(self, check: Check | None) -> None:
        if check and not (error := check(self.output)) <= TOLERANCE:
            raise FailedError(f"the result is wrong by {error:.2g}")

    def clkit(self, words: Words, check: Check | None = None) -> Run:
        """A run that compiles is repeated."""
        device = ["--device", self.options.device] if self.options.device else []
        command: Words = [self.options.clkit, *words, *device, "-o", self.output, "--json"]
        runs = [self.run(command)]
        if compiled := runs[0].report["programs"]["compiled"]:
            print(f"{words[0]}: the first run compiled {compiled} programs: {runs.pop()}", file=sys.stderr)
        runs += [self.run(command) for _ in range(self.options.repeats - len(runs))]
        self.verify(check)
        return min(runs)

    def beside(self, job: str, ours: Run, peer: tuple[str, str, float], inputs: Words, check: Check) -> None:
        """`peer` is its module, its function in peers.py, and how many times as long it must take."""
        module, function, must = peer
        missing = [name for name in (module, "astropy") if not find_spec(name)]
        if missing or self.options.no_peers:
            cause = f", {missing[0]} is not installed" if missing else ""
            print_row(job, str(ours), f"{module}: skipped{cause}", "", "")
            return
        limit = self.options.peer_limit
        command: Words = [sys.executable, HERE / "whole" / "peers.py", function, self.output, *inputs]
        try:
            theirs = min(self.run(command, limit) for _ in range(self.options.repeats))
            self.verify(check)
        except StoppedError:
            ratio = limit / ours.seconds
            outcome = f"{must}×: {'met' if ratio >= must else 'undecided'}"
            print_row(job, str(ours), f"{module}: stopped at {limit:g} s", f"over {ratio:.1f}×", outcome)
        except FailedError as error:
            self.has_failed = True
            print_row(job, str(ours), f"{module} FAILED: {error}", "", "")
        else:
            ratio = theirs.seconds / ours.seconds
            print_row(
                job, str(ours), f"{module}: {theirs}", f"{ratio:.1f}×", verdict(f"{must}×", ratio >= must)
            )

    def limits(self, words: Words, tenth: Words, budget_mib: int, check: Check) -> None:
        """The same command on the input and on a tenth of it, within one budget."""
        budget = ["--memory", f"{budget_mib}M"]
        large, small = self.clkit([*words, *budget], check), self.clkit([*tenth, *budget])
        used, used_by_small = ((run.peak_bytes - self.idle.peak_bytes) / MIB for run in (large, small))
        planned = large.report["streaming"]["peak_bytes"] / MIB
        print_row(
            f"{words[0]} --memory {budget_mib}M",
            f"{used:.0f} MiB over idle; {planned:.0f} planned, device included",
            f"a tenth of the input: {used_by_small:.0f} MiB",
            f"{used / budget_mib:.2f} of the budget",
            verdict("within it", max(used, planned) <= budget_mib),
        )
        growth = (large.seconds - self.idle.seconds) / max(small.seconds - self.idle.seconds, 1e-3)
        print_row(
            f"{words[0]}, growth",
            str(large),
            f"a tenth: {small}",
            f"{growth:.1f}×, start-up aside",
            "about 10×",
        )

    def stack(self) -> None:
        side = FRAME_SIDE // self.options.shrink
        frames = files.write_frames(self.folder / "frames", FRAMES, side, side)
        check = partial(files.stack_error, frames)
        job, ours = f"stack {FRAMES} × {side}² uint16", self.clkit(["stack", *frames], check)
        self.beside(job, ours, ("astropy", "stack_by_astropy", 10), frames, check)
        self.beside(job, ours, ("imcombiners", "stack_by_imcombiners", 2), frames, check)
        if not self.options.no_limits:
            strips = files.write_frames(self.folder / "strips", FRAMES, round(side / 10), side)
            self.limits(["stack", *frames], ["stack", *strips], 64, check)
        shutil.rmtree(frames[0].parent)

    def new_cube(self, divisor: int) -> Path:
        path = self.folder / f"cube{divisor}.fits"
        files.write_cube(
            path, round(CHANNELS / self.options.fewer / divisor), CUBE_SIDE // self.options.shrink
        )
        return path

    @cached_property
    def cube(self) -> Path:
        return self.new_cube(1)

    @cached_property
    def tenth_cube(self) -> Path:
        return self.new_cube(10)

    def cube_size(self) -> str:
        return f"{CHANNELS // self.options.fewer} × {CUBE_SIDE // self.options.shrink}²"

    def beam(self) -> None:
        target, check = ["--target", "common"], files.smoothing_error
        job, ours = f"common beam of {self.cube_size()}", self.clkit(["beam", self.cube, *target], check)
        self.beside(job, ours, ("convolve_rs", "smooth_by_convolve_rs", 2), [self.cube], check)
        self.beside(job, ours, ("racs_tools", "smooth_by_racs_tools", 2), [self.cube], check)
        if not self.options.no_limits:
            self.limits(["beam", self.cube, *target], ["beam", self.tenth_cube, *target], 160, check)

    def copy(self) -> None:
        check = partial(files.copy_error, self.cube)
        ours = self.clkit(["scale", self.cube, "--by", "1"], check)
        theirs = min(
            self.run(["cp", "--reflink=never", self.cube, self.output]) for _ in range(self.options.repeats)
        )
        ratio = (ours.seconds - self.idle.seconds) / theirs.seconds
        print_row(
            f"scale {self.cube_size()}",
            str(ours),
            f"cp: {theirs}",
            f"{ratio:.2f} of its time, start-up aside",
            verdict("1.5 on a GPU", ratio <= 1.5),
        )
        if not self.options.no_limits:
            self.limits(["scale", self.cube, "--by", "1"], ["scale", self.tenth_cube, "--by", "1"], 16, check)

    def image(self) -> None:
        side, path = SKY_SIDE // self.options.shrink, self.folder / "sky.uvfits"
        samples = visibilities.write_observation(path, TIMES // self.options.fewer, side)
        pixel, check = visibilities.FIELD_DEGREES / side, visibilities.source_error
        words: Words = ["image", path, "--size", str(side), "--pixel", f"{pixel}deg"]
        job = f"{samples:,} samples on {side}²"
        dirty = self.clkit([*words, "--iters", "0"], check)
        peer = ("ducc0", "image_by_ducc", 1)
        self.beside(f"dirty image and PSF of {job}", dirty, peer, [path, str(side), str(pixel)], check)
        cleaned = self.clkit([*words, "--major", "3"], check)
        print_row(f"3 major cycles of {job}", str(cleaned), "", "", "")
        path.unlink()


def main() -> int:
    options = parse_options()
    with TemporaryDirectory(dir=options.folder) as folder:
        try:
            bench = Bench(options, Path(folder))
        except FailedError as error:
            sys.exit(f"commands.py: {error}")
        idle = bench.idle
        print(f"{idle.report['device']}; start-up takes {idle} and {idle.peak_bytes // MIB} MiB\n")
        print_row("Job", "clkit", "Beside", "Ratio", "Target")
        print_row(*["---"] * 5)
        for job in options.only:
            try:
                getattr(bench, job)()
            except FailedError as error:
                bench.has_failed = True
                print_row(job, f"FAILED: {error}", "", "", "")
    return int(bench.has_failed)


if __name__ == "__main__":
    sys.exit(main())
