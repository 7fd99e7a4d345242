"""A folder to start from: example experiments, an inventory, the schema and the notebooks."""

import json
import os
from pathlib import Path

from hitchhike.experiment import json_schema
from hitchhike.model import files, paths
from hitchhike.model.errors import InputError
from hitchhike.results import outputs

_SCHEMA = "experiment.schema.json"


def init(directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the files that were written, and those that were there already."""
    if directory.exists() and not directory.is_dir():
        raise InputError("this is not a directory", "Name one, new or not.", place=str(directory))
    experiments = paths.data("experiments")
    examples = experiments / "examples"
    sources = {"quickstart.yaml": experiments / "quickstart.yaml"}
    sources |= {str(path.relative_to(examples)): path for path in sorted(examples.rglob("*"))}
    starters = {_SCHEMA: json.dumps(json_schema.build(), indent=2).encode()}
    for name, path in sources.items():
        if path.is_file() and path.suffix != ".pyc":
            is_experiment = path.suffix == ".yaml" and name != "inventory.yaml"
            head = f"# yaml-language-server: $schema={_SCHEMA}\n" if is_experiment else ""
            starters[name] = head.encode() + path.read_bytes()
    return copy_absent(starters | notebooks("notebooks/"), directory)


def notebooks(prefix: str = "") -> dict[str, bytes]:
    shipped = sorted(paths.data("notebooks").glob("*.ipynb"))
    return {prefix + path.name: path.read_bytes() for path in shipped}


def copy_absent(starters: dict[str, bytes], directory: Path) -> tuple[list[Path], list[Path]]:
    """Write the files that a folder lacks. Edited ones stay as they are."""
    written, kept = [], []
    for name, contents in starters.items():
        if os.path.lexists(target := directory / name):
            kept.append(target)
            continue
        outputs.make_folder(target.parent)
        files.write(target, contents, replace=False)
        written.append(target)
    return written, kept
