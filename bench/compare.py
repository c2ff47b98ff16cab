#!/usr/bin/env python3
"""Times clkit beside its peers on one device, and prints how it stands against its targets as Markdown.

The exit status is 1 if anything failed or disagreed with its oracle; a missed target does not change it.
"""

import argparse
import json
import os
import re
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from time import perf_counter
from typing import Any

import measure
import native
import overheads
import report
from families import CASES
from model import CLKIT, Case, Peers, Shape
from results import Results, Row
from worker import Missing, Worker

SHORTEST_SHRUNK_SIDE = 64  # Every kernel fits, and a stack keeps its frames.


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise argparse.ArgumentTypeError(error) from None


def divisor(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_shared_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="gpu, cpu, an index or part of a name; default: as clkit chooses")
    parser.add_argument("--build", metavar="DIR", help="the build folder; default: CLKIT_BUILD_DIR or build")
    parser.add_argument("--only", type=pattern, default="", help="a regular expression for jobs' titles")
    parser.add_argument("--kernels", action="store_true", help="also list each kernel's time")
    parser.add_argument("--shrink", metavar="N", type=divisor, default=1, help="divide image sides, to test")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_shared_options(parser)
    peers = parser.add_mutually_exclusive_group()
    peers.add_argument("--no-peers", action="store_true", help="check and time clkit alone")
    peers.add_argument("--all-peers", action="store_true", help="add slower peers, and run all at every size")
    parser.add_argument("--no-neighbours", action="store_true", help="time the main sizes only")
    parser.add_argument("--json", metavar="FILE", type=Path, help="also write all figures here")
    return parser.parse_args()


def select_build_and_device(options: argparse.Namespace) -> None:
    for variable, value in (("CLKIT_DEVICE", options.device), ("CLKIT_BUILD_DIR", options.build)):
        if value:
            os.environ[variable] = value


def required(result: Any) -> Any:
    if isinstance(result, Missing):
        sys.exit(f"{Path(sys.argv[0]).name}: {result.cause}")
    return result


def shrunk(shape: Shape, factor: int) -> Shape:
    return tuple(max(extent // factor, min(extent, SHORTEST_SHRUNK_SIDE)) for extent in shape)


class Comparison:
    def __init__(self, options: argparse.Namespace, worker: Worker) -> None:
        self.options = options
        self.worker = worker
        device = required(worker.run(native.device))
        copy_rate = required(worker.run(measure.copy_rate, self.shrunk(measure.COPIED_SHAPE)))
        self.results = Results(device, copy_rate)

    def shrunk(self, shape: Shape) -> Shape:
        return shrunk(shape, self.options.shrink)

    def run_into(
        self, entries: dict[str, Any], name: str, function: Callable[..., Any], *arguments: object
    ) -> None:
        """Reports and saves each result at once, since the whole run may be cut short."""
        start = perf_counter()
        entry = entries[name] = self.worker.run(function, *arguments)
        outcome = entry if isinstance(entry, Missing) else f"{report.figure(entry.ms)} ms"
        print(f"  {name}: {outcome} [{perf_counter() - start:.1f} s]", file=sys.stderr, flush=True)
        if self.options.json:
            self.options.json.write_text(json.dumps(asdict(self.results), indent=1) + "\n")

    def run_row(self, case: Case, row: Row, peers: Peers) -> None:
        print(row.title(), file=sys.stderr)
        self.run_into(row.entries, CLKIT, measure.measure_clkit, case, row.shape, self.options.kernels)
        if not self.options.no_peers:
            for name, prepare in peers.items():
                self.run_into(row.entries, name, measure.measure, case, row.shape, prepare)

    def run_case(self, case: Case) -> None:
        contest = case.contest(self.results.device.kind)
        main = Row(case.name, self.shrunk(case.shape), contest.must, contest.aim, contest.mean_must)
        if not (case.is_compared and self.options.only.search(main.title())):
            return
        peers = {**contest.peers, **(contest.extra_peers if self.options.all_peers else {})}
        self.results.rows.append(main)
        self.run_row(case, main, peers)

        must = contest.must if case.fixes_fft_length else None
        if not self.options.all_peers:
            peers = {name: peer for name, peer in peers.items() if must and name == must.baseline}
        for shape in () if self.options.no_neighbours else case.neighbours:
            main.neighbours.append(Row(case.name, self.shrunk(shape), must))
            self.run_row(case, main.neighbours[-1], peers)

    def run_overhead(
        self, name: str, function: Callable[[Any], overheads.Overhead], argument: object
    ) -> None:
        if self.options.only.search(name):
            self.run_into(self.results.overheads, name, function, argument)


def main() -> int:
    options = parse_options()
    select_build_and_device(options)

    with closing(Worker()) as worker:
        comparison = Comparison(options, worker)
        for command in overheads.COMMANDS:
            comparison.run_overhead(f"Start-up of {command}", overheads.start_up, command)
        comparison.run_overhead("Profiling", overheads.profiling, comparison.shrunk(overheads.PROFILED_SHAPE))
        for case in CASES:
            comparison.run_case(case)

    results = comparison.results
    if not (results.rows or results.overheads):
        sys.exit(f"compare.py: no job matches '{options.only.pattern}'")
    print(report.markdown(results))
    return int(any(entry.failed for entry in results.missing().values()))


if __name__ == "__main__":
    sys.exit(main())
