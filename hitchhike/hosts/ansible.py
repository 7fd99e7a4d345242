"""Questions for Ansible, which alone knows what an inventory means.

Answers come through a pipe, as they hold passwords. Ansible's errors quote the user's files, so
only their words are passed on.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hitchhike.model import text
from hitchhike.model.errors import InputError

ENVIRONMENT = {
    # By default Ansible only warns about these, and carries on with fewer hosts.
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
    "ANSIBLE_DUPLICATE_YAML_DICT_KEY": "error",
    # Nobody would see the question.
    "ANSIBLE_ASK_PASS": "false",
    "ANSIBLE_ASK_VAULT_PASS": "false",
    "ANSIBLE_BECOME_ASK_PASS": "false",
    "ANSIBLE_NOCOLOR": "1",
    "LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
}
VARIABLE_FOLDERS = ("group_vars", "host_vars")

_VAULT_REMEDY = (
    "Set ANSIBLE_VAULT_PASSWORD_FILE, or vault_password_file in ansible.cfg, to a file that holds "
    "it or a program that prints it."
)
_COMPLAINT = re.compile(r"(?m)^(?:\[WARNING\]: Failed to parse .*?plugin:|\[ERROR\]:) (.*)")
_ORIGIN = re.compile(r"(?m)^Origin: (/.*?)(?::(\d+)(?::\d+)?)?$|Could not process '(/.*?)'")
_QUOTED_OR_COMMENT = re.compile(r""""[^"]*"|'[^']*'|(^|[ \t])[#;].*""")
_QUOTATION = re.compile(r""",? (?:and |but )?got\b.*| ?(['"]).{3,}\1""")


@contextmanager
def readable(path: Path) -> Iterator[Path]:
    """Yield an inventory as Ansible can read it, whatever an editor saved it as."""
    # An executable one is a program, whose output is the inventory.
    try:
        raw = path.read_bytes() if path.is_file() else b""
    except OSError as error:
        raise InputError(str(error.strerror), "Check its mode.", place=str(path)) from None
    clean = raw if raw.startswith((b"#!", b"\x7fELF")) else _plain(raw, path).encode()
    if clean == raw and path.suffix == path.suffix.lower():
        yield path.absolute()
        return
    with tempfile.TemporaryDirectory(prefix="hitchhike-inventory-") as scratch:
        link_variables(path.absolute().parent, Path(scratch))
        copy = Path(scratch, path.stem + path.suffix.lower())
        copy.touch(0o600)
        copy.write_bytes(clean)
        yield copy


def _plain(raw: bytes, path: Path) -> str:
    contents = text.decode(raw, str(path))
    for number, line in enumerate(contents.split("\n"), 1):
        # Ansible takes it for a letter, so that a variable becomes part of a name or a value.
        if "\N{NO-BREAK SPACE}" in _QUOTED_OR_COMMENT.sub("", line):
            raise InputError(
                "this line has a no-break space, as text from a web page does",
                "Type an ordinary space. If it is meant, put the value in quotes.",
                place=f"{path}:{number}",
            )
    return contents


def link_variables(origin: Path, folder: Path) -> None:
    """Have Ansible find in a folder the variables that it would find in another."""
    for name in VARIABLE_FOLDERS:
        if (origin / name).is_dir():
            (folder / name).symlink_to(origin / name)


def whereabouts(path: Path, source: Path) -> dict[str, str]:
    """Return the variables that keep the user's paths right when Ansible reads a copy."""
    path = path.absolute()
    return (
        {} if source == path else {"inventory_dir": str(path.parent), "inventory_file": str(path)}
    )


