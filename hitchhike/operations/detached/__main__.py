"""Starts the agent. This file imports nothing else first, so that it can record any crash."""

import sys
from pathlib import Path

mark = Path(sys.argv[1], "crashed")
mark.unlink(missing_ok=True)
try:
    from hitchhike.operations.detached import agent

    agent.main(mark.parent)
except Exception:
    mark.touch()
    raise
