"""The real ssh and the real Ansible, against an sshd of the test's own."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import pytest
import ssh_server
from ssh_server import USER, keygen, wait_for

from hitchhike.hosts import inventory, ssh
from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import HostSpec
from hitchhike.lab import hardware
from hitchhike.model import paths
from hitchhike.model.errors import HitchhikeError, HostError, InputError, RefusedError
from hitchhike.operations import cloudlab
from hitchhike.provision import playbooks

DATA = Path(__file__).parents[1] / "data/inventories"
EXPECTED = json.loads((DATA / "expected.json").read_text())
OPTIONS = "-F /dev/null -o UserKnownHostsFile=known_hosts -i key"


class Site:
    """The current folder, with a key, and the servers and agents that a test starts."""

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.key = keygen("key")
        self.servers = []
        Path("known_hosts").touch()

    def serve(self, *settings, name="server", addresses=("127.0.0.1",)):
        running = ssh_server.running(self.folder / name, *settings, addresses=addresses)
        server = self.stack.enter_context(running)
        (server.folder / "authorized").write_text(self.key)
        with Path("known_hosts").open("a") as known:
            known.writelines(map(server.known, addresses))
        self.servers.append(server)
        return server

    def agent(self, *keys):
        command = ["ssh-agent", "-D", "-a", "agent.sock"]
        agent = self.stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        self.stack.callback(agent.terminate)
        agent.stdout.readline()
        subprocess.run(["ssh-add", "-q", *keys], env={"SSH_AUTH_SOCK": "agent.sock"}, check=True)
        for key in keys:
            Path(key).unlink()

    def logins(self, act):
        """Return the servers' ports, and the users, that an action asks to log in as."""
        for server in self.servers:
            server.users()
        act()
        return {(server.port, user) for server in self.servers for user in server.users()}


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("ANSIBLE_", "SSH_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ANSIBLE_HOME", str(tmp_path / "ansible-home"))
    Path("ansible.cfg").write_text(f"[ssh_connection]\nssh_common_args = {OPTIONS}\n")
    with ExitStack() as stack:
        yield Site(tmp_path, stack)


def spec_of(server, *options):
    options = (*options, "-p", str(server.port), *OPTIONS.split())
    return HostSpec("node0", address="127.0.0.1", ssh_options=options)


def log_in(*specs):
    for spec in specs:
        with suppress(HostError), connect(spec):  # Most of the tests' users do not exist.
            pass


def log_in_by_ansible(path):
    command = [sys.executable, "-P", "-m", "ansible.cli.adhoc", "all", f"-i{path}", "-mraw", "-a:"]
    # In place of the default, whose connections would outlive the test.
    settings = {"ANSIBLE_SSH_ARGS": "-oBatchMode=yes", "LC_ALL": "C.UTF-8"}
    subprocess.run(command, env=os.environ | settings, input=b"", capture_output=True)


def sign(authority, key, *flags):
    subprocess.run(["ssh-keygen", "-q", "-s", authority, "-I", "test", *flags, key], check=True)


def prepare(site, name, monkeypatch):
    """Do what `setup` says in expected.json, and return the server."""
    if name == "ssh-certificate-file.ini":
        keygen("authority")
        keygen("signed")
        sign("authority", "signed.pub", "-n", USER)
        Path("signed-cert.pub").rename("login-cert.pub")
        return site.serve(f"TrustedUserCAKeys={site.folder}/authority.pub")
    if name == "ssh-host-certificate.ini":
        authority = keygen("authority")
        Path("server").mkdir()
        keygen("server/host_key")
        sign("authority", "server/host_key.pub", "-h", "-n", "127.0.0.1")
        server = site.serve(f"HostCertificate={site.folder}/server/host_key-cert.pub")
        Path("known_hosts").write_text(f"@cert-authority [127.0.0.1]:{server.port} {authority}")
        return server
    if name == "ssh-identities-only.ini":
        others = [f"other{number}" for number in range(7)]
        for other in others:
            keygen(other)
        site.agent(*others, "key")
        Path("key.pub").rename("key-in-agent.pub")
        monkeypatch.setenv("SSH_AUTH_SOCK", "agent.sock")
    if name == "ssh-identity-agent.ini":
        site.agent("key")
    if name == "ssh-token-in-key-path.ini":
        Path("key").rename("key-127.0.0.1")
    if password := EXPECTED[name].get("vault_password"):
        Path("vault-password").write_text(password)
        monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", "vault-password")
    return site.serve()


