"""Results as Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import geometric_mean

from measure import Measurement
from model import CLKIT, COPY_RATE, FASTEST_PEER, Goal, describe
from overheads import Overhead
from results import NEIGHBOUR_COST_LIMIT, Results, Row, share_of_copy_rate
from worker import Missing


def markdown(results: Results) -> str:
    device = results.device
    sections = [
        f"{device.name}, {device.compute_units} compute units, driver {device.driver}; "
        f"copy rate {results.copy_rate:.0f} GB/s.",
        speed_table(results),
        neighbour_table(results),
        overhead_table(results),
        kernel_table(results),
        "\n".join(f"- {what}: {entry}" for what, entry in results.missing().items()),
    ]
    return "\n\n".join(filter(None, sections))


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = list(rows)
    lines = [heading, ["---"] * len(heading), *body] if body else []
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def verdict(met: bool | None) -> str:
    return {True: "met", False: "**missed**", None: "not measured"}[met]


def time_cell(entry: Measurement | Missing) -> str:
    if isinstance(entry, Missing):
        return "FAILED" if entry.failed else "skipped"
    return figure(entry.ms) + (f" at {entry.detail}" if entry.detail else "")


def peers_cell(row: Row, copy_rate: float) -> str:
    cells = []
    for name, entry in row.entries.items():
        if name != CLKIT:
            speed = row.speed_over(name, copy_rate)
            cells.append(f"{name} {time_cell(entry)}" + (f" (**{speed:.2f}×**)" if speed else ""))
    return ", ".join(cells)


def goal_cell(goal: Goal, speed: float | None) -> str:
    wanted = {COPY_RATE: f"{goal.factor:.0%}", FASTEST_PEER: f"{goal.factor:g}×"}.get(
        goal.baseline, f"{goal.factor:g}× {goal.baseline}"
    )
    return f"{wanted}: {verdict(None if speed is None else speed >= goal.factor)}"


def speed_table(results: Results) -> str:
    def cells(row: Row) -> list[str]:
        share = row.speed_over(COPY_RATE, results.copy_rate)
        return [
            row.title(),
            time_cell(row.entries[CLKIT]),
            f"{share:.0%}" if share else "",
            peers_cell(row, results.copy_rate),
            *(
                goal_cell(goal, row.speed_over(goal.baseline, results.copy_rate)) if goal else ""
                for goal in (row.must, row.aim)
            ),
        ]

    heading = ["Job", "clkit, ms", "Of copy rate", "Peers, ms (clkit's lead)", "Must", "Aim"]
    rows = [cells(row) for row in results.all_rows() if row.must or len(row.entries) > 1]
    return table(heading, [*rows, *mean_rows(results)])


def mean_rows(results: Results) -> Iterator[list[str]]:
    for name, goal in {row.name: row.mean_must for row in results.rows if row.mean_must}.items():
        speeds = [
            row.speed_over(goal.baseline, results.copy_rate) for row in results.rows if row.name == name
        ]
        if all(speeds):
            mean = geometric_mean(filter(None, speeds))
            yield [
                f"{name}, geometric mean of {len(speeds)}",
                "",
                "",
                f"**{mean:.2f}×**",
                goal_cell(goal, mean),
                "",
            ]


def neighbour_table(results: Results) -> str:
    def cells(main: Row) -> list[str]:
        costs = [row.cost_against(main) for row in main.neighbours]
        sizes = [
            f"{describe(row.shape)}: " + (f"{cost:.2f}" if cost else "no result")
            for row, cost in zip(main.neighbours, costs, strict=True)
        ]
        if any(row.must for row in main.neighbours):
            return [main.title(), ", ".join(sizes), "held to its peer"]
        met = max(filter(None, costs)) <= NEIGHBOUR_COST_LIMIT if all(costs) else None
        return [main.title(), ", ".join(sizes), verdict(met)]

    heading = ["Job", "Cost an element at neighbouring sizes", f"At most {NEIGHBOUR_COST_LIMIT}"]
    return table(heading, (cells(row) for row in results.rows if row.neighbours))


def overhead_table(results: Results) -> str:
    rows = (
        [
            name,
            figure(entry.ms),
            figure(entry.baseline_ms),
            f"{entry.excess:.1f} {entry.unit}",
            f"{entry.limit:g} {entry.unit}: {verdict(entry.excess <= entry.limit)}",
        ]
        for name, entry in results.overheads.items()
        if isinstance(entry, Overhead)
    )
    return table(["Overhead", "With, ms", "Baseline, ms", "Excess", "At most"], rows)


def kernel_table(results: Results) -> str:
    rows = (
        [
            row.title(),
            kernel["label"],
            f"{kernel['calls']:g}",
            figure(kernel["ms"]),
            f"{share_of_copy_rate(kernel['bytes'], kernel['ms'], results.copy_rate):.0%}",
        ]
        for row in results.all_rows()
        if (clkit := row.clkit())
        for kernel in clkit.kernels
    )
    return table(["Job", "Kernel", "Launches", "Device ms", "Of copy rate"], rows)
