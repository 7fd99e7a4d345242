"""The CloudLab profile, and inventories from manifests."""

import ast
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from hitchhike.hosts import inventory
from hitchhike.model.errors import InputError
from hitchhike.operations import cloudlab

ROOT = Path(__file__).parents[2]
MANIFEST = ROOT / "tests/data/cloudlab/manifest.xml"
RSPEC = "{http://www.geni.net/resources/rspec/3}"


def profile(*arguments):
    """PROFILE_PYTHON may name a Python 2 with geni-lib, to take the portal's path."""
    python = os.environ.get("PROFILE_PYTHON", sys.executable)
    return subprocess.run([python, ROOT / "profile.py", *arguments], capture_output=True, text=True)


def test_the_profile_requests_the_nodes_asked_for():
    done = profile("--count=3", "--node_type=r650", "--image=UBUNTU22-64-STD", "--scratch_gb=40")
    request = ElementTree.fromstring(done.stdout)
    assert (request.tag, request.get("type")) == (f"{RSPEC}rspec", "request")
    nodes = request.findall(f"{RSPEC}node")
    assert [node.get("client_id") for node in nodes] == ["node0", "node1", "node2"]
    for node in nodes:
        assert node.get("exclusive") == "true"
        assert node.find(f"{RSPEC}hardware_type").get("name") == "r650"
        assert node.find(f"*/{RSPEC}disk_image").get("name").endswith("ops//UBUNTU22-64-STD")
        assert node.find("{*}blockstore").get("placement") == "sysvol"


def test_the_profile_has_defaults_and_refuses_no_nodes():
    (node,) = ElementTree.fromstring(profile().stdout).findall(f"{RSPEC}node")
    assert node.find(f"*/{RSPEC}disk_image").get("name").endswith("UBUNTU24-64-STD")
    assert node.find("{*}blockstore") is None
    refused = profile("--count=0")
    assert refused.returncode and "one node or more" in refused.stderr


def test_the_profile_uses_no_syntax_that_python_2_lacks():
    source = (ROOT / "profile.py").read_text()
    assert source.isascii()
    newer = (ast.JoinedStr, ast.AnnAssign, ast.NamedExpr, ast.Starred, ast.YieldFrom, ast.Nonlocal)
    for node in ast.walk(ast.parse(source, feature_version=(3, 4))):
        assert not isinstance(node, newer)
        assert not any(getattr(node, x, None) for x in ("annotation", "returns", "kwonlyargs"))


def test_a_manifest_becomes_an_inventory_that_ansible_reads(cli, tmp_path):
    done = cli("cloudlab", "inventory", MANIFEST, "--user", "user2")
    assert "Leaving out store" in done.stderr
    (tmp_path / "inventory.yaml").write_text(done.stdout)
    found = {
        spec.name: (spec.address, spec.variables["ansible_port"], spec.variables["ansible_user"])
        for spec in inventory.load(tmp_path / "inventory.yaml")
    }
    assert found == {
        "node0": ("pc1.example.org", 22, "user2"),
        "node1": ("pc2.example.org", 25610, "user2"),
    }


def test_names_that_yaml_would_convert_stay_text(cli, tmp_path):
    text = MANIFEST.read_text().replace("node1", "no").replace("user1", "010")
    (tmp_path / "manifest.xml").write_text(text)
    (tmp_path / "inventory.yaml").write_text(cli("cloudlab", "inventory", "manifest.xml").stdout)
    hosts = {spec.name: spec for spec in inventory.load(tmp_path / "inventory.yaml")}
    assert hosts["no"].variables["ansible_user"] == "010"


@pytest.mark.parametrize(("login", "chosen"), [("user2", "user2"), ("other", "user1")])
def test_the_user_is_our_own_or_else_the_first(monkeypatch, login, chosen):
    monkeypatch.setenv("LOGNAME", login)
    hosts = cloudlab.inventory(MANIFEST.read_bytes(), "m")["all"]["hosts"]
    assert [host["ansible_user"] for host in hosts.values()] == [chosen, chosen]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_pasted_manifest_is_read(encoding):
    pasted = "\r\n  " + MANIFEST.read_text().replace("\n", "\r\n")
    assert cloudlab.inventory(pasted.encode(encoding), "m") == cloudlab.inventory(
        MANIFEST.read_bytes(), "m"
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</rspec>", "", "not XML"),
        ('port="25610"', 'port="ssh"', "node1: 'ssh' is not a port"),
        ("pc2.example.org", "{{ 1 }}", "is not a hostname"),
        ('"node1"', '"node0"', "two nodes are named 'node0'"),
        ("<login", "<other", "without a login"),
        ("user2", "user3", "no login for 'user2'"),
    ],
)
def test_a_bad_manifest_is_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        cloudlab.inventory(MANIFEST.read_text().replace(old, new).encode(), "m", "user2")
