"""Kernel configurations: reading and merging them, and checking that Kconfig kept them."""

import re
from collections.abc import Mapping

from hitchhike.model.errors import BuildError

_SETTING = re.compile(r"^(?:CONFIG_(\w+)=(.*)|# CONFIG_(\w+) is not set)$", re.MULTILINE)
# The choices of which our own fragments set a member.
_CHOICES = [
    re.compile(pattern)
    for pattern in (
        r"HZ_\d+",
        r"PREEMPT(_NONE|_VOLUNTARY|_RT)?",
        r"HZ_PERIODIC|NO_HZ_(IDLE|FULL)",
        r"CC_OPTIMIZE_FOR_\w+",
        r"KERNEL_(GZIP|BZIP2|LZMA|XZ|LZO|LZ4|ZSTD)",
        r"UNWINDER_\w+",
    )
]


_TRISTATE = {
    **dict.fromkeys(("y", "yes", "true", "on"), "y"),
    **dict.fromkeys(("n", "no", "false", "off"), "n"),
    "m": "m",
}


class DroppedError(BuildError):
    """Kconfig did not keep an option."""


def option(key: str, value: str) -> tuple[str, str]:
    """Return an option that a user wrote as .config spells it, or raise ValueError."""
    # Some symbols have small letters, but none has only those.
    name = (key.upper() if key.islower() else key).removeprefix("CONFIG_")
    if not re.fullmatch(r"\w+", name, re.ASCII):
        raise ValueError(f"'{key}' is not a kernel option\nWrite it like HZ_1000: y.")
    if value.lower() in _TRISTATE:
        return name, _TRISTATE[value.lower()]
    if re.fullmatch(r'-?\d+|0x[0-9a-fA-F]+|"[^"\n]*"', value):
        return name, value
    if re.search(r'["\\\n]', value):
        raise ValueError(f"{name}: a string option cannot hold that\nRemove quotes and escapes.")
    return name, f'"{value}"'


def parse(text: str) -> dict[str, str]:
    """Return each symbol's value, with `n` for one that is not set."""
    return {on or off: value or "n" for on, value, off in _SETTING.findall(text)}


def render(options: Mapping[str, str]) -> str:
    """Return options in the form of a .config."""
    return "".join(
        f"# CONFIG_{name} is not set\n" if value == "n" else f"CONFIG_{name}={value}\n"
        for name, value in options.items()
    )


def override(ours: Mapping[str, str], theirs: Mapping[str, str]) -> dict[str, str]:
    """Return our options with a user's on top. Their member of a choice displaces ours."""
    taken = [c for c in _CHOICES if any(c.fullmatch(n) and v == "y" for n, v in theirs.items())]
    kept = {n: v for n, v in ours.items() if not any(choice.fullmatch(n) for choice in taken)}
    return {name: value for name, value in kept.items() if name not in theirs} | dict(theirs)


def verify(wanted: Mapping[str, str], final: Mapping[str, str]) -> None:
    """Refuse a configuration in which Kconfig dropped or changed options, as it does silently."""
    unmet = [
        f"CONFIG_{name} is {final.get(name, 'n')}, not {value}"
        for name, value in wanted.items()
        if final.get(name, "n") != value
    ]
    if unmet:
        remedy = "Check the spelling, and also set the options that these depend on."
        if any("BTF" in line for line in unmet):
            remedy += "\nBTF needs a recent pahole on the build host: sudo apt-get install dwarves"
        raise DroppedError(
            "\n".join(["the kernel's configuration is not what was asked for:", *unmet]), remedy
        )
