"""The runs in a text, whichever of its forms fio printed them in."""

from hitchhike.model.text import plain
from hitchhike.workloads.fio.reports import from_json, from_normal, from_terse, interim
from hitchhike.workloads.fio.reports.report import Report, UnreadableError


def read(text: str) -> list[Report]:
    """Return the final report of each run. If fio printed several forms, the fullest counts."""
    text = plain(text)
    forms = [
        interim.final(from_json.read(text)),
        from_normal.read(text),
        interim.final(from_terse.read(text)),
    ]
    # A client prints the first lines of the normal form before the others too.
    whole = [reports for reports in forms if any(report.jobs for report in reports)]
    if not whole:
        return next(filter(None, forms), [])
    fullest, *others = whole
    if any(not _work(reports) <= _work(fullest) for reports in others):
        raise UnreadableError("it holds different runs in different forms, which need a file each")
    return fullest


def _work(reports: list[Report]) -> set[tuple[str, float]]:
    jobs = (job for report in reports for job in report.jobs)
    return {(job.name, flow.seconds) for job in jobs for flow in job.flows.values()}
