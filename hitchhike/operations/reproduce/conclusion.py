"""The second half of a reproduction: verdicts, report and figures, from its runs alone."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from hitchhike.model import progress
from hitchhike.model.errors import InputError
from hitchhike.results import html, outputs, paper
from hitchhike.results.paper import checks, report
from hitchhike.results.paper.charts import Chart
from hitchhike.results.rows import Row


@dataclass(frozen=True)
class Conclusion:
    reproduction: paper.Reproduction
    verdicts: list[paper.Verdict]
    checks: list[checks.Check]
    report: Path

    @property
    def succeeded(self) -> bool:
        """A modelled claim that differs speaks of the model, and is no failure of this lab."""
        differs = any(v.word == "differs" and not v.modelled for v in self.verdicts)
        failed = self.reproduction.failed or any(check.word == "failed" for check in self.checks)
        return not (differs or failed)


def conclude(directory: Path, *, out: Path | None = None) -> Conclusion:
    """Write report.html, the verdicts, the checks and the figures, by default beside the runs."""
    whole, out = paper.read(directory), out or directory
    verdicts, checked, page = paper.judge(whole), checks.judge(whole), out / "report.html"
    try:
        outputs.make_folder(out / "figures", run=directory)
        _write(out / "verdicts.json", list(map(report.row, verdicts)), {"claim", "holds_from"})
        if checked:
            _write(out / "checks.json", list(map(asdict, checked)), {"says", "finding"})
        with progress.step("Drawing the figures"):
            blocks = paper.blocks(whole, verdicts, checked, beside=out)
            html.write(page, paper.title(whole, verdicts), blocks)
            for chart in html.walk(blocks):
                if isinstance(chart, Chart) and not chart.empty:
                    chart.save(out / "figures" / f"{chart.name}.pdf")
    except OSError as error:
        remedy = f"Write elsewhere: hitchhike reproduce --report {directory} --out DIR"
        raise InputError(f"cannot write: {error.strerror}", remedy, place=str(out)) from None
    return Conclusion(whole, verdicts, checked, page)


def _write(file: Path, rows: list[Row], keys: set[str]) -> None:
    """Store some rows. They may replace a file only if all of its rows have these keys."""

    def is_ours(contents: bytes) -> bool:
        try:
            old = json.loads(contents)
            return isinstance(old, list) and all(row.keys() >= keys for row in old)
        except (ValueError, AttributeError, RecursionError):
            return False

    outputs.write(file, f"{json.dumps(rows, indent=2)}\n".encode(), is_ours)
