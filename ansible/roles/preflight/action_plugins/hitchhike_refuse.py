"""Fails as `fail` does, with the exit code by which `hitchhike` knows a refusal from a fault."""

from typing import Any

from ansible.plugins.action.fail import ActionModule as Fail


class ActionModule(Fail):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        return {**super().run(tmp, task_vars), "exit_code": 2}
