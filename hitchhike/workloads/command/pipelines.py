"""Makes a pipeline fail when a program before its last does, in any POSIX shell.

Debian 12's `sh` has no `pipefail`, and that option would also fail `yes | head`. So each stage
reports its status over a second pipe, to a function of pipeline.sh that exits with the verdict.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import dropwhile
from pathlib import Path

from hitchhike.workloads.command import shell_grammar
from hitchhike.workloads.command.shell_grammar import Pipeline, Simple, Stage, Token

_VERDICT = "_hitchhike_pipeline"
_NO_SIGNAL = 128

_SEARCHES = {"grep", "egrep", "fgrep", "zgrep", "rg"}
# With 1 they answer "none" or "no".
_QUESTIONS = _SEARCHES | {"pgrep", "pidof", "ps", "lsof", "fuser", "findmnt", "which"}
_QUESTIONS |= {"diff", "cmp", "test", "[", "[["}
# With 2>/dev/null, the user expects files to be missing.
_LOOKS = _SEARCHES | {"ls", "cat", "find", "du", "stat", "readlink"}
_HARMLESS = {"echo", "printf", "read", ":", "true", "break", "continue"}
_MAY_STOP_READING = _SEARCHES | {"head", "sed", "awk", "gawk", "mawk", "dd", "read"}
_PREFIXES = {"sudo", "env", "command", "exec", "nice"}
_QUIET = re.compile(r"-[a-zA-Z]*q[a-zA-Z]*|--quiet|--silent")
_ABOUT_ITSELF = {"--help", "-help", "-h", "--version", "-V"}
_WAITS = re.compile(r'\bwait[ \t]+["$%]')
_KILLS = re.compile(r'\bkill(?! -0)\b[^;&|\n]*[ \t"](\$[^$]|[%`])')


class Rewriter:
    def __init__(self, script: str) -> None:
        used = "".join(re.findall(r"\d[<>]|[<>]&\s*\d|/fd/\d", script))
        self._reports, self._output = sorted("9876543", key=used.count)[:2]
        self._handles_statuses = "PIPESTATUS" in script
        # Rewriting changes which process $! is. That matters to `kill`, and the status to `wait`.
        self._in_background = bool(_WAITS.search(script)) and not _KILLS.search(script)

    def insertions(self, tokens: Sequence[Token]) -> Iterator[tuple[int, str, int, str]]:
        """Yield a start, the text to put before it, an end and the text to put after it.

        Those that lie inside others come first.
        """
        for pipeline in filter(self._is_wanted, shell_grammar.pipelines(tokens)):
            stages, reports, output = pipeline.stages, self._reports, self._output
            asked = _is_a_question(pipeline)
            for place, stage in enumerate(stages, 1):
                fine = _NO_SIGNAL if asked else _highest_fine_status(stage)
                early = int(bool(_names(stage) & _MAY_STOP_READING))
                report = f"_hitchhike_stage {reports} '{place} {fine} {early} {_title(stage)}'"
                yield stage.start, f" ( {report} && :; ( ", stage.end, f" ) {reports}>&- )"
            verdict = f"{_VERDICT} {len(stages)}"
            closing = f" ) {reports}>&1 >&{output} {output}>&- | {verdict} ) {output}>&1"
            yield stages[0].start, " ( ( ", stages[-1].end, closing

    def _is_wanted(self, pipeline: Pipeline) -> bool:
        # In a subshell of ours, `jobs` would list none.
        if self._handles_statuses or _names(pipeline.stages[0]) == {"jobs"}:
            return False
        return self._in_background or not pipeline.background


def prelude(script: str) -> str:
    """Return what must come before a rewritten script. One line keeps the user's line numbers."""
    return _functions() if _VERDICT in script else ""


@cache
def _functions() -> str:
    text = Path(__file__).with_name("pipeline.sh").read_text()
    lines = filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines()))
    return "".join(x + (" " if re.search(r"(\{|\bthen|\bdo)$", x) else "; ") for x in lines)


def _name(command: Simple) -> str:
    words = dropwhile(lambda w: w in _PREFIXES or w.startswith("-") or "=" in w, command.words)
    return next(words, "").rpartition("/")[2]


def _names(stage: Stage) -> set[str]:
    return set(map(_name, stage.commands))


def _is_a_question(pipeline: Pipeline) -> bool:
    """As `if prog | grep -q x` is. In `prog | grep ops && x`, figures are passed on too."""
    searches = [c for c in pipeline.stages[-1].commands if _name(c) in _SEARCHES]
    quiet = any(c.discarded or any(map(_QUIET.fullmatch, c.words)) for c in searches)
    usage = any(_ABOUT_ITSELF.intersection(c.words[-1:]) for c in pipeline.stages[0].commands)
    return pipeline.tested and bool(searches) and (quiet or usage)


def _title(stage: Stage) -> str:
    name = _name(stage.commands[0]) if len(stage.commands) == 1 else ""
    return name if re.fullmatch(r"[\w.+-]+", name) else "COMMAND"


def _highest_fine_status(stage: Stage) -> int:
    def highest(command: Simple) -> int:
        name = _name(command)
        if command.words[:2] == ["command", "-v"] or name == "type":
            return 127
        return 2 if command.silenced and name in _LOOKS else int(name in _QUESTIONS)

    return min((highest(c) for c in stage.commands if _name(c) not in _HARMLESS), default=0)
