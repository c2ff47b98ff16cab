"""Everything one run measured, and how it stands against the targets."""

from dataclasses import dataclass, field
from math import prod

from measure import Measurement
from model import CLKIT, COPY_RATE, FASTEST_PEER, Goal, Shape, describe
from native import Device
from overheads import Overhead
from worker import Missing

NEIGHBOUR_COST_LIMIT = 1.5


@dataclass
class Row:
    """One case at one size."""

    name: str
    shape: Shape
    must: Goal | None = None
    aim: Goal | None = None
    mean_must: Goal | None = None
    entries: dict[str, Measurement | Missing] = field(default_factory=dict)
    neighbours: list["Row"] = field(default_factory=list)

    def title(self) -> str:
        return f"{self.name}, {describe(self.shape)}"

    def clkit(self) -> Measurement | None:
        entry = self.entries.get(CLKIT)
        return entry if isinstance(entry, Measurement) else None

    def speed_over(self, baseline: str, copy_rate: float) -> float | None:
        """clkit's speed as a multiple of the baseline's, if both were measured."""
        if not (clkit := self.clkit()):
            return None
        if baseline == COPY_RATE:
            return share_of_copy_rate(clkit.least_bytes, clkit.ms, copy_rate)
        times = [
            entry.ms
            for name, entry in self.entries.items()
            if name != CLKIT and baseline in (name, FASTEST_PEER) and isinstance(entry, Measurement)
        ]
        return min(times) / clkit.ms if times else None

    def cost_against(self, main: "Row") -> float | None:
        """clkit's time an element, over that at the main size."""
        here, there = self.clkit(), main.clkit()
        return here.ms / prod(self.shape) / (there.ms / prod(main.shape)) if here and there else None


@dataclass
class Results:
    device: Device
    copy_rate: float  # GB/s
    rows: list[Row] = field(default_factory=list)
    overheads: dict[str, Overhead | Missing] = field(default_factory=dict)

    def all_rows(self) -> list[Row]:
        return [row for main in self.rows for row in (main, *main.neighbours)]

    def missing(self) -> dict[str, Missing]:
        entries: dict[str, object] = {
            f"{name} on {row.title()}": entry
            for row in self.all_rows()
            for name, entry in row.entries.items()
        }
        entries.update(self.overheads)
        return {what: entry for what, entry in entries.items() if isinstance(entry, Missing)}


def share_of_copy_rate(bytes_moved: float, ms: float, copy_rate: float) -> float:
    return bytes_moved / ms / 1e6 / copy_rate if ms else 0