def sample(name, server):
    shutil.copytree(DATA, "samples", dirs_exist_ok=True)
    path = Path("samples", name)
    path.write_text(path.read_text().replace("42201", str(server.port)))
    return path


@pytest.mark.parametrize("name", [name for name in EXPECTED if "refuse" not in EXPECTED[name]])
def test_a_sample_logs_in_where_ansible_does(site, name, monkeypatch):
    server = prepare(site, name, monkeypatch)
    path = sample(name, server)
    (spec,) = inventory.load(path)
    wanted = EXPECTED[name].get("hosts", {}).get("node0", {})
    assert spec.become_password == wanted.get("ansible_become_password")
    theirs = site.logins(lambda: log_in_by_ansible(path))
    assert theirs == {(server.port, wanted.get("ansible_user", USER))}
    assert site.logins(lambda: log_in(spec)) == theirs
    if "ansible_user" not in wanted:
        with connect(spec) as host:
            assert host.run("echo $SSH_CONNECTION").stdout.split()[2:] == [
                "127.0.0.1",
                str(server.port),
            ]


def test_a_new_host_key_is_recorded_and_another_is_refused(site, cli):
    server = site.serve()
    Path("known_hosts").write_text("")
    path = sample("ssh-accept-new.ini", server)
    ours = site.logins(lambda: log_in(*inventory.load(path)))
    assert Path("known_hosts").read_text().split() == server.known().split()[:3]
    assert ours == site.logins(lambda: log_in_by_ansible(path)) == {(server.port, USER)}

    (server.folder / "host_key").unlink()
    keygen(server.folder / "host_key")  # sshd reads it again for each connection.
    said = cli("devices", "-i", path, code=2).stderr
    assert "host key" in said and "known_hosts:1" in said and not server.users()


def test_a_vault_file_needs_its_password(site, cli, monkeypatch):
    server = site.serve()
    path = sample("vault-file/hosts.ini", server)
    said = cli("devices", "-i", path, code=2).stderr
    assert "vault password" in said and "ANSIBLE_VAULT_PASSWORD_FILE" in said
    assert len(said.splitlines()) == 2
    Path("vault-password").write_text("example")
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", "vault-password")
    ours = site.logins(lambda: log_in(*inventory.load(path)))
    assert ours == site.logins(lambda: log_in_by_ansible(path)) != set()


def test_run_provision_and_ansible_agree_on_every_host(site, monkeypatch):
    """Each host has a user of its own, and a wrong port or address leads to another server."""
    right, wrong = (
        site.serve(addresses=["127.0.0.2"]),
        site.serve(name="wrong", addresses=["127.0.0.3"]),
    )
    good, bad = right.port, wrong.port
    hosts = {
        "spellings": {"ansible_ssh_host": "127.0.0.2", "ansible_host": "127.0.0.3"}
        | {"ansible_ssh_port": good, "ansible_port": bad}
        | {"ansible_ssh_user": "spellings", "ansible_user": "no"},
        "early": {"ansible_ssh_args": f"-p {good} -l early", "ansible_port": bad},
        "late": {"ansible_ssh_extra_args": f"-p {bad} -l no", "ansible_user": "late"},
        "configured": {},
        "lookup": {"ansible_user": "{{ lookup('env', 'WHO') }}"},
        "neighbour": {"ansible_user": "{{ hostvars.late.ansible_user }}r"},
        "beside": {"ansible_user": "no"},
        "current": {"ansible_user": "no"},
        "alias": {"ansible_host": "short", "ansible_user": "alias"}
        | {"ansible_ssh_extra_args": "-o HostName=127.0.0.2"},
    }
    files = {
        "site/hosts.json": {"all": {"hosts": hosts, "vars": {"ansible_host": "127.0.0.3"}}},
        "site/group_vars/all.json": {"ansible_host": "127.0.0.2"},
        "site/host_vars/beside/a.json": {"ansible_user": "beside"},
        "host_vars/current.json": {"ansible_user": "current"},
        "books/book.yml": [{"hosts": "all", "gather_facts": False, "tasks": [{"raw": ":"}]}],
    }
    for name, contents in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(json.dumps(contents))
    with Path("ansible.cfg").open("a") as config:
        config.write(f"[defaults]\nremote_user = configured\nremote_port = {bad}\n")
    monkeypatch.setenv("ANSIBLE_REMOTE_PORT", str(good))
    monkeypatch.setenv("WHO", "lookup")

    path = Path("site/hosts.json")
    specs = inventory.load(path)
    theirs = site.logins(lambda: log_in_by_ansible(path))
    assert theirs == {(good, name.replace("neighbour", "later")) for name in hosts}
    assert site.logins(lambda: log_in(*specs)) == theirs
    monkeypatch.setattr(paths, "data", lambda _: site.folder / "books")
    monkeypatch.setenv("HITCHHIKE_CACHE", str(site.folder / "cache"))
    assert site.logins(lambda: playbooks.run("book", path, specs, "Testing")) == theirs


