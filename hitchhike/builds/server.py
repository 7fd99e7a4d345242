"""What the `build` role runs on a build host: `python3 -m hitchhike.builds.server REQUEST`.

The request is a JSON file, and the answer a JSON object on stdout. A build host has only its
distribution's Python, so this module and those that it imports must run on 3.10.
"""

import json
import platform
import sys
from pathlib import Path
from typing import Any

from hitchhike.builds import apps, cache, server_kernel, sources, system
from hitchhike.model import kconfig
from hitchhike.model.errors import HitchhikeError, InputError, RefusedError, suggest

_OPTIONAL = ("rocksdb",)
"""Applications that rest on a distribution's version of a large library."""


def kernel(request: dict[str, Any]) -> dict[str, Any]:
    source = request["source"] and Path(request["source"]).absolute()
    key = "custom" if source else sources.linux_key()
    if not source and request["same_source_as"] not in ("", "custom", key):
        raise RefusedError(
            "the build host's Linux source is not the one that the provisioned kernel came from",
            "Name that one with HITCHHIKE_LINUX_SOURCE, or roll back and provision again.",
        )
    try:
        options = dict(kconfig.option(*item) for item in request["options"].items())
    except ValueError as error:
        raise InputError(str(error), place="hitchhike_kernel_config") from None
    patches = [Path(patch).absolute() for patch in request["patches"]]
    recipe = server_kernel.recipe(
        request["base"], options, series=request["series"], patches=patches
    )
    return {"path": str(server_kernel.build(recipe, source or None)), "source": key}


def tools(request: dict[str, Any]) -> dict[str, Any]:
    known = apps.applications()
    wanted = known if request["applications"] == "all" else request["applications"]
    for name in set(wanted) - set(known):
        raise InputError(f"unknown application '{name}'", suggest(name, known))
    chosen, notes = [], []
    for name in wanted:
        try:
            apps.build(name)
            chosen.append(name)
        except HitchhikeError as error:
            if name not in _OPTIONAL:
                raise
            notes.append(f"{name} is left out: {error}")
    prefix = apps.build(*chosen)

    def pack(directory: Path, log: Path) -> None:
        contents = sorted(path.name for path in prefix.iterdir())
        tar = ["tar", "--mode=a+rX,go-w", "-czf", str(directory / "tools.tar.gz")]
        system.run([*tar, *contents], log, cwd=prefix)

    archive = cache.entry("server-tools", prefix.name, "Packing the tools", pack) / "tools.tar.gz"
    return {"path": str(archive), "notes": notes}


def answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        system.require()
        release = platform.freedesktop_os_release()
        if (ours := f"{release['ID']} {release.get('VERSION_ID', '')}") != request["distribution"]:
            raise RefusedError(
                f"the build host runs {ours}, and the host {request['distribution']}",
                "Name a hitchhike_build_host with the host's distribution, or unset it.",
            )
        return {"kernel": kernel, "tools": tools}[request["what"]](request)
    except HitchhikeError as error:
        return {"error": str(error), "exit_code": error.exit_code}


if __name__ == "__main__":
    print(json.dumps(answer(json.loads(Path(sys.argv[1]).read_text()))))
