"""A server kernel's configuration, and the code that travels to a build host."""

import ast
import re
from pathlib import Path

import pytest

from hitchhike.builds import kbuild, server, server_kernel
from hitchhike.model import kconfig
from hitchhike.model.errors import BuildError, InputError, RefusedError

BASE = """\
CONFIG_BLK_DEV_NVME=m
CONFIG_HZ_250=y
CONFIG_FTRACE=y
CONFIG_SYSTEM_TRUSTED_KEYS="debian/canonical-certs.pem"
CONFIG_MODULE_SIG_KEY="output/signing_key.pem"
"""
REQUEST = {"base": BASE, "options": {}, "series": True, "patches": [], "source": "."}
REQUEST |= {"modules": "all", "same_compiler_as": ""}


def draft(**overrides):
    recipe = server_kernel.recipe(BASE, overrides)
    return recipe.options, kconfig.override(recipe.base, recipe.options)


def test_missing_keys_are_cleared_and_the_rest_is_the_hosts():
    _, options = draft()
    assert options["SYSTEM_TRUSTED_KEYS"] == '""'
    assert options["MODULE_SIG_KEY"] == '"certs/signing_key.pem"'
    assert [options[name] for name in ("HITCHHIKE", "DEBUG_INFO_NONE", "FTRACE")] == ["y"] * 3


def test_the_users_options_beat_the_hosts_and_ours():
    _, options = draft(HZ_1000="y", SYSTEM_TRUSTED_KEYS='"mine.pem"', DEBUG_INFO_BTF="y")
    assert "HZ_250" not in options and "DEBUG_INFO_NONE" not in options
    assert options["SYSTEM_TRUSTED_KEYS"] == '"mine.pem"'


@pytest.mark.parametrize(
    ("dropped", "message"),
    [("DEBUG_INFO_BTF", "pahole"), ("HITCHHIKE", "HITCHHIKE is n")],
)
def test_an_option_that_kconfig_dropped_fails_the_build(dropped, message):
    wanted, options = draft(DEBUG_INFO_BTF="y")
    del options["MODULE_SIG_KEY"]  # As without module signing.
    kconfig.verify(wanted, options)
    del options[dropped]
    with pytest.raises(BuildError, match=message):
        kconfig.verify(wanted, options)


def built(monkeypatch, options):
    """Return the options of the recipe that a request for a kernel leads to."""
    monkeypatch.setattr(server_kernel, "build", lambda recipe, *_: repr(dict(recipe.options)))
    monkeypatch.setattr(server_kernel, "size", str)
    return ast.literal_eval(server.kernel(REQUEST | {"options": options})["path"])


def test_a_variant_is_not_built_by_another_compiler_than_the_provisioned_kernel():
    with pytest.raises(RefusedError, match=r"built by gcc 4\.9, and the build host now has gcc"):
        server.kernel(REQUEST | {"same_compiler_as": "gcc 4.9"})


def test_an_option_that_was_trimmed_away_has_a_remedy(monkeypatch):
    monkeypatch.setattr(server_kernel, "build", lambda *_: kconfig.verify({"IXGBE_DCB": "y"}, {}))
    with pytest.raises(BuildError, match="hitchhike_kernel_modules: all"):
        server.kernel(REQUEST | {"modules": "needed", "loaded": "igb"})


def test_an_inventory_spells_options_as_an_experiment_does(monkeypatch):
    options = built(monkeypatch, {"CONFIG_AIO": "False", "hz_1000": "on", "DEFAULT_HOSTNAME": "a"})
    assert [options[name] for name in ("AIO", "HZ_1000", "DEFAULT_HOSTNAME")] == ["n", "y", '"a"']
    with pytest.raises(InputError, match="hitchhike_kernel_config: 'HZ 1000' is not a kernel"):
        built(monkeypatch, {"HZ 1000": "y"})


def test_a_kernel_without_the_nvme_driver_is_not_packed(monkeypatch, tmp_path):
    (tmp_path / "build").mkdir()
    (tmp_path / "build/.config").write_text("# CONFIG_BLK_DEV_NVME is not set\n")

    def build(name, title, recipe, tree_for, produce):
        produce(tmp_path, tmp_path, tmp_path / "log")

    monkeypatch.setattr(kbuild, "build", build)
    with pytest.raises(BuildError, match="no NVMe driver"):
        server_kernel.build(server_kernel.recipe(BASE))


def test_a_build_host_with_another_distribution_is_refused():
    answer = server.answer({"what": "tools", "distribution": "other 1"})
    assert answer["exit_code"] == 2 and "and the host other 1" in answer["error"]


def test_what_a_build_host_runs_is_python_3_10():
    builds = Path(server.__file__).parent
    pending, seen = [builds / "server.py"], set()
    while pending:
        if (path := pending.pop()) in seen:
            continue
        seen.add(path)
        tree = ast.parse(path.read_text(), feature_version=(3, 10))
        assert not re.search(r"\b(file_digest|tomllib|StrEnum|Self|UTC)\b", ast.unparse(tree)), path
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("hitchhike"):
                _, package, *module = node.module.split(".")
                assert package in ("builds", "model"), path
                names = module or [alias.name for alias in node.names]
                pending += [builds.parent / package / f"{name}.py" for name in names]
    assert builds / "sources.py" in seen