def test_the_inventories_that_we_write_mean_to_ansible_what_they_do_to_us(site, monkeypatch):
    """These hosts do not exist, so ssh only says where it would go."""
    Path("where").write_text(
        '#!/bin/sh\nssh -G "$@" | grep -E "^(hostname|port|user) " | xargs >> seen; exit 255'
    )
    Path("where").chmod(0o755)
    monkeypatch.setenv("ANSIBLE_SSH_EXECUTABLE", "./where")
    written = cloudlab.inventory(next(DATA.parent.glob("cloudlab/*.xml")).read_bytes(), "manifest")
    Path("host_key.pub").touch()
    lab = hardware.variables(site.folder, "root", 2222, site.folder)
    written["all"]["hosts"]["lab"] = lab
    Path("hosts.json").write_text(json.dumps(written))

    def seen(act, *arguments):
        Path("seen").write_text("")
        act(*arguments)
        return set(Path("seen").read_text().splitlines())

    theirs = seen(log_in_by_ansible, "hosts.json")
    assert len(theirs) == 3 and seen(log_in, *inventory.load(Path("hosts.json"))) == theirs
    direct = replace(inventory.from_variables("lab", lab), ssh_program="./where")
    assert seen(log_in, direct) == {"user root hostname 127.0.0.1 port 2222"} < theirs


def test_a_proxy_command_is_a_line_of_shell(site, monkeypatch):
    jump, server = site.serve(name="jump"), site.serve()
    monkeypatch.setenv("JUMP", str(jump.port))
    line = f'ssh {OPTIONS} -p "$JUMP" -W %n:$(echo %p) 127.0.0.1 2>/dev/null'
    ours = site.logins(lambda: log_in(spec_of(server, f"-oProxyCommand={line}")))
    assert ours == {(jump.port, USER), (server.port, USER)}


def test_an_unknown_host_key_is_not_asked_about(site, monkeypatch):
    server = site.serve()
    Path("known_hosts").write_text("")
    Path("yes").write_text("#!/bin/sh\necho yes\n")
    Path("yes").chmod(0o755)
    monkeypatch.setenv("SSH_ASKPASS", str(site.folder / "yes"))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    Path("config").write_text("UserKnownHostsFile known_hosts\nIdentityFile key")
    jumping = ("-Fconfig", f"-J{USER}@127.0.0.1:{server.port}", f"-p{server.port}", "-linner")
    direct = spec_of(server)
    for spec in (
        direct,
        replace(direct, ssh_options=jumping),
        replace(direct, login_password="yes"),
    ):
        with pytest.raises(HostError, match="not in known_hosts"), connect(spec):
            pass
    assert not Path("known_hosts").read_text()


@pytest.mark.skipif(os.getuid() != 0, reason="sshd reads passwords only as root")
def test_a_login_password_is_the_inventorys(site):
    server = site.serve("PasswordAuthentication=yes", "PubkeyAuthentication=no")
    password = (server.folder / "password").read_text()
    node = {"ansible_host": "127.0.0.1", "ansible_port": server.port, "ansible_ssh_pass": password}
    Path("hosts.json").write_text(json.dumps({"all": {"hosts": {"node0": node}}}))
    (spec,) = inventory.load(Path("hosts.json"))
    with connect(spec) as host:
        assert password not in host.run("env; cat /proc/[0-9]*/cmdline", check=False).stdout
    with pytest.raises(HostError, match="denied"), connect(replace(spec, login_password="no")):
        pass


@pytest.mark.parametrize(
    ("option", "kind", "words"),
    [
        ("-oNoSuchOption=1", InputError, "nosuchoption"),
        ("-oRevokedHostKeys=server/host_key.pub", RefusedError, "revoked"),
        ("-oPubkeyAuthentication=no", HostError, "Permission denied"),
        ("-oProxyCommand=false hunter2", HostError, "cannot connect"),
    ],
)
def test_a_failed_login_says_why(site, option, kind, words):
    with (
        pytest.raises(HitchhikeError, match=words) as caught,
        connect(spec_of(site.serve(), option)),
    ):
        pass
    assert caught.type is kind and "hunter2" not in str(caught.value)


