"""What a run recorded of its hosts, as flat facts that can be listed and compared."""

from collections.abc import Iterator
from typing import Any

from hitchhike.results.rundir import Run


def facts(run: Run, host: str) -> dict[str, str]:
    """Return a host's provenance under names like `drives.ssd0.model`."""
    return dict(_flatten("", run.provenance(host)))


def comparable(one: dict[str, Any], other: dict[str, Any]) -> list[dict[str, str]]:
    """Return two hosts' facts. Where each used one drive or directory, the two get one name."""
    sides = [{name: side[name] for name in side if name != "identity"} for side in (one, other)]
    drives = [side.get("drives", {}).keys() for side in sides]
    if len(drives[0]) == len(drives[1]) == 1 and drives[0] != drives[1]:
        for side in sides:
            (side["drive"],) = side.pop("drives").values()
    if all(len(side.get("directories", ())) <= 1 for side in sides):
        for side in sides:
            side["directory"] = next(iter(side.pop("directories", {}).values()), None)
    return [dict(_flatten("", side)) for side in sides]


def _flatten(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and any(isinstance(member, dict) for member in value):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _flatten(f"{name}.{key}" if name else str(key), member)
    elif isinstance(value, list):
        if value:
            yield name, ", ".join(map(str, value))
    elif value is not None:
        yield name, str(value).lower() if isinstance(value, bool) else str(value)
