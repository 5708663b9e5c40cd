"""Plants a seeded secret by each route that Ansible Vault has."""

import base64
import json
import os
import random
import string
import textwrap

from ansible.parsing.vault import VaultLib, VaultSecret

ROUTES = ("inline", "grouped", "listed", "extra", "included")


class Vault:
    """Each route is a variable. A play needs the flags, the keywords and, first, the tasks."""

    def __init__(self, ansible, seed):
        chance = random.Random(f"{os.environ.get('RAPID_SEED', '1')}/{seed}")
        alphabet = string.ascii_letters + string.digits + "-_+."
        self.routes = {route: "s3" + "".join(chance.choices(alphabet, k=chance.randint(10, 24))) for route in ROUTES}
        folder = ansible.folder
        (folder / "vault-password").write_text("open")
        (folder / "group_vars").mkdir(exist_ok=True)
        ordinary = {"db_user": "postgres", "db_admin": "admin", "db_port": 5432}
        for route, name in [("grouped", "group_vars/all.yml"), *((route, f"{route}.yml") for route in ROUTES[2:])]:
            (folder / name).write_text(_encrypted(json.dumps({route: self.routes[route], **ordinary})))
        (folder / "inline.yml").write_text(
            "inline: !vault |\n" + textwrap.indent(_encrypted(self.routes["inline"]), " ")
        )
        self.flags = ["--vault-password-file=vault-password", "-e", "@extra.yml"]
        self.keywords = {"vars_files": ["inline.yml", "listed.yml"]}
        self.tasks = [{"ansible.builtin.include_vars": "included.yml"}]

    def assert_hidden(self, text):
        for route, secret in self.routes.items():
            encodings = [base64.b64encode(secret[skip : skip + 9].encode()).decode() for skip in range(3)]
            assert not any(form in text for form in (secret, *encodings)), f"the {route} secret is shown"


def vaulted(ansible, values):
    """Makes each value a variable in a vaulted file, and returns the flags that a run needs for them."""
    (ansible.folder / "vault-password").write_text("open")
    (ansible.folder / "values.yml").write_text(_encrypted(json.dumps(values)))
    return ["--vault-password-file=vault-password", "-e", "@values.yml"]


def _encrypted(text):
    return VaultLib().encrypt(text, VaultSecret(b"open")).decode()
