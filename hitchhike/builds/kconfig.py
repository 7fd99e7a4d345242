"""Kernel configuration fragments: merging them, and checking that Kconfig kept them."""

import re
from collections.abc import Mapping

_SETTING = re.compile(r"^(?:CONFIG_(\w+)=(.*)|# CONFIG_(\w+) is not set)$", re.MULTILINE)


def parse(text: str) -> dict[str, str]:
    """Return each symbol's value, with `n` for one that is not set."""
    return {on or off: value or "n" for on, value, off in _SETTING.findall(text)}


def render(options: Mapping[str, str]) -> str:
    """Return options in the form of a .config."""
    return "".join(
        f"# CONFIG_{name} is not set\n" if value == "n" else f"CONFIG_{name}={value}\n"
        for name, value in options.items()
    )


def unmet(wanted: Mapping[str, str], final: Mapping[str, str]) -> list[str]:
    """Describe the options that Kconfig dropped or changed, which it does silently."""
    return [
        f"CONFIG_{name} is {final.get(name, 'n')}, not {value}"
        for name, value in wanted.items()
        if final.get(name, "n") != value
    ]
