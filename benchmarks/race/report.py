"""The outcomes as Markdown tables and as a chart."""

import statistics
from pathlib import Path

import matplotlib
from contest import Outcome
from matplotlib.figure import Figure
from peers import PEERS


def by_group(outcomes: list[Outcome]) -> dict[str, list[Outcome]]:
    return {group: [o for o in outcomes if o.group == group] for group in dict.fromkeys(o.group for o in outcomes)}


def mean_ratio(outcomes: list[Outcome]) -> float:
    return statistics.geometric_mean(outcome.ratio for outcome in outcomes)


def tables(outcomes: list[Outcome]) -> str:
    def time_text(micros: float) -> str:
        return f"{micros:,.0f}" if micros >= 100 else f"{micros:.1f}"

    lines = []
    for group, members in by_group(outcomes).items():
        peers = [peer for peer in PEERS if any(peer in o.peers or peer in o.wrong for o in members)]
        costs = [o.lapwing_fp32 / o.lapwing for o in members if o.lapwing_fp32]
        rows = [[group, *peers, "Lapwing", "Ratio"]]
        for o in members:
            cells = [time_text(o.peers[p]) if p in o.peers else "wrong" if p in o.wrong else "" for p in peers]
            rows.append([o.name, *cells, time_text(o.lapwing), f"{o.ratio:.2f}"])
        rows.append(["geometric mean", *[""] * (len(peers) + 1), f"**{mean_ratio(members):.2f}**"])
        if len(costs) == len(members):
            column = ["With `fp32`", *(time_text(o.lapwing_fp32 or 0) for o in members)]
            column.append(f"{statistics.geometric_mean(costs) - 1:+.0%}")
            rows = [[*row, cell] for row, cell in zip(rows, column, strict=True)]
        rows.insert(1, ["---", *["--:"] * (len(rows[0]) - 1)])
        lines += [*(f"| {' | '.join(row)} |" for row in rows), ""]
    return "\n".join(lines)


def draw_chart(outcomes: list[Outcome], title: str, path: Path) -> None:
    """A bar for each outcome, from parity."""
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lapwing", "font.size": 9})
    groups = by_group(outcomes)
    columns = min(3, len(groups))
    rows = -(-len(groups) // columns)
    height = 0.24 * max(len(members) for members in groups.values()) + 1
    figure = Figure(figsize=(3.7 * columns, rows * height), layout="constrained")
    figure.suptitle(title)
    for place, (group, members) in enumerate(groups.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        colours = ["#2a7f62" if o.ratio >= 1 else "#c0392b" for o in members]
        # A loss is drawn from its ratio up to parity, so that its label is on the right too.
        starts, lengths = [min(1, o.ratio) for o in members], [abs(o.ratio - 1) for o in members]
        bars = axes.barh([o.name for o in members], lengths, left=starts, color=colours)
        axes.bar_label(bars, [f"{o.ratio:.2f}" for o in members], padding=2)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_xlim(min(0.9, min(o.ratio for o in outcomes) - 0.6), max(o.ratio for o in outcomes) * 1.2)
        axes.set_title(f"{group}: {mean_ratio(members):.2f}x")
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})
