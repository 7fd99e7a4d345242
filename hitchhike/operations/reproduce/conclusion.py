"""The second half of a reproduction: verdicts, report and figures, from its runs alone."""

import json
from dataclasses import dataclass
from pathlib import Path

from hitchhike.model import progress
from hitchhike.model.errors import InputError
from hitchhike.results import html, outputs, paper
from hitchhike.results.paper import report
from hitchhike.results.paper.charts import Chart


@dataclass(frozen=True)
class Conclusion:
    reproduction: paper.Reproduction
    verdicts: list[paper.Verdict]
    report: Path

    @property
    def succeeded(self) -> bool:
        return not self.reproduction.failed and all(v.word != "differs" for v in self.verdicts)


def conclude(directory: Path, *, out: Path | None = None) -> Conclusion:
    """Write report.html, verdicts.json and figures/*.pdf, by default beside the runs."""
    whole, out = paper.read(directory), out or directory
    verdicts, page = paper.judge(whole), out / "report.html"
    try:
        outputs.make_folder(out / "figures", run=directory)
        rows = json.dumps(list(map(report.row, verdicts)), indent=2)
        outputs.write(out / "verdicts.json", f"{rows}\n".encode(), _are_verdicts)
        with progress.step("Drawing the figures"):
            blocks = paper.blocks(whole, beside=out)
            html.write(page, paper.title(whole), blocks)
            for chart in html.walk(blocks):
                if isinstance(chart, Chart) and not chart.empty:
                    chart.save(out / "figures" / f"{chart.name}.pdf")
    except OSError as error:
        remedy = f"Write elsewhere: hitchhike reproduce --report {directory} --out DIR"
        raise InputError(f"cannot write: {error.strerror}", remedy, place=str(out)) from None
    return Conclusion(whole, verdicts, page)


def _are_verdicts(contents: bytes) -> bool:
    try:
        rows = json.loads(contents)
        return isinstance(rows, list) and all(row.keys() >= {"claim", "holds_from"} for row in rows)
    except (ValueError, AttributeError, RecursionError):
        return False
