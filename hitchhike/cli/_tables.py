"""Printing plans and results: tables for people, CSV and JSON for programs."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from hitchhike.model import progress
from hitchhike.model.text import shown
from hitchhike.model.units import format_duration
from hitchhike.results import cells, expectations, profiles, ranking, rows, tables, typeset
from hitchhike.results.comparison import Comparison
from hitchhike.results.rundir import Run
from hitchhike.results.terminal import print_table, print_tables

if TYPE_CHECKING:  # `show` need not wait for the planner and the workloads to load.
    from hitchhike.operations.plan import Preview

_TOP_FUNCTIONS = 10
_MOST_PROFILES = 6
_FOR_PROGRAMS = ("csv", "json")
_FOR_DOCUMENTS = {"markdown": typeset.markdown, "latex": typeset.latex}


def print_rows(found: list[rows.Row], form: str) -> None:
    if form == "json":
        # As `indent` would have it, which takes five times as long. Rows are flat.
        members = (json.dumps(row, separators=(",\n    ", ": "))[1:-1] for row in found)
        objects = ",\n".join(f"  {{\n    {text}\n  }}" for text in members)
        print(f"[\n{objects}\n]" if found else "[]")
    else:
        rows.write_csv(found, sys.stdout)


def print_plan(preview: "Preview") -> None:
    plan = preview.plan
    print(shown(tables.shared(plan)), end="\n\n")
    print_tables(tables.planned(plan))
    print(f"\nCells: {len(plan.cells):,}. Repeats: {plan.repeat:,}. Trials: {plan.trials:,}.")
    if preview.seconds is None:
        print("Time: as long as your program takes.")
    else:
        print(f"Time: about {format_duration(preview.seconds)} per host, builds aside.")
    print(f"Overwrites: {', '.join(map(shown, preview.overwrites)) or 'nothing'}.")


def print_run(
    *runs: Run,
    counted: Run | None = None,
    trials: bool = False,
    form: str = "table",
    metrics: Sequence[str] = (),
) -> None:
    several = len(runs) > 1
    outcomes = [
        (f"{run.path}: " if several else "", o) for run in runs for o in expectations.check(run)
    ]
    if form in _FOR_PROGRAMS:
        each = {str(r.path): rows.trials(r) if trials else rows.cells(r, counted) for r in runs}
        print_rows(rows.together(each) if several else each.popitem()[1], form)
    else:
        results = cells.gather_all(runs) if several else cells.gather(runs[0], counted)
        first = (tables.trials if trials else tables.summary)(results, metrics)
        if form in _FOR_DOCUMENTS:
            _typeset([first], form)
        else:
            whole = not trials and not metrics
            more = [*tables.others(results), *ranking.asked(results)] if whole else []
            for run in runs:
                print(shown((f"{run.path}: " if several else "") + tables.shared(run.plan)))
            print()
            print_tables(first, *more, remarks=[f"{run}{outcome}" for run, outcome in outcomes])
            if whole:
                _print_top_functions(results)
    for whose, outcome in outcomes:
        if form != "table" and not outcome.holds:
            progress.say(f"{whose}{outcome}")
    if missing := sum(run.missing for run in runs):
        progress.say(f"Planned trials with no record: {missing}. The run is not complete.")


def _typeset(some: Sequence[tables.Table], form: str) -> None:
    print("\n".join(map(_FOR_DOCUMENTS[form], some)), end="")


def print_profiles(run: Run, *, counted: Run | None, trials: bool, form: str) -> None:
    """Print every function of every cell's profile, or of every trial's."""
    if form in _FOR_PROGRAMS:
        found = profiles.trial_rows(run) if trials else profiles.cell_rows(run, counted)
        if not found:
            raise profiles.absent(run)
        print_rows(found, form)
    elif not (titled := profiles.titled(cells.gather(run, counted))):
        raise profiles.absent(run)
    elif form in _FOR_DOCUMENTS:
        _typeset([replace(profiles.table(each), notes=[title]) for title, each in titled], form)
    else:
        print(shown(tables.shared(run.plan)))
        _print_functions(titled)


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
        if form in _FOR_PROGRAMS:
            print_rows(comparison.rows(metrics), form)
        else:
            _typeset(comparison.tables(metrics), form)
        for name, first, second in differences.lines:
            progress.say(f"Differs: {name}: {first} | {second}")
        for note in (*comparison.remarks(metrics), *differences.notes):
            progress.say(note)
        return
    figures = comparison.tables(metrics)
    print(shown(f"A: {comparison.first.path}\nB: {comparison.second.path}"), end="\n\n")
    print_tables(*figures, differences)
