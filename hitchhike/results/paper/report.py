"""The report of a reproduction: the verdicts, each figure, and the runs behind them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from hitchhike.results import cells, labels, report, rows, tables
from hitchhike.results.html import Block, Section
from hitchhike.results.paper import catalog, charts, checks, verdicts, wording
from hitchhike.results.paper.catalog import Figure
from hitchhike.results.paper.reproduction import Reproduction, Site
from hitchhike.results.paper.standing import Prospect
from hitchhike.results.paper.verdicts import Verdict, Word
from hitchhike.results.stats import Estimate
from hitchhike.results.tables import Table, Tone

_TONES: dict[Word, Tone] = {"holds": "good", "differs": "bad", "not testable here": "muted"}
_CHECK_TONES: dict[checks.Word, Tone] = {"passed": "good", "failed": "bad", "not run yet": "muted"}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SCALES = {
    "paper": "The experiments ran at the paper's scale.",
    "lab": "The experiments ran at the lab's scale: short trials on little data.",
    "quick": "This was a quick run: a few points of each figure, one short trial each.",
}
_MODEL = (
    "These times are modelled, and no hardware was measured. The model leaves out cache misses, "
    "MMIO, lock contention and several CPUs. Its one CPU runs every instruction in the same time, "
    "and its drive is a link and some channels. A verdict marked as modelled says what follows "
    "from the real kernel's instructions on that machine."
)
_METHOD = (
    "Verdicts use the paper's accounting, in which fio treats a whole Hitchhike request as one I/O "
    "and each read of the other engines as one. That spares Hitchhike most of fio's own cost, so "
    "the figure with both sides accounted alike stands beside it. In the charts, Hitchhike is "
    "grouped unless it is marked 'per read'.",
    "Latency includes submission. It is that of a whole group where reads are grouped, and of one "
    "read elsewhere. CPU is the whole host's. Intervals are 95%.",
)
_COUNTING = (
    "Instructions come from a second run, in which the lab VM counts them. The count leaves out "
    "cache misses, MMIO and lock contention, so its ratios are not speed-ups on hardware."
)


def title(whole: Reproduction, found: Sequence[Verdict]) -> str:
    """Return a title that says what the verdicts do. Arithmetic alone reproduces nothing."""
    if all(v.word == "not testable here" or v.claim.predicted for v in found):
        return f"{whole.paper.title}: no measured claim could be tested here"
    counts = Counter(verdict.word for verdict in found)
    modelled = any(verdict.modelled for verdict in found)
    if counts["holds"] == len(found) and not modelled:
        some = len(whole.figures) < len(whole.paper.figure)
        part = f": {', '.join(one.name for one in whole.figures)}" if some else ","
        return f"{whole.paper.title}{part} reproduced"
    words = [f"{counts['holds']} of {len(found)} claims hold"]
    if differing := counts["differs"]:
        words.append(f"{differing} {'differs' if differing == 1 else 'differ'}")
    if untested := counts["not testable here"]:
        words.append(f"{untested} not testable here")
    where = ", on a model" if modelled else ""
    return f"{whole.paper.title}{where}: {', '.join(words)}"


def blocks(
    whole: Reproduction,
    found: Sequence[Verdict],
    outcomes: Sequence[checks.Check],
    *,
    beside: Path | None = None,
) -> list[Block]:
    """Return the whole report. `beside` is the folder that it will be in, for links."""
    method = [*_METHOD, _COUNTING] if any(site.counted for site in whole.sites) else _METHOD
    parts: list[Block] = [*state(whole), *filter(None, map(_described, whole.sites))]
    parts += [Section("Checks", [each]) for each in checked(outcomes)]
    parts.append(Section("Verdicts", [*method, *summary(whole, found)]))
    parts += [_section(whole, one, found) for one in whole.figures]
    return [*parts, Section("Runs", list(_runs(whole, beside)))]


def overview(whole: Reproduction) -> Section:
    """Return the verdicts, for a notebook."""
    judged = summary(whole, verdicts.judge(whole))
    return Section("Verdicts", [*state(whole), *checked(checks.judge(whole)), *judged])


def checked(found: Sequence[checks.Check]) -> list[Table]:
    """Return the table of the checks, if there are any."""
    headings = ["result", "check", "found"]
    lines = [[check.word, check.says, check.finding] for check in found]
    tones = [_CHECK_TONES[check.word] for check in found]
    return [Table(headings, lines, headings, tones=tones)] if found else []


def outlook(found: Sequence[Prospect]) -> Table:
    """Return which claims a testbed can decide, and why not the others."""
    marks = _marks(prospect.obstacle for prospect in found if prospect.obstacle)
    headings = ["can decide", "figure", "claim"]
    lines = [
        [
            f"no {marks[each.obstacle]}" if each.obstacle else "yes",
            each.claim.figure,
            each.claim.says,
        ]
        for each in found
    ]
    return Table(headings, lines, headings, [f"{mark} {why}" for why, mark in marks.items()])


def _marks(reasons: Iterable[str]) -> dict[str, str]:
    numbered = enumerate(dict.fromkeys(reasons), 1)
    return {reason: str(number).translate(_RAISED) for number, reason in numbered}


def summary(whole: Reproduction, found: Sequence[Verdict]) -> Iterator[str | Table]:
    for site in whole.sites:
        own = [verdict for verdict in found if verdict.site is site]
        yield table(own)
        yield _tally(own)


def section(whole: Reproduction, *names: str) -> Section:
    """Return some figures with their claims, for a notebook. `9` is 9a to 9d."""
    found, wanted = verdicts.judge(whole), whole.paper.figures(names)
    parts: list[Block] = [_section(whole, one, found) for one in wanted if one in whole.figures]
    absent = [one.name for one in wanted if one not in whole.figures]
    return Section("", [*parts, f"Not in this run: {', '.join(absent)}."] if absent else parts)


def figure(whole: Reproduction, name: str) -> list[charts.Chart]:
    """Return a figure's charts, to change or to save."""
    return [chart for one in whole.paper.figures([name]) for chart in _charts(whole, one)]


