"""Turns a playbook's events into messages, a log, and an outcome for each host.

Our scripts and tasks speak in lines that begin with `changed:`, `warning:`, `error:` or `remedy:`,
and a build in lines that begin with `progress:`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hitchhike.model import progress
from hitchhike.model.errors import HitchhikeError, HostError, RefusedError

_WANTS_PASSWORD = re.compile(r"(Missing|Incorrect) sudo password|sudo: a password is required")
# Not 2, with which the shell, grep and tar report their own faults.
_SCRIPT_REFUSED = 77


@dataclass
class Outcome:
    changed: bool = False
    error: HitchhikeError | None = None
    release: str = ""
    """The kernel that the playbook settled on."""


class Events:
    def __init__(self, hosts: Sequence[str], log: Path, check: bool) -> None:
        self.task = ""
        self._outcomes = {name: Outcome() for name in hosts}
        self._log = log
        self._change_prefix = "to do: " if check else ""
        self._finished: set[str] = set()

    def take(self, event: dict[str, Any]) -> bool:
        """Note one event. The answer tells ansible-runner not to store it."""
        kind, data = event.get("event", ""), event.get("event_data", {})
        host, result = data.get("host", ""), data.get("res") or {}
        self._write(event.get("stdout", ""))
        if kind == "playbook_on_task_start":
            self.task = data["task"]
        elif kind == "verbose":
            self.task = next(iter(_lines("progress", event.get("stdout", ""))), self.task)
        elif kind == "playbook_on_stats":
            self._finished = set(data["processed"]) - set(data["failures"]) - set(data["dark"])
        elif kind == "runner_on_ok" and host in self._outcomes:
            self._succeeded(host, result)
        elif kind in ("runner_on_failed", "runner_on_unreachable") and host in self._outcomes:
            self._failed(host, data["task"], result)
        return False

    def finish(self) -> dict[str, Outcome]:
        for name, outcome in self._outcomes.items():
            # Ansible can end, even with status 0, without having touched a host.
            if name not in self._finished and not outcome.error:
                last = self._log.read_text().strip().splitlines()[-8:]
                cause = "\n".join(["Ansible stopped early:", *last])
                outcome.error = HitchhikeError(cause, f"The log is {self._log}", place=name)
        return self._outcomes

    def _write(self, text: str) -> None:
        if text:
            with self._log.open("a") as log:
                print(text.replace("\r", ""), file=log)

    def _succeeded(self, host: str, result: dict[str, Any]) -> None:
        outcome = self._outcomes[host]
        outcome.changed |= bool(result.get("changed"))
        outcome.release = result.get("ansible_facts", {}).get("kernel_release", outcome.release)
        text = f"{result.get('stdout', '')}\n{result.get('msg', '')}"
        self._write(re.sub(r"(?m)^config=.*", "", text).strip())
        for change in _lines("changed", text):
            progress.say(f"{host}: {self._change_prefix}{change}")
        for warning in [*_lines("warning", text), *result.get("notes", ())]:
            progress.say(f"{host}: warning: {warning}")

    def _failed(self, host: str, task: str, result: dict[str, Any]) -> None:
        outcome = self._outcomes[host]
        # A play's last task still tries a host that was lost. Why it was lost matters more.
        if not (outcome.error and result.get("unreachable")):
            outcome.error = self._error(host, task, result)

    def _error(self, host: str, task: str, result: dict[str, Any]) -> HitchhikeError:
        failed = next((item for item in result.get("results", ()) if item.get("failed")), result)
        message = str(failed.get("msg", "")).removeprefix("Task failed: ").strip()
        output = f"{failed.get('stdout', '')}\n{failed.get('stderr', '')}".replace("\r", "")
        log = f"The log is {self._log}"
        if failed.get("unreachable"):
            remedy = "Check that ssh reaches it without a prompt, and knows its host key."
            return HostError(message, f"{remedy}\n{log}", place=host)
        if _WANTS_PASSWORD.search(message + output):
            remedy = "Give it with --ask-become-pass, or allow sudo without one."
            return RefusedError("sudo wants a password, or another one", remedy, place=host)
        if causes := _lines("error", output):
            message = "\n".join([*causes, *_lines("remedy", output)])
        elif "rc" in failed:
            message = "\n".join([f"this step failed: {task}", *output.strip().splitlines()[-8:]])
        if failed.get("rc") == _SCRIPT_REFUSED or failed.get("exit_code") == RefusedError.exit_code:
            return RefusedError(message, place=host)
        return HitchhikeError(message, log, place=host)


def _lines(kind: str, text: str) -> list[str]:
    return [line.strip() for line in re.findall(rf"(?m)^{kind}: (.*)", text)]
