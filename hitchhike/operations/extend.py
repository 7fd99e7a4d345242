"""Extending a run with more repeats or more values. Its trials stay as they are."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from hitchhike import workloads
from hitchhike.experiment import extension
from hitchhike.experiment import plan as planner
from hitchhike.experiment.schema import Experiment
from hitchhike.model import progress
from hitchhike.model.errors import InputError, RefusedError
from hitchhike.model.plan import Plan
from hitchhike.operations import resume
from hitchhike.operations.plan import likely_drives
from hitchhike.results import labels, rundir
from hitchhike.results.rundir import EXPERIMENT, INPUTS, Run
from hitchhike.results.writer import Writer
from hitchhike.runner.fleet import Fleet


def planned(earlier: Run, experiment: Experiment, alone: Plan) -> Plan:
    """Return the plan of a run and of what an experiment adds. `alone` is the experiment's own."""
    resume.refuse(earlier, list(resume.unlike(earlier.plan, alone)))
    try:
        plan = planner.make(experiment, counted=alone.counted, earlier=earlier.plan)
    except RefusedError as error:
        raise RefusedError(error.cause, error.remedy, place=str(earlier.path)) from None
    if plan.trials > planner.MAX_TRIALS:
        cause = f"that makes {plan.trials:,} trials, and the most is {planner.MAX_TRIALS:,}"
        raise InputError(cause, "Start a new run.", place=str(earlier.path))
    _check_unlisted(replace(earlier, plan=plan), extension.unlisted(plan, alone))
    return plan


def _check_unlisted(run: Run, unlisted: list[int]) -> None:
    """`plan` has shown what the experiment overwrites, but not what these cells do."""
    lacking = {trial.cell for host in run.hosts for trial in run.left(host)}.intersection(unlisted)
    workload = workloads.load(run.plan.workload, run.plan.definition)
    for cell in map(run.plan.cells.__getitem__, sorted(lacking)):
        needs = workload.needs(cell)
        if needs.storage.overwrites or likely_drives(workload.mentions(cell, needs)):
            raise RefusedError(
                f"the cell {labels.settings(cell, run.plan.axes)} writes to a drive and would run "
                "again, though the experiment leaves it out",
                "Every cell of a run has as many repeats. List it too, or start a new run.",
                place=str(run.path),
            )
    if lacking:
        progress.say(f"Cells that the experiment leaves out, and that run too: {len(lacking):,}")


def store(
    writer: Writer, earlier: Run, experiment: Experiment, fleet: Fleet, inputs: Mapping[str, Path]
) -> None:
    """Make the run's files those of the larger experiment. After a crash this can be done again."""
    plan, shards = fleet.job.plan, earlier.shards
    if shards is not None:
        if absent := [host for host in earlier.hosts if host not in {h.name for h in fleet.hosts}]:
            cause = f"the hosts divided this run, and {absent[0]} is not among them now"
            raise RefusedError(cause, "Extend it on all its hosts.", place=str(earlier.path))
        shards = fleet.divide(shards)
    writer.add_inputs(
        {n: path for n, path in inputs.items() if not (writer.path / INPUTS / n).exists()}
    )
    if plan != earlier.plan:
        history = [*plan.earlier, earlier.plan.changes]
        name = rundir.earlier_experiment(len(history))
        if not (writer.path / name).exists():
            writer.add_file(name, earlier.contents(EXPERIMENT) or b"")
        writer.add_file(EXPERIMENT, experiment.source)
        writer.add_plan(replace(plan, earlier=history))
    if shards != earlier.shards:
        writer.set_shards(shards)
    progress.say(f"Trials that the run lacks: {rundir.read(writer.path).missing:,}")
