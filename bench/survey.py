#!/usr/bin/env python3
"""Times every operation at random awkward sizes beside its fastest peer, and lists the worst cases first.

The exit status is 1 if clkit failed or disagreed with its oracle anywhere.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import measure
import native
import sizes
import trial
from compare import add_shared_options, required, select_build_and_device, shrunk
from families import CASES
from model import CLKIT, PRECISION_VARIABLE, Shape, describe
from report import figure, table
from worker import Missing, Worker

PRECISIONS = ("single", "double")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int, help="the number that the sizes are drawn from")
    add_shared_options(parser)
    parser.add_argument("--kinds", nargs="+", choices=sizes.KINDS, default=list(sizes.KINDS))
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    parser.add_argument("--no-peers", action="store_true", help="check and time clkit alone")
    parser.add_argument("--no-commands", action="store_true", help="time the library alone")
    parser.add_argument("--workers", metavar="N", type=int, default=1, help="prepare N cases at once")
    parser.add_argument("--most-values", metavar="N", type=float, default=2e8, help="in the cases at hand")
    return parser.parse_args()


@dataclass
class Entry:
    case_number: int
    precision: str
    kind: str
    shape: Shape
    outcome: trial.Outcome | Missing | None = None
    notes: list[str] = field(default_factory=list)

    def title(self) -> str:
        return f"{CASES[self.case_number].name}, {describe(self.shape)} ({self.kind}, {self.precision})"


def entries_of(options: argparse.Namespace, precision: str) -> Iterator[Entry]:
    for number, case in enumerate(CASES):
        if not (case.is_surveyed and options.only.search(f"{case.name}, {describe(case.shape)}")):
            continue
        for kind in options.kinds:
            if shape := sizes.draw(options.seed, case, shrunk(case.shape, options.shrink), kind):
                too_large = Missing("more values than --most-values", failed=False)
                yield Entry(
                    number, precision, kind, shape, too_large if prod(shape) > options.most_values else None
                )


def waves(entries: list[Entry], options: argparse.Namespace) -> Iterator[list[Entry]]:
    wave: list[Entry] = []
    for entry in (entry for entry in entries if not entry.outcome):
        values = sum(prod(each.shape) for each in (*wave, entry))
        if len(wave) == options.workers or values > options.most_values:
            yield wave
            wave = []
        wave.append(entry)
    yield wave


def run_wave(wave: list[Entry], workers: list[Worker], options: argparse.Namespace) -> Iterator[Entry]:
    with TemporaryDirectory() as scratch:

        def prepare(entry: Entry, worker: Worker) -> list[str] | Missing:
            folder = None if options.no_commands else Path(mkdtemp(dir=scratch))
            is_strided = entry.kind == sizes.STRIDED
            return worker.run(
                trial.prepare, entry.case_number, entry.shape, is_strided, not options.no_peers, folder
            )

        with ThreadPoolExecutor(len(workers)) as pool:
            prepared = list(pool.map(prepare, wave, workers))
        for entry, worker, notes in zip(wave, workers, prepared, strict=False):
            entry.notes = [] if isinstance(notes, Missing) else notes
            entry.outcome = notes if isinstance(notes, Missing) else worker.run(trial.time, options.kernels)
            yield entry


def fastest_peer(outcome: trial.Outcome) -> tuple[float, str] | None:
    return min(((ms, name) for name, ms in outcome.ms.items() if name != CLKIT), default=None)


def lead(entry: Entry) -> float:
    if isinstance(outcome := entry.outcome, trial.Outcome) and (peer := fastest_peer(outcome)):
        return peer[0] / outcome.ms[CLKIT]
    return float("inf")


def cells(entry: Entry, entries: list[Entry], copy_rate: float) -> list[str]:
    if not isinstance(outcome := entry.outcome, trial.Outcome):
        return [entry.title(), *[""] * 6, str(outcome)]
    ms, peer = outcome.ms[CLKIT], fastest_peer(outcome)
    costs = [
        ms / prod(entry.shape) / (other.outcome.ms[CLKIT] / prod(other.shape))
        for other in entries
        if (other.case_number, other.precision, other.kind)
        == (entry.case_number, entry.precision, sizes.USUAL)
        and isinstance(other.outcome, trial.Outcome)
        and entry.kind != "tiny"
    ]
    seconds, copy_seconds = outcome.command_seconds, outcome.copy_seconds
    return [
        entry.title(),
        figure(ms),
        figure(outcome.least_bytes / copy_rate / 1e6),
        f"{peer[1]} {figure(peer[0])}" if peer else "",
        f"{lead(entry):.2f}" if peer else "",
        f"{costs[0]:.2f}" if costs else "",
        f"{seconds:.2f} ({copy_seconds:.2f})" if seconds else "",
        "; ".join(filter(None, [outcome.kernels, *entry.notes])),
    ]


def main() -> int:
    options = parse_options()
    select_build_and_device(options)
    with closing(Worker()) as worker:
        device = required(worker.run(native.device))
        copy_rate = required(worker.run(measure.copy_rate, shrunk(measure.COPIED_SHAPE, options.shrink)))

    entries: list[Entry] = []
    for precision in options.precisions:
        os.environ[PRECISION_VARIABLE] = precision  # For the workers that start now.
        entries += entries_of(options, precision)
        with ExitStack() as stack:
            workers = [stack.enter_context(closing(Worker())) for _ in range(max(options.workers, 1))]
            for wave in waves(entries, options):
                for entry in run_wave(wave, workers, options):
                    print(" | ".join(cells(entry, entries, copy_rate)), file=sys.stderr, flush=True)
    if not entries:
        sys.exit(f"survey.py: no job matches '{options.only.pattern}'")

    print(f"{device.name}, driver {device.driver}; copy rate {copy_rate:.0f} GB/s; seed {options.seed}.\n")
    heading = ["Job", "clkit, ms", "Memory floor, ms", "Fastest peer, ms", "clkit's lead"]
    heading += ["Cost an element over the usual", "Command (copying its files), s", "Notes"]
    print(table(heading, (cells(entry, entries, copy_rate) for entry in sorted(entries, key=lead))))
    return int(any(isinstance(entry.outcome, Missing) and entry.outcome.failed for entry in entries))


if __name__ == "__main__":
    sys.exit(main())
