"""The signs that fio's figures are not to be believed. Each is enough alone."""

import re

from hitchhike.model.trial import Output
from hitchhike.workloads.fio.reports.report import Job

_FATAL = re.compile(
    r"got signal=|io_u error|^verify:|terminating on signal|fio: pid=\d+, err=", re.MULTILINE
)


def worker_failed(output: Output) -> bool:
    return bool(_FATAL.search(output.stderr) or _FATAL.search(output.stdout))


def problem(jobs: list[Job], exit_code: int, worker_failed: bool) -> str | None:
    if exit_code:
        return f"fio exited with {exit_code}"
    if not jobs:
        return "fio printed no complete report: it is missing, cut short or malformed"
    if errors := [job.error for job in jobs if job.error]:
        return f"a fio job ended with error {errors[0]}"
    if worker_failed:
        return "a fio worker failed"
    if not all(job.flows for job in jobs):
        return "a fio job did no I/O"
    return None


def said(output: Output) -> list[str]:
    """Return fio's own first words on what went wrong."""
    if output.stderr.strip():
        return output.stderr.strip().splitlines()[:4]
    lines = output.stdout.partition("{")[0].strip().splitlines()
    return ([line for line in lines if _FATAL.search(line)] or lines)[:4]