def ask(path: Path, about: str, limit: str | None = None, **details: object) -> Any:
    """Return what the method `about` of ansible_side.Side answers for an inventory."""
    program = Path(__file__).with_name("ansible_side.py")
    # Our own Ansible, which is not on PATH unless the virtual environment was activated.
    command = [sys.executable, "-P", "-Wignore", str(program), "--list"]
    command += [f"--limit={limit}"] if limit else []
    # Not under the home folder, which may be read-only. Ansible makes a private folder there.
    scratch = {"ANSIBLE_LOCAL_TEMP": tempfile.gettempdir()}
    with readable(path) as source:
        command += [f"--inventory={source}"]
        if moved := whereabouts(path, source):
            command += [f"--extra-vars={json.dumps(moved)}"]
        done = subprocess.run(
            command,
            env=os.environ | ENVIRONMENT | {"ANSIBLE_VERBOSITY": "0"} | scratch,
            input=json.dumps({"about": about, **details}),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # Without a terminal, nothing can wait for an answer.
        )
    said, printed = done.stderr, done.stdout
    if moved:
        for old, new in ((source, path.absolute()), (source.parent, path.absolute().parent)):
            said = said.replace(str(old), str(new))
            printed = printed.replace(json.dumps(str(old))[1:-1], json.dumps(str(new))[1:-1])
    if done.returncode:
        raise _unusable(path, said)
    reply = json.loads(printed.splitlines()[-1])
    if "failure" in reply:
        raise _without_value(path, *reply["failure"])
    return reply["answer"]


def _unusable(path: Path, said: str) -> InputError:
    # Each plugin that was tried complains. The first that the file was meant for is right.
    complaints = (c for c in _COMPLAINT.finditer(said) if "no root 'plugin' key" not in c[1])
    complaint = next(complaints, None)
    reason = complaint[1] if complaint else said.strip().rpartition("\n")[2]
    if error := _vault_error(reason, str(path)):
        return error
    if "surrogates not allowed" in reason and (other := next(_not_utf8(path.parent), None)):
        cause = "Ansible reads variables only in UTF-8"
        return InputError(cause, "Save it as UTF-8.", place=str(other))
    reason = reason.removeprefix("Failed to parse inventory: ")
    origin = _ORIGIN.search(said, complaint.start() if complaint else 0)
    file, line = (Path(origin[1] or origin[3]), origin[2]) if origin else (path, None)
    line = line or _line_quoted(file, reason)
    name = path if file == path.absolute() else file
    return InputError(
        f"Ansible cannot use this inventory: {_QUOTATION.sub('', reason)}",
        "Correct it. Ansible says more, and may show passwords, with: "
        f"ansible-inventory -i {shlex.quote(str(path))} --list",
        place=f"{name}:{line}" if line else str(name),
    )


def _not_utf8(folder: Path) -> Iterator[Path]:
    for file in (file for name in VARIABLE_FOLDERS for file in sorted((folder / name).rglob("*"))):
        try:
            if file.is_file() and not file.name.startswith("."):
                file.read_text(encoding="utf-8")
        except UnicodeDecodeError:
            yield file


def _line_quoted(file: Path, reason: str) -> int | None:
    """Return the number of the line that an error about an INI file quotes."""
    quoted = re.search(r"got: (.+)|'(.+)'", reason)
    if not quoted or not file.is_file():
        return None
    lines = text.decode(file.read_bytes(), str(file)).splitlines()
    return next((n for n, line in enumerate(lines, 1) if (quoted[1] or quoted[2]) in line), None)


def _without_value(path: Path, host: str, variable: str, reason: str) -> InputError:
    place = f"{path}: {host}"
    if error := _vault_error(reason, f"{place}: {variable}"):
        return error
    if "pass" in variable:
        return InputError(
            f"{variable} is a template that Ansible cannot evaluate",
            "Define what it names. If it is the password itself, write !unsafe before it.",
            place=place,
        )
    # Ansible adds the value, which may be from the vault.
    reason = re.sub(r"(?s)(Invalid value).*", r"\1", reason) if "SSH" in variable else reason
    return InputError(f"Ansible cannot use {variable}: {reason}", "Correct it.", place=place)


def _vault_error(reason: str, place: str) -> InputError | None:
    if "Decryption failed" in reason:
        cause = "the vault password is not the one that this was encrypted with"
    elif re.search(r"no vault secrets found|vault password must be|on prompt for", reason):
        cause = "a vault password is needed"
    elif re.search(r"(?i)vault password (file|script|client)|Invalid vault password", reason):
        cause = f"the vault password cannot be had: {reason}"
    else:
        return None
    return InputError(cause, _VAULT_REMEDY, place=place)