def state(whole: Reproduction) -> list[str]:
    """Say how far the reproduction has come, and how it departs from the paper."""
    words = [_SCALES[whole.manifest.scale], f"Trials: {cells.tally(whole.runs)}."]
    left_out = whole.manifest.left_out
    begun = {name for site in whole.sites for name in site.timed} | left_out.keys()
    if waiting := [name for name in catalog.experiments(whole.figures) if name not in begun]:
        words.append(f"Not begun: {', '.join(waiting)}.")
    reasons = [
        f"{name} was left out: {' '.join(why.splitlines())}" for name, why in left_out.items()
    ]
    model = [_MODEL] if any(site.model for site in whole.sites) else []
    return [*model, " ".join(words), *whole.manifest.notes, *reasons]


def _tally(found: Sequence[Verdict]) -> str:
    counts = Counter(verdict.word for verdict in found)
    words = ", ".join(f"{word}: {counts[word]}" for word in get_args(Word))
    site = found[0].site.name if found else ""
    claims = f"Claims on {site}" if site else "Claims"
    if any(verdict.modelled for verdict in found):
        claims += " (modelled)"
    return f"{claims}: {len(found)}. {words.capitalize()}."


def table(found: Sequence[Verdict], *, detailed: bool = False) -> Table:
    """Return a line a claim, with the one figure that decides it.

    `detailed` has the figures behind that too, and the claim's source and bound.
    """
    marks = _marks(reason for verdict in found for reason in verdict.reasons)
    bases = labels.bases(verdict.site.basis for verdict in found)
    lines = [_line(verdict, marks, bases, detailed) for verdict in found]
    headings = [name for name in (lines[0] if lines else ()) if any(ln[name] for ln in lines)]
    return Table(
        headings,
        [[line[name] for name in headings] for line in lines],
        left=headings,
        notes=[f"{mark} {reason}" for reason, mark in marks.items()],
        bases=bases,
        tones=[_TONES[verdict.word] for verdict in found],
    )


