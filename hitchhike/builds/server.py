"""What the `build` role runs on a build host: `python3 -m hitchhike.builds.server REQUEST`.

The request is a JSON file, and the answer a JSON object on stdout. A build host has only its
distribution's Python, so this module and those that it imports must run on 3.10.
"""

import json
import platform
import sys
from pathlib import Path
from typing import Any

from hitchhike.builds import apps, kbuild, server_kernel, sources, system
from hitchhike.model import kconfig
from hitchhike.model.errors import BuildError, HitchhikeError, InputError, RefusedError


def kernel(request: dict[str, Any]) -> dict[str, Any]:
    source = request["source"] and Path(request["source"]).absolute()
    key = "custom" if source else sources.linux_key()
    if not source and request["same_source_as"] not in ("", "custom", key):
        raise RefusedError(
            "the build host's Linux source is not the one that the provisioned kernel came from",
            "Name that one with HITCHHIKE_LINUX_SOURCE, or roll back and provision again.",
        )
    if request["same_compiler_as"] not in ("", kbuild.compiler()):
        raise RefusedError(
            f"the provisioned kernel was built by {request['same_compiler_as']}, and the build "
            f"host now has {kbuild.compiler()}",
            "Roll back and provision again, so that the kernels differ only as you mean them to.",
        )
    try:
        options = dict(kconfig.option(*item) for item in request["options"].items())
    except ValueError as error:
        raise InputError(str(error), place="hitchhike_kernel_config") from None
    patches = [Path(patch).absolute() for patch in request["patches"]]
    recipe = server_kernel.recipe(
        request["base"], options, series=request["series"], patches=patches
    )
    loaded = request["loaded"].split() if request["modules"] == "needed" else None
    try:
        package = server_kernel.build(recipe, source or None, loaded)
    except kconfig.DroppedError as error:
        if loaded is None:
            raise
        remedy = "If those are drivers of absent hardware, set hitchhike_kernel_modules: all."
        raise BuildError(error.cause, f"{error.remedy}\n{remedy}") from None
    return {"path": str(package), "source": key, "size": server_kernel.size(package)}


def tools(request: dict[str, Any]) -> dict[str, Any]:
    wanted = apps.applications() if request["applications"] == "all" else request["applications"]
    # The distribution's version of that library may be one that we do not build on.
    archive, notes = apps.archive(wanted, optional=["rocksdb"])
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
