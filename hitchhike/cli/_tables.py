"""Printing plans and results: tables for people, CSV and JSON for programs."""

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hitchhike.model import progress
from hitchhike.model.text import shown
from hitchhike.model.units import format_duration
from hitchhike.results import cells, expectations, profiles, ranking, rows, tables
from hitchhike.results.comparison import Comparison
from hitchhike.results.rundir import Run
from hitchhike.results.terminal import print_table, print_tables

if TYPE_CHECKING:  # `show` need not wait for the planner and the workloads to load.
    from hitchhike.operations.plan import Preview

_TOP_FUNCTIONS = 10
_MOST_PROFILES = 6


def print_rows(found: list[rows.Row], form: str) -> None:
    if form == "json":
        print(json.dumps(found, indent=2))
    else:
        rows.write_csv(found, sys.stdout)


def print_plan(preview: "Preview") -> None:
    plan = preview.plan
    print(shown(tables.shared(plan)), end="\n\n")
    print_tables(tables.planned(plan))
    print(f"\nCells: {len(plan.cells):,}. Repeats: {plan.repeat:,}. Trials: {plan.trials:,}.")
    print(f"Time: about {format_duration(preview.seconds)} per host, builds aside.")
    print(f"Overwrites: {', '.join(map(shown, preview.overwrites)) or 'nothing'}.")


def print_run(
    run: Run,
    *,
    counted: Run | None = None,
    trials: bool = False,
    form: str = "table",
    metrics: Sequence[str] = (),
) -> None:
    outcomes = expectations.check(run)
    if form == "table":
        results = cells.gather(run, counted)
        first = (tables.trials if trials else tables.summary)(results, metrics)
        more = [] if trials or metrics else [*tables.others(results), *ranking.asked(results)]
        print(shown(tables.shared(run.plan)), end="\n\n")
        print_tables(first, *more, remarks=list(map(str, outcomes)))
        if not trials and not metrics:
            _print_top_functions(results)
    else:
        print_rows(rows.trials(run) if trials else rows.cells(run, counted), form)
        for outcome in outcomes:
            if not outcome.holds:
                progress.say(str(outcome))
    if run.missing:
        progress.say(f"Planned trials with no record: {run.missing}. The run is not complete.")


def print_profiles(run: Run, *, counted: Run | None, trials: bool, form: str) -> None:
    """Print every function of every cell's profile, or of every trial's."""
    if form != "table":
        found = profiles.trial_rows(run) if trials else profiles.cell_rows(run, counted)
        if not found:
            raise profiles.absent(run)
        print_rows(found, form)
    elif titled := profiles.titled(cells.gather(run, counted)):
        print(shown(tables.shared(run.plan)))
        _print_functions(titled)
    else:
        raise profiles.absent(run)


def _print_top_functions(results: Sequence[cells.Result]) -> None:
    if titled := profiles.titled(results):
        _print_functions(titled[:_MOST_PROFILES], _TOP_FUNCTIONS)
        print("\n`show --profile` has every cell and function, and `report` the flame graphs.")


def _print_functions(
    titled: Sequence[tuple[str, profiles.Profile]], most: int | None = None
) -> None:
    for title, profile in titled:
        table = profiles.table(profile, most)
        print(f"\n{shown(title)}\n")
        print_table(table.headings, table.lines, table.left)


def print_comparison(comparison: Comparison, form: str, metrics: Sequence[str]) -> None:
    differences = comparison.differences()
    if form != "table":
        print_rows(comparison.rows(metrics), form)
        for name, first, second in differences.lines:
            progress.say(f"Differs: {name}: {first} | {second}")
        for note in (*comparison.remarks(metrics), *differences.notes):
            progress.say(note)
        return
    figures = comparison.tables(metrics)
    print(shown(f"A: {comparison.first.path}\nB: {comparison.second.path}"), end="\n\n")
    print_tables(*figures, differences)
