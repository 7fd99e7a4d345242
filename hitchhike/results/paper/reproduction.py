"""Reading a folder of the paper's runs, finished or not."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hitchhike.model import drive_models
from hitchhike.model.drive_models import Model
from hitchhike.model.errors import InputError
from hitchhike.results import cells, labels, rundir, samples
from hitchhike.results.cells import Result
from hitchhike.results.paper import catalog, columns, manifest
from hitchhike.results.paper.catalog import Catalog, Figure
from hitchhike.results.paper.manifest import Manifest
from hitchhike.results.rundir import Run


@dataclass(repr=False)
class Site:
    """What one set of verdicts is about: a host, or like hosts that divided the cells."""

    paper: Catalog
    name: str
    facts: dict[str, Any] = field(default_factory=dict)
    drives: dict[str, str | None] = field(default_factory=dict)
    """The model of each device. The one that the figures ran on comes first."""
    timed: dict[str, list[Result]] = field(default_factory=dict)
    counted: dict[str, list[Result]] = field(default_factory=dict)
    model: Model | None = None
    """What all of `timed` was modelled with."""

    @property
    def emulated(self) -> bool:
        runs = (*self.timed.values(), *self.counted.values())
        return bool(self.facts.get("lab")) or any(r.emulated for run in runs for r in run)

    @property
    def basis(self) -> labels.Basis | None:
        return "modelled" if self.model else "emulated" if self.emulated else None

    def results(self, figure: Figure, *, counted: bool = False) -> list[Result]:
        runs = self.counted if counted else self.timed
        return [result for name in figure.experiments for result in runs.get(name, ())]

    def drive(self, device: str) -> str:
        """Return what to call a device."""
        model = self.drives.get(device)
        return f"{device}: {self.paper.drive_of(model) or model}" if model else device


@dataclass(frozen=True, repr=False)
class Reproduction:
    paper: Catalog
    path: Path
    manifest: Manifest
    runs: list[Run]
    sites: list[Site]

    def __repr__(self) -> str:
        return f"<Reproduction in {self.path}>"

    @property
    def figures(self) -> list[Figure]:
        return [figure for figure in self.paper.figure if figure.id in self.manifest.figures]

    @property
    def checked(self) -> Run | None:
        """The run behind the checks, which is no site's."""
        return next((run for run in self.runs if _experiment(run) == catalog.CHECKS), None)

    @property
    def missing(self) -> int:
        return sum(run.missing for run in self.runs)

    @property
    def failed(self) -> int:
        return sum(record.status == "failed" for run in self.runs for record in run.records)


def read(directory: str | os.PathLike[str], paper: Catalog | None = None) -> Reproduction:
    """Read what `reproduce` made, or runs of experiments/paper/ that were made one by one."""
    path, paper = Path(directory), paper or catalog.load()
    stored = manifest.read(path)
    found = map(rundir.read, rundir.find(path)) if rundir.inside(path) or not stored else ()
    order = list(catalog.experiments(paper.figure))
    if stored and stored.reference:  # Elsewhere a run of that name is the user's own.
        order.append(catalog.CHECKS)
    # Of two runs of one experiment, the later stands.
    latest = {
        (order.index(_experiment(run)), run.plan.counted, run.plan.modelled): run
        for run in sorted(found, key=lambda run: run.started or "")
        if _experiment(run) in order
    }
    runs = [latest[key] for key in sorted(latest)]
    if not (stored or runs):
        raise InputError(
            "none of the paper's experiments was run here",
            "Name a directory that `hitchhike reproduce` made.",
            place=str(path),
        )
    sites = _sites(paper, [run for run in runs if _experiment(run) != catalog.CHECKS])
    return Reproduction(paper, path, stored or _inferred(paper, runs), runs, sites)


def chosen_or_sample() -> Reproduction:
    """Return the reproduction that `hitchhike notebook` was given, or else a sample."""
    for directory in samples.chosen():
        names = (_experiment(rundir.read_plan(run)) for run in rundir.find(directory))
        if set(names) & set(catalog.experiments(catalog.load().figure)):
            return read(directory)
    print("This is sample data. For your own: hitchhike reproduce, then hitchhike notebook DIR")
    return read(samples.path("paper"))


def _experiment(run: Run) -> str:
    return run.plan.name.partition(".")[0]


def _inferred(paper: Catalog, runs: list[Run]) -> Manifest:
    scales, names = {run.plan.name.partition(".")[2] for run in runs}, set(map(_experiment, runs))
    return Manifest(
        scale="quick" if "quick" in scales else "lab" if "lab" in scales else "paper",
        figures=[f.id for f in paper.figure if names.intersection(f.experiments)],
    )


def _sites(paper: Catalog, runs: list[Run]) -> list[Site]:
    facts: dict[str, dict[str, Any]] = {}
    drives: dict[str, dict[str, str | None]] = defaultdict(dict)
    for run in runs:
        for host in run.hosts:
            known = run.provenance(host)
            facts[host] = known | facts.get(host, {})
            for device, drive in known.get("drives", {}).items():
                drives[host].setdefault(device, drive.get("model"))
    alike = defaultdict(list)
    for host, known in facts.items():
        kind = (known.get("cpu"), known.get("cpus"), *sorted(drives[host].items()))
        alike[kind if any(run.shards for run in runs) else (host,)].append(host)
    sites = [Site(paper, ", ".join(h), facts[h[0]], drives[h[0]]) for h in alike.values()]
    results = [result for run in runs for result in cells.gather(columns.added(run))]
    found = [
        each
        for site, hosts in zip(sites, alike.values(), strict=True)
        for each in with_results(site, [result for result in results if result.host in hosts])
    ]
    return found or [Site(paper, "")]


def with_results(site: Site, results: list[Result]) -> list[Site]:
    """Return the site with its cells. It is several if their times are of several kinds."""
    timed = defaultdict(list)
    for result in results:
        if not result.run.plan.counted:
            timed[_model(result)].append(result)
    site = replace(site, counted=_by_experiment(r for r in results if r.run.plan.counted))
    found = [
        replace(_under(site, model, named=len(timed) > 1), timed=_by_experiment(own))
        for model, own in timed.items()
    ]
    return found or [site]


def _under(site: Site, model: Model | None, *, named: bool) -> Site:
    """Return the site as a model makes it. `named` tells it from the same host under another."""
    if not model:
        return site
    # With a figure of the user's own, it is no longer the drive that it is named for.
    drive = model.drive_model if model.drive_model in drive_models.NAMED else "modelled"
    name = f"{site.name} ({labels.settings(model._asdict())})" if named else site.name
    return replace(site, name=name, drives=dict.fromkeys(site.drives, drive), model=model)


def _model(result: Result) -> Model | None:
    if not result.run.plan.modelled:
        return None
    return Model(**{name: result.cell[name] for name in Model._fields})


def _by_experiment(results: Iterable[Result]) -> dict[str, list[Result]]:
    found = defaultdict(list)
    for result in results:
        found[_experiment(result.run)].append(result)
    return {name: _once(own) for name, own in found.items()}


def _once(results: Iterable[Result]) -> list[Result]:
    """Return each cell from the host that has the most trials of it, in the plan's order."""
    best = {result.index: result for result in sorted(results, key=Result.count)}
    return [best[index] for index in sorted(best)]