def test_a_login_that_hangs_is_given_up(site, monkeypatch):
    monkeypatch.setattr(ssh, "_LOGIN_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        options = ("-F/dev/null", f"-p{mute.getsockname()[1]}")
        with pytest.raises(HostError, match="did not end"):
            ssh.SshTransport(HostSpec("node0", address="127.0.0.1", ssh_options=options))


def test_settings_for_interactive_use_do_no_harm(site):
    options = ["-tt", "-oRemoteCommand=tmux", "-oControlMaster=auto", "-oControlPersist=1h"]
    options += ["-S", "theirs", "-f", "-oStdinNull=yes"]
    with connect(spec_of(site.serve(), *options)) as host:
        session, data = int(host.run("echo $PPID").stdout), bytes(range(128)) * 5000
        assert host.run("cat", data=data).stdout.encode() == data
        assert host.run("exit 255", data=b"", check=False).exit_code == 255
    assert not Path("theirs").exists()
    wait_for(lambda: not is_alive(session))


def test_fabric_runs_commands_over_the_connection(site):
    server = site.serve()
    with closing(ssh.Connection(spec_of(server))) as connection:
        done = connection.run("echo a; echo b >&2; exit 3", hide=True, warn=True, in_stream=False)
        assert (done.stdout, done.stderr, done.exited) == ("a\n", "b\n", 3)
        assert connection.run("true", in_stream=False).ok and server.users() == [USER]


def family(pid):
    """Return the processes that descend from one."""
    children = Path(f"/proc/{pid}/task").glob("*/children")
    found = [int(child) for file in children for child in file.read_text().split()]
    return found + [grandchild for child in found for grandchild in family(child)]


def is_alive(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return False


@pytest.mark.parametrize("how", [signal.SIGSTOP, signal.SIGKILL], ids=["silent", "gone"])
def test_a_lost_host_is_given_up_and_not_reached_anew(site, monkeypatch, how):
    monkeypatch.setattr(ssh, "KEEPALIVE_SECONDS", 1)
    monkeypatch.setattr(ssh, "SILENT_SECONDS", 4)
    server = site.serve()
    with connect(spec_of(server)) as host:
        session = int(host.run("echo $PPID").stdout)
        os.kill(session, how)
        try:
            for data in (None, bytes(1 << 23)):
                with pytest.raises(HostError, match="connection was lost"):
                    host.run("cat", timeout=3600, data=data)
        finally:
            with suppress(ProcessLookupError):
                os.kill(session, signal.SIGCONT)
    assert server.users() == [USER]


def test_nothing_outlives_a_killed_controller(site):
    spec = spec_of(site.serve(), "-oControlPersist=yes")
    program = f"""
        from hitchhike.hosts.host import connect, HostSpec
        with connect(HostSpec("n", address="127.0.0.1", ssh_options={spec.ssh_options})) as host:
            with host.undoing("note it", "touch {site.folder}/undone"):
                host.run("touch {site.folder}/begun; cat > /dev/null", data=iter(input, None))
    """
    with subprocess.Popen(
        [sys.executable, "-c", dedent(program)], stdin=subprocess.PIPE
    ) as controller:
        wait_for(lambda: Path("begun").exists() or controller.poll() is not None)
        started = family(controller.pid)
        words = Path(f"/proc/{started[0]}/cmdline").read_text().split("\0")
        folder = Path(words[words.index("-S") + 1]).parent
        assert folder.stat().st_mode & 0o777 == 0o700
        controller.kill()
    wait_for(lambda: Path("undone").exists() and not any(map(is_alive, started)))
    assert not folder.exists()


def test_ansibles_connections_end_with_its_playbook(site, monkeypatch):
    server = site.serve()
    Path("hosts.ini").write_text(f"node0 ansible_host=127.0.0.1 ansible_port={server.port}")
    tasks = [{"raw": f"echo $PPID > {site.folder}/session"}]
    Path("book.yml").write_text(
        json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}])
    )
    monkeypatch.setattr(paths, "data", lambda _: site.folder)
    monkeypatch.setattr(playbooks, "_SSH_ARGUMENTS", "-oControlMaster=auto -oControlPersist=5m")
    monkeypatch.setenv("HITCHHIKE_CACHE", str(site.folder / "cache"))
    assert not playbooks.run("book", Path("hosts.ini"), [spec_of(server)], "Testing")["node0"].error
    wait_for(lambda: not is_alive(int(Path("session").read_text())))
