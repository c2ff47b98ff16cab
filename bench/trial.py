"""One job at one size in a worker process: prepared while other workers prepare theirs, then timed alone."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter

import native
import numpy as np
from families import CASES
from measure import checked_runner
from model import CLKIT, Runner, Shape, UnavailableError, Workload
from timing import FEWEST_BATCHES, median_ms


@dataclass
class Outcome:
    least_bytes: int
    ms: dict[str, float] = field(default_factory=dict)  # Of clkit and each peer.
    command_seconds: float | None = None
    copy_seconds: float | None = None  # To copy files as large as the command reads and writes.
    kernels: str = ""  # The slowest few.


@dataclass
class Trial:
    workload: Workload
    runners: dict[str, Runner]
    is_strided: bool
    folder: Path
    command: list[str]


_prepared: list[Trial] = []


def write_command(workload: Workload, folder: Path) -> list[str]:
    words = []
    for number, word in enumerate(workload.command()):
        if isinstance(word, np.ndarray):
            np.save(folder / f"input{number}.npy", word)
        words.append(f"input{number}.npy" if isinstance(word, np.ndarray) else str(word))
    return words


def run_command(words: list[str], folder: Path) -> float:
    for output in folder.glob("result*"):
        output.unlink()
    return native.run_program([native.build_dir() / "clkit", *words], folder)[0]


def prepare(
    case_number: int, shape: Shape, is_strided: bool, with_peers: bool, folder: Path | None
) -> list[str]:
    """Checks every implementation, and so compiles it. Returns why peers were left out."""
    _prepared.clear()
    case = CASES[case_number]
    workload = case.workload(shape)
    expected = workload.expected()
    runners = {
        CLKIT: checked_runner(workload, expected, lambda job: native.runner(job, is_strided=is_strided))[0]
    }
    notes = []
    for name, peer in case.contest(native.device().kind).peers.items() if with_peers else ():
        try:
            runners[name] = checked_runner(workload, expected, peer)[0]
        except UnavailableError:
            continue
        except Exception as error:  # A peer's failure at an odd size says nothing of clkit.
            notes.append(f"{name}: {str(error).strip().splitlines()[0] if str(error) else repr(error)}")
    command = write_command(workload, folder) if folder and not is_strided else []
    if folder and command:
        run_command(command, folder)
    _prepared.append(Trial(workload, runners, is_strided, folder or Path(), command))
    return notes


def copy_seconds(folder: Path) -> float:
    """Half the time of copying all files, since the command only reads some and only writes the others."""
    start = perf_counter()
    for path in list(folder.iterdir()):
        shutil.copyfile(path, folder / f"copy-{path.name}")
    return (perf_counter() - start) / 2


def slowest_kernels(trial: Trial) -> str:
    runner = native.runner(trial.workload, profile=True, is_strided=trial.is_strided)
    for _ in range(2):
        runner.call()
        runner.wait()
    rows = sorted(runner.profile(), key=lambda row: -row["ms"])[:4]
    return "; ".join(f"{row['calls']} × {row['label']} {row['ms']:.3g}" for row in rows)


def time(with_kernels: bool) -> Outcome:
    trial = _prepared.pop()
    outcome = Outcome(trial.workload.least_bytes())
    outcome.ms = {name: median_ms(runner, FEWEST_BATCHES) for name, runner in trial.runners.items()}
    trial.runners.clear()
    if with_kernels:
        outcome.kernels = slowest_kernels(trial)
    if trial.command:
        outcome.command_seconds = run_command(trial.command, trial.folder)
        outcome.copy_seconds = copy_seconds(trial.folder)
    return outcome
