"""Each mechanism keeps to its one owner, which docs/architecture.md names."""

import ast
import re
from pathlib import Path

import grimp
import pytest

from hitchhike.lab import qemu

ROOT = Path(__file__).parents[2]
PACKAGE = sorted((ROOT / "hitchhike").rglob("*.py"))
EVERYWHERE = [
    path
    for folder in ("hitchhike", "scripts", "kernel/tests", "tests/provision", "ansible")
    for path in sorted((ROOT / folder).rglob("*.py"))
]


def having(pattern, files):
    return {str(path.relative_to(ROOT)) for path in files if re.search(pattern, path.read_text())}


@pytest.mark.parametrize(
    ("sign", "files", "owner"),
    [
        (r'"qemu-system-x86_64"|"-smp"', EVERYWHERE, "hitchhike/lab/qemu.py"),
        (r"--include=", EVERYWHERE, "hitchhike/lab/images.py"),
        (r"O=build", EVERYWHERE, "hitchhike/builds/kbuild.py"),
        (r"CONFIG_\(\\w", PACKAGE, "hitchhike/model/kconfig.py"),
        (r"detect_encoding|BOM_", PACKAGE, "hitchhike/model/text.py"),
        (
            r"""["/](run|plan|provenance)\.json|journal\.jsonl""",
            PACKAGE,
            "hitchhike/results/rundir.py",
        ),
        (r"\.needs_series,", PACKAGE, "hitchhike/workloads/_programs.py"),
        (r"\.(inspect|equip)\b", PACKAGE, "hitchhike/runner/fleet.py"),
    ],
)
def test_only_the_owner_has_it(sign, files, owner):
    assert having(sign, files) == {owner}
    assert f"`{owner.removeprefix('hitchhike/')}`" in (ROOT / "docs/architecture.md").read_text()


def test_no_package_imports_the_private_modules_of_another():
    for path in EVERYWHERE:
        own = ".".join(path.relative_to(ROOT).parts[:2])
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("hitchhike."):
                private = any("._" in f"{node.module}.{alias.name}" for alias in node.names)
                assert not private or node.module.startswith(own), f"{path}:{node.lineno}"


def test_the_modules_of_a_document_do_not_import_each_other_in_a_circle():
    graph = grimp.build_graph("hitchhike", cache_dir=None)
    for block in ("plots", "tables"):
        assert not graph.chain_exists(f"hitchhike.results.{block}", "hitchhike.results.html")


@pytest.mark.parametrize("given", [{}, {"emulated": True}, {"plugin": "file=a.so"}])
def test_no_machine_can_have_only_one_cpu_for_qemu_to_drop_its_barriers(given):
    assert "1,maxcpus=2" in qemu.command(qemu.Machine("any", **given))
