"""The program that hosts/ansible.py starts: Ansible's own classes answer one question, in JSON.

It is a process of its own, because importing Ansible reads its configuration and changes the
interpreter for good. It takes the flags of ansible-inventory, and the question on stdin.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import ansible.constants as constants
import ansible.context as context
from ansible.cli import CLI
from ansible.cli.inventory import InventoryCLI
from ansible.errors import AnsibleError, AnsibleValueOmittedError
from ansible.parsing.vault import VaultLib
from ansible.playbook.play_context import PlayContext
from ansible.plugins.loader import become_loader, connection_loader
from ansible.template import Templar
from ansible.vars.hostvars import HostVars

Json = dict[str, Any]

# The defaults would compress, share a connection that outlives us, and give a slow host 10 s.
_OUR_DEFAULTS = {"ssh_args": "", "timeout": 60}
# We add what a password needs ourselves, and Ansible's debugging would hide ssh's errors.
_OUR_SETTINGS = {"password_mechanism": "disable", "verbosity": 0}


class VariableError(Exception):
    """Its arguments are the host, the variable, and Ansible's reason."""


class Side(InventoryCLI):  # type: ignore[misc]
    def run(self) -> None:
        # Plugins may print.
        answers = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        question = json.load(sys.stdin)
        CLI.run(self)
        self.loader, self.inventory, self.vm = self._play_prereqs()
        self.inventory.subset(context.CLIARGS["subset"])
        try:
            answer = {"answer": getattr(self, question.pop("about"))(**question)}
        except VariableError as error:
            answer = {"failure": error.args}
        with answers:
            json.dump(answer, answers, default=_text, skipkeys=True)

    def hosts(self, role_defaults: list[str]) -> Json:
        """Return how a task would reach each host, and the values that it would see."""
        defaults: Json = {}
        for file in role_defaults:
            defaults |= self.loader.load_from_file(file, trusted_as_template=True)
        HostVars(self.inventory, self.vm, self.loader)  # It registers itself as `hostvars`.
        passwords = {
            kind: self.get_password_from_file(file) if file else None
            for kind, file in (
                ("login", constants.CONNECTION_PASSWORD_FILE),
                ("sudo", constants.BECOME_PASSWORD_FILE),
            )
        }
        return {
            host.name: _Host(host.name, self.vm.get_vars(host=host), defaults, self.loader).resolve(
                passwords
            )
            for host in self.inventory.get_hosts("all")
        }

    def sources(self) -> Json:
        """Return each host's variables as they are written, and the files that are its own."""
        (source,) = map(Path, context.CLIARGS["inventory"])
        folders = dict.fromkeys([source if source.is_dir() else source.parent, Path.cwd()])
        return {
            host.name: {
                "variables": json.loads(self.dump(self._get_host_variables(host))),
                "inventory": host.vars["inventory_file"],
                "host_vars": [
                    self.loader.find_vars_files(str(folder / "host_vars"), host.name)
                    for folder in folders
                ],
            }
            for host in self.inventory.get_hosts("all")
        }

    def ssh_args(self) -> str:
        """Return what the user has configured in place of the default."""
        plugin = connection_loader.get("ssh", PlayContext())
        value, origin = plugin.get_option_and_origin("ssh_args")
        return "" if origin == "default" else value or ""

    def decrypted(self, vault: str) -> str:
        return bytes(self._vault().decrypt(vault)).hex()

    def encrypted(self, contents: str, like: str) -> str:
        _, label, secret = self._vault().decrypt_and_get_vault_id(like)
        return bytes(self._vault().encrypt(bytes.fromhex(contents), secret, label)).decode()

    def _vault(self) -> Any:
        return VaultLib(self.loader._vault.secrets)


class _Host:
    def __init__(self, name: str, variables: Json, defaults: Json, loader: Any) -> None:
        self._name = name
        self._variables = variables
        self._templar = Templar(loader, defaults | variables)
        # Templates that we do not need stay as they are: a lookup may be slow, or do something.
        self._known = {
            k: v for k, v in variables.items() if k not in constants.INTERNAL_STATIC_VARS
        }

    def resolve(self, passwords: Json) -> Json:
        values = self._values(["ansible_connection"])
        connection = values.get("ansible_connection") or constants.DEFAULT_TRANSPORT
        connection = str(connection).rpartition(".")[2]
        found: Json = {"connection": connection} | self._sudo(passwords["sudo"])
        if connection != "local":
            found |= self._ssh(passwords["login"])
        ours = [name for name in self._variables if name.lower().startswith("hitchhike")]
        self._values(ours)
        return found | {"variables": self._known}

    def _sudo(self, password: str | None) -> Json:
        plugin = become_loader.get("sudo")
        names = constants.config.get_plugin_vars("become", plugin._load_name)
        values = self._values([name for name in names if "pass" in name])
        plugin.set_options(task_keys={"become_pass": password}, var_options=values)
        password, origin = plugin.get_option_and_origin("become_pass")
        return {
            "become_password": password,
            "become_password_is_variable": origin.startswith("var"),
        }

    def _ssh(self, password: str | None) -> Json:
        plugin = connection_loader.get("ssh", PlayContext(passwords={"conn_pass": password}))
        values = self._values(constants.config.get_plugin_vars("connection", plugin._load_name))
        try:
            plugin.set_options(var_options=values, direct=_OUR_SETTINGS)
            for name, value in _OUR_DEFAULTS.items():
                if plugin.get_option_and_origin(name)[1] == "default":
                    plugin.set_option(name, value)
            if plugin.get_option("private_key"):
                raise VariableError(self._name, "ansible_private_key", "it must be in a file")
            words = plugin._build_command(plugin.get_option("ssh_executable"), "ssh")
        except (AnsibleError, ValueError) as error:
            raise VariableError(self._name, "an SSH setting", str(error)) from None
        address = plugin.get_option("host") or self._name
        # A task sees these even where the inventory does not set them.
        implied = {
            "ansible_host": address,
            "ansible_port": plugin.get_option("port"),
            "ansible_user": plugin.get_option("remote_user"),
        }
        implied = {name: value for name, value in implied.items() if value}
        self._templar.available_variables = implied | self._templar.available_variables
        return {
            "address": address,
            "command": list(map(os.fsdecode, words)),
            "login_password": plugin.get_option("password") or password,
        }

    def _values(self, names: list[str]) -> Json:
        """Return those of these variables that the host has, templated and decrypted."""
        values = {}
        for name in filter(self._variables.__contains__, names):
            try:
                values[name] = self._templar.template(self._variables[name])
            except AnsibleValueOmittedError:
                continue
            except AnsibleError as error:
                raise VariableError(self._name, name, str(error)) from None
        self._known |= values
        return values


def _text(value: object) -> str | None:
    """Return a date or a value from the vault as text, if it can be decrypted."""
    try:
        return str(value)
    except AnsibleError:
        return None


if __name__ == "__main__":
    Side.cli_executor()
