"""The tokenizers of a study, grouped by the lower bound that they share."""

from typing import NamedTuple

from bpetools.metrics.core.columns import Row
from bpetools.report.view import View


class SharedBound(NamedTuple):
    """The runs that were trained on one text, which is split in one way."""

    label: str
    bounds: dict[int, float]  # by ascending size
    runs: dict[str, list[Row]]  # each run's rows of `optimality`, by ascending size


def shared_bounds(view: View) -> list[SharedBound]:
    """Of the runs that are drawn. Those with a featured run come first."""
    rows_by_run: dict[str, list[Row]] = {}
    for row in sorted(view.rows("optimality"), key=lambda row: row["vocab_size"]):
        if row["gap"] is not None and row["run"] in view.drawn:
            rows_by_run.setdefault(row["run"], []).append(row)
    groups: dict[tuple[tuple[int, float], ...], dict[str, list[Row]]] = {}
    for run, rows in rows_by_run.items():
        bounds = tuple((row["vocab_size"], row["lower_bound"]) for row in rows)
        groups.setdefault(bounds, {})[run] = rows
    featured = {row["run"] for row in view.featured}
    shared = [SharedBound(_label(runs), dict(bounds), runs) for bounds, runs in groups.items()]
    return sorted(shared, key=lambda group: featured.isdisjoint(group.runs))


def _label(runs: dict[str, list[Row]]) -> str:
    """The parts that the runs' names have in common: their mix, and any setting of the text."""
    first, *others = (run.split("-") for run in runs)
    common = [part for part in first if all(part in parts for parts in others)]
    return "-".join(common) or str(next(iter(runs.values()))[0]["mix"])
