"""fio's default output, which is for people. Of a job's options it names four."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator

from hitchhike.workloads.fio.reports import evidence, interim
from hitchhike.workloads.fio.reports.report import (
    DIRECTIONS,
    MIXED,
    NANOSECONDS,
    TOTALS,
    Flow,
    Job,
    Latency,
    Options,
    Report,
    UnreadableError,
)

_FROM_A_SERVER = re.compile(r"<[^<>\s]+> ")
_SECTION = re.compile(
    r"(?P<name>.*): \(g=(?P<group>\d+)\): rw=(?P<rw>\w+), bs=(?P<bs>.*), "
    r"ioengine=(?P<ioengine>.*), iodepth=(?P<iodepth>\d+)"
)
_VERSION = re.compile(r"fio-\d\S*")
_STARTING = re.compile(r"Starting \d+ (process|thread)")
_JOB = re.compile(
    r"(?P<name>.*): \(groupid=(?P<group>\d+), jobs=(?P<threads>\d+)\): "
    r"err= ?(?P<error>-?\d+).*?: pid=(?P<pid>\d+)"
)
_FLOW = re.compile(r"(read|write|trim|mixed) ?: (IOPS|io)=")
_RATES = re.compile(r"IOPS=(\S+), BW=(\S+) \((\S+)\)\((\S+)/(\d+)msec\)")
_RATES_OF_FIO_2 = re.compile(r"io= ?(\S+ ?B), bw= ?(\S+ ?\S*), iops= ?(\S+) ?, runt= ?(\d+)msec")
_LATENCY = re.compile(r"(c?lat) \((\wsec)\): min= ?(\S+) ?, max= ?(\S+) ?, avg= ?(\S+),")
_PERCENTILES = re.compile(r"(c?lat) percentiles \((\wsec)\):")
_PERCENTILE = re.compile(r"(\d+\.?\d*)th=\[ ?(\d+)\]")
_ISSUED = re.compile(r"issued[ \w]*: total=(?:r=)?(\d+)(?:,|/w=)(\d+)(?:,|/d=)(\d+)")
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?) ?([kKMGTP]?)(i?)(B|bit)?(?:/s)?")
_END = "Run status group"


def read(text: str) -> list[Report]:
    """Return the final report of each run."""
    lines = [" ".join(line.split()) for line in text.splitlines()]
    return [report for run in _runs(lines) for report in _reports(run)]


def _runs(lines: list[str]) -> Iterator[list[str]]:
    """Part the lines where fio begins again by listing its sections."""
    start, started, reported = 0, False, False
    for index, line in enumerate(lines):
        # One server may start before the next has listed its sections.
        if _SECTION.fullmatch(line) and (reported or (started and not _FROM_A_SERVER.match(line))):
            yield lines[start:index]
            start, started, reported = index, False, False
        started = started or bool(_STARTING.match(line))
        reported = reported or bool(_JOB.match(line))
    yield lines[start:]


def _reports(lines: list[str]) -> Iterator[Report]:
    from_servers = any(map(_FROM_A_SERVER.match, lines))
    lines = [_FROM_A_SERVER.sub("", line, count=1) for line in lines]
    version = next(filter(_VERSION.fullmatch, lines), None)
    sections = [found for found in map(_SECTION.fullmatch, lines) if found]
    blocks = _blocks(lines)
    # A job's block may be pasted alone. With fio's first lines, its last must be there too.
    ended = bool(blocks) and any(line.startswith((_END, TOTALS)) for line in blocks[-1])
    if (sections and not ended) or not all(map(_is_whole, blocks)):
        yield Report(version)
        return
    for jobs in _final_jobs(blocks, from_servers=from_servers, one_run=bool(sections)):
        _add_options(jobs, sections)
        yield Report(version, jobs)


def _blocks(lines: list[str]) -> list[list[str]]:
    """Return the lines from each job's heading to the next one's."""
    blocks: list[list[str]] = []
    for line in lines:
        if _JOB.match(line):
            blocks.append([])
        if blocks:
            blocks[-1].append(line)
    return blocks


def _is_whole(block: list[str]) -> bool:
    return any(line.startswith("cpu :") for line in block)


def _final_jobs(blocks: list[list[str]], *, from_servers: bool, one_run: bool) -> list[list[Job]]:
    """Return the jobs of each run. An interim report has the same processes as the final one."""
    runs: list[dict[object, Job]] = []
    ended = True
    for index, block in enumerate(blocks):
        job, pid = _job(block)
        key = index if from_servers else (job.name, job.group, pid)
        if not runs or (ended and not one_run and key not in runs[-1]):
            runs.append({})
        if job.name != TOTALS:
            runs[-1][key] = job
        ended = any(line.startswith(_END) for line in block)
    found = [list(jobs.values()) for jobs in runs if jobs]
    return [interim.final_jobs(jobs) for jobs in found] if from_servers else found


def _job(block: list[str]) -> tuple[Job, str]:
    head = _JOB.match(block[0])
    assert head
    job = Job(head["name"], int(head["group"]), int(head["error"]), threads=int(head["threads"]))
    flow = None
    ranked = None  # The latency that a table of percentiles is of, and the table's unit.
    for line in block[1:]:
        if line.startswith(_END):
            break
        try:
            if found := _FLOW.match(line):
                flow = job.flows[found[1]] = _flow(line)
            elif flow and (found := _LATENCY.match(line)):
                _add_summary(flow, found)
            elif flow and (found := _PERCENTILES.match(line)):
                ranked = getattr(flow, found[1]), NANOSECONDS[found[2]]
            elif ranked and line.startswith("|"):
                _add_percentiles(*ranked, line)
            elif found := _ISSUED.match(line):
                _count_exactly(job, [int(count) for count in found.groups()])
            elif line:
                ranked = None
        except (ValueError, KeyError, ArithmeticError):
            raise UnreadableError(f"this line is not as fio prints it: {line}") from None
    if len(job.flows) > 1:
        job.flows.pop(MIXED, None)
    return job, head["pid"]


def _flow(line: str) -> Flow:
    if found := _RATES.search(line):
        iops, rate, other_rate, done, milliseconds = found.groups()
        seconds = int(milliseconds) / 1000
        # Each has three digits or four, and some releases round one of them wrongly.
        rates = [_amount(rate), _amount(other_rate), _amount(done) / seconds]
        return Flow(seconds, _amount(iops), statistics.median(rates))
    if found := _RATES_OF_FIO_2.search(line):
        _, rate, iops, milliseconds = found.groups()
        return Flow(int(milliseconds) / 1000, _amount(iops), _amount(rate, base=1024))
    raise ValueError(line)


def _amount(text: str, base: int = 1000) -> float:
    found = _AMOUNT.fullmatch(text.strip())
    if not found:
        raise ValueError(text)
    power = " KMGTP".index(found[2].upper() or " ")
    amount = float(found[1]) * float(1024 if found[3] else base) ** power
    return amount / 8 if found[4] == "bit" else amount


def _add_summary(flow: Flow, found: re.Match[str]) -> None:
    latency, unit = getattr(flow, found[1]), NANOSECONDS[found[2]]
    latency.least, latency.most, latency.mean = (_amount(x) * unit for x in found.groups()[2:])
    latency.samples, latency.step = flow.ios, unit


def _add_percentiles(latency: Latency, unit: int, line: str) -> None:
    latency.step = max(latency.step, unit)
    for rank, value in _PERCENTILE.findall(line):
        latency.percentiles[float(rank)] = float(value) * unit


def _count_exactly(job: Job, counts: list[int]) -> None:
    issued = dict(zip(DIRECTIONS, counts, strict=True)) | {MIXED: sum(counts)}
    for direction, flow in job.flows.items():
        flow.iops = issued[direction] / flow.seconds


def _add_options(jobs: list[Job], sections: list[re.Match[str]]) -> None:
    by_group: dict[int, list[re.Match[str]]] = defaultdict(list)
    for section in sections:
        by_group[int(section["group"])].append(section)
    for job in jobs:
        candidates = by_group[job.group]
        # An entry of several threads stands for the sections that have no entry of their own too.
        others = {other.name for other in jobs if other.group == job.group} - {job.name}
        if job.threads == 1:
            others = {section["name"] for section in candidates} - {job.name}
        listed = [_options(section) for section in candidates if section["name"] not in others]
        for name in listed[0] if listed else ():
            texts = {options[name] for options in listed}
            job.options[name] = texts.pop() if len(texts) == 1 else None
        if evidence.denies_mode(job):
            job.options["rw"] = None
        if evidence.denies_block_size(job):
            job.options["bs"] = None


def _options(section: re.Match[str]) -> Options:
    options: Options = {name: section[name] for name in ("rw", "ioengine", "iodepth")}
    ranges = re.findall(r"([\d.]+\w*) ?-([\d.]+\w*)", section["bs"])
    sizes = [_exact_size(least) if least == most else "?" for least, most in ranges]
    known = sizes and "bs_is_seq_rand" not in section["bs"]
    return options | {"bs": ",".join(sizes) if known else None}


def _exact_size(text: str) -> str:
    """Return a size as an option would have it. A rounded one, such as 65.5kB, gives `?`."""
    found = re.fullmatch(r"(\d+)(?:\.0+)?(?:B|([KMG])(?:iB)?)?", text)
    return found[1] + (found[2] or "") if found else "?"