def _line(
    verdict: Verdict, marks: Mapping[str, str], bases: Sequence[labels.Basis], detailed: bool
) -> dict[str, str]:
    """Return one claim's cells, by heading."""
    claim = verdict.claim
    deciding = verdicts.deciding(claim, verdict.ours)
    finer = wording.finer(claim, deciding)
    has_pairs = detailed and len(verdict.ours) > 1
    return {
        "verdict": " ".join([_word(verdict), *(marks[reason] for reason in verdict.reasons)]),
        "figure": "" if detailed else claim.figure,
        "claim": claim.says,
        "source": f"§{claim.section}, {claim.drive}" if detailed else "",
        "paper": wording.paper(claim),
        "holds at": wording.accepted(claim, finer) if detailed else "",
        labels.marked("ours", bases, "\n"): wording.figures(claim, deciding, finer) or "-",
        "all pairs": wording.figures(claim, verdict.ours) if has_pairs else "",
        labels.marked("like for like", bases, "\n"): _like_for_like(verdict, detailed),
        "beside it": verdict.per_core,
        # Of an emulated host they are all that means anything.
        "instructions": _instructions(verdict) if detailed or "emulated" in bases else "",
    }


def _word(verdict: Verdict) -> str:
    decided = verdict.word != "not testable here"
    return f"{verdict.word} (modelled)" if decided and verdict.modelled else verdict.word


def row(verdict: Verdict) -> rows.Row:
    """Return a verdict for programs."""
    claim = verdict.claim
    named: dict[str, Any] = {name: getattr(claim, name) for name in ("figure", "section", "drive")}
    return named | {
        "claim": claim.says,
        "host": verdict.site.name,
        "verdict": verdict.word,
        "paper": claim.paper,
        "holds_from": claim.accepted[0],
        "holds_to": claim.accepted[1],
        "deciding": next((e.value for e in verdicts.deciding(claim, verdict.ours)), None),
        "ours": [estimate.value for estimate in verdict.ours],
        "like_for_like": {k: [e.value for e in v] for k, v in verdict.like_for_like.items()},
        "instructions_saving": verdict.savings,
        "emulated": verdict.site.emulated,
        "modelled": verdict.modelled,
        "notes": verdict.reasons,
    }


def _like_for_like(verdict: Verdict, detailed: bool) -> str:
    """Without `detailed` it is one figure, with both sides accounted per read."""
    claim, found = verdict.claim, verdict.like_for_like
    if not detailed:
        one = verdicts.deciding(claim, found.get("per-read", []))
        return wording.figures(claim, [Estimate(estimate.value) for estimate in one])
    return "\n".join(f"{wording.figures(claim, own)}, {name}" for name, own in found.items())


def _instructions(verdict: Verdict) -> str:
    lines = []
    for accounting, savings in verdict.savings.items():
        text = f"{wording.times(savings)} fewer"
        if max(savings) < 1:
            text = f"{wording.times([1 / saving for saving in savings])} more"
        lines.append(text if accounting == "paper" else f"{text}, {accounting}")
    return "\n".join(lines)


def _described(site: Site) -> str:
    if not site.facts:
        return ""
    cpu = f"{site.model.cpu_speed:g} instructions per ns" if site.model else site.facts.get("cpu")
    known = [cpu, f"Linux {site.facts.get('kernel', '?').split()[0]}"]
    return f"Host {site.name}: {'; '.join(filter(None, [*known, *map(site.drive, site.drives)]))}."


def _charts(whole: Reproduction, one: Figure) -> list[charts.Chart]:
    return [c for site in whole.sites for c in charts.of(site, one, named=len(whole.sites) > 1)]


def _section(whole: Reproduction, one: Figure, found: Sequence[Verdict]) -> Section:
    parts: list[Block] = [f"{one.title}. {one.note}".rstrip(), *_charts(whole, one)]
    for site in whole.sites:
        own = [v for v in found if v.site is site and v.claim.figure == one.id]
        parts += [f"On {site.name}:"] if len(whole.sites) > 1 else []
        parts.append(table(own, detailed=True))
        shown = [result for drawing in one.charts for result in charts.shown(site, one, drawing)]
        reasons = (labels.gist(r.reason) for r in shown if r.reason and not r.count())
        parts += [f"Not drawn: {reason}." for reason in dict.fromkeys(reasons)]
    return Section(one.name, parts)


def _runs(whole: Reproduction, beside: Path | None) -> Iterator[Block]:
    yield "Each is a run directory, which `hitchhike show` and `hitchhike report` take too."
    for run in whole.runs:
        results = cells.gather(run)
        parts: list[Block] = [
            tables.shared(run.plan),
            report.progress(run),
            tables.summary(results),
        ]
        parts += report.origin(run)
        parts.append(Section("Trials", report.evidence(run, beside=beside, room=0), folded=True))
        yield Section(run.path.name, parts, folded=True)
