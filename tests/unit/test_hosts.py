import shutil
from pathlib import Path

import pytest

from hitchhike.hosts import inventory
from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import DeviceSpec
from hitchhike.model.errors import CommandError, InputError

DATA = Path(__file__).parents[1] / "data/inventories"
INVENTORY = """
all:
  vars: {ansible_user: alice}
  hosts:
    node0:
      ansible_host: node0.example.org
      ansible_port: 2222
      hitchhike_devices:
        ssd0: {id: nvme-A, erase: true}
        ssd1: {id: "0123"}
    here: {ansible_connection: local}
"""


def load(tmp_path, text, name="inventory.yaml", **options):
    (tmp_path / name).write_text(text)
    return inventory.load(tmp_path / name, **options)


def test_an_inventory_is_read_as_ansible_reads_it(tmp_path):
    node, here = load(tmp_path, INVENTORY)
    assert node.address == "node0.example.org"
    assert {"Port=2222", 'User="alice"'} < set(node.ssh_options)
    assert node.devices == {"ssd0": DeviceSpec("nvme-A", erase=True), "ssd1": DeviceSpec("0123")}
    assert here.local


def test_an_ini_inventory_with_a_limit(tmp_path):
    hosts = load(tmp_path, "[fast]\nnode[0:1]\n[slow]\nnode2\n", "hosts.ini", limit="fast")
    assert [host.name for host in hosts] == ["node0", "node1"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("all: {hosts: [", "cannot use this inventory"),
        ("all: {hosts: {}}", "no host"),
        (INVENTORY.replace("erase", "erse"), "Did you mean 'erase'"),
        (INVENTORY.replace("true", "maybe"), "true or false"),
        (INVENTORY.replace('"0123"', "0123"), "needs quotes"),
        (INVENTORY.replace("_devices", "_device"), "Did you mean 'hitchhike_devices'"),
    ],
    ids=["syntax", "empty", "key", "erase", "serial", "variable"],
)
def test_a_broken_inventory_is_an_error(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        load(tmp_path, text)


@pytest.fixture
def local():
    with connect(inventory.LOCALHOST) as host:
        yield host


def test_arguments_reach_the_program_as_they_are(local):
    words = ["a b", "$(false)", "'\"", "*", ""]
    assert local.run(["printf", "%s\\n", *words]).stdout.splitlines() == words


def test_a_missed_deadline_ends_the_job(local, tmp_path):
    with pytest.raises(CommandError, match="stopped after"):
        local.run(f"echo $$ > {tmp_path}/pid; exec sleep 600", timeout=1)
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()


def test_a_regular_file_is_not_taken_for_a_drive(local, tmp_path):
    (tmp_path / "nvme0n1").touch()
    with pytest.raises(InputError, match="not a block device"):
        local.resolve(str(tmp_path / "nvme0n1"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"), [("Hosts.YAML", INVENTORY), ("hosts.ini", "[a]\nnode0 ansible_port=2222\n")]
)
def test_an_inventory_is_the_same_however_it_was_saved(tmp_path, name, text, encoding):
    (tmp_path / "host_vars").mkdir()
    (tmp_path / "host_vars/node0.yml").write_text("hitchhike_prefix: '{{ inventory_dir }}/x'")
    plain = load(tmp_path, text, name)
    (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")
    assert inventory.load(tmp_path / name) == plain and plain[0].prefix == f"{tmp_path}/x"


def test_our_variables_may_be_templates(tmp_path, monkeypatch):
    monkeypatch.setenv("SERIAL", "0123")
    monkeypatch.setenv("ANSIBLE_REMOTE_USER", "bob")
    text = """
    all:
      vars: {unused: "{{ undefined }}", hitchhike_build_dir: "{{ hitchhike_prefix }}/build"}
      hosts:
        one:
          hitchhike_prefix: /home/{{ ansible_user }}/{{ hostvars.two.word }}
          hitchhike_devices: {ssd0: {id: "{{ lookup('env', 'SERIAL') }}", erase: "{{ 1 > 2 }}"}}
        two: {word: "{{ inventory_hostname }}"}
    """
    one, two = load(tmp_path, text)
    assert (one.prefix, one.devices) == ("/home/bob/two", {"ssd0": DeviceSpec("0123", False)})
    assert two.variables["unused"] == "{{ undefined }}"
    assert two.variables["hitchhike_build_dir"] == "/opt/hitchhike/build"


def test_each_host_gets_the_sudo_password_that_ansible_would_give_it(tmp_path, monkeypatch):
    text = """
        plain
        old ansible_sudo_pass=123
        both ansible_become_password=loses ansible_become_pass=wins
    """
    (tmp_path / "password").write_text("stored\n")
    monkeypatch.setenv("ANSIBLE_BECOME_PASSWORD_FILE", str(tmp_path / "password"))
    for typed in ("typed", None):
        hosts = load(tmp_path, text, "hosts.ini", become_password=typed)
        assert [host.become_password for host in hosts] == [typed or "stored", "123", "wins"]
        assert [host.own_become_password for host in hosts] == [not typed, True, True]
        assert "wins" not in repr(hosts)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.yaml", "all:\n  vars:\n    ansible_become_pass: hunter2\n   x: [", "a.yaml:4: Ansible"),
        ("a.yaml", "all: {vars: {ansible_become_pass: !hunter2 x}}", "a.yaml:1: Ansible"),
        ("a.ini", "one\ntwo ansible_become_pass=hunter2 it's", "a.ini:2: .* No closing quotation"),
        ("a.ini", "one ansible_become_pass=my hunter2", "a.ini:1: .* Expected key=value"),
        ("a.ini", "one ansible_become_pass={{hunter2}}", "ansible_become_pass is a template"),
        (
            "a.ini",
            "one ansible_password=hunter2 ansible_host={{no}}",
            "ansible_host: 'no' is undef",
        ),
        ("a.yaml", "all: {hosts: {10: {ansible_password: hunter2}}}", "must be a string"),
        ("a.ini", "one ansible_port=hunter2", "an SSH setting.*port"),
        ("a.ini", """one ansible_ssh_extra_args="-o 'hunter2" """, "No closing quotation"),
    ],
)
def test_an_error_names_the_place_and_no_password(tmp_path, name, text, words):
    with pytest.raises(InputError, match=words) as caught:
        load(tmp_path, text, name)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "setting", "words"),
    [
        ("vault-value.yaml", "ask_vault_pass = true", "ansible_user: a vault password is needed"),
        ("vault-value.yaml", "vault_password_file = ansible.cfg", "vault password is not the one"),
        ("vault-file/hosts.ini", "vault_password_file = absent", "vault password cannot be had"),
        ("vault-file/hosts.ini", "vault_identity_list = mine@prompt", "a vault password is needed"),
    ],
)
def test_a_vault_without_its_password_is_refused(tmp_path, monkeypatch, name, setting, words):
    shutil.copytree(DATA, tmp_path, dirs_exist_ok=True)
    (tmp_path / "ansible.cfg").write_text(f"[defaults]\n{setting}\n")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=f"{words}(.|\n)*ANSIBLE_VAULT_PASSWORD_FILE"):
        inventory.load(Path(name))


def test_a_value_in_the_vault_that_is_not_used_needs_no_password(tmp_path, monkeypatch):
    text = (DATA / "vault-value.yaml").read_text().replace("ansible_user", "api_token")
    assert load(tmp_path, text)[0].variables["api_token"] is None
    (tmp_path / "password").write_text("example")
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", str(tmp_path / "password"))
    assert load(tmp_path, text)[0].variables["api_token"] == "tester"
