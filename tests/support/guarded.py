"""A fleet whose NATS asks for tokens and TLS, and also has the account of a second clade."""

import uuid
from contextlib import ExitStack

import bardo
from bardo_operations.access.keyring import Keyring
from tests.support.fleet import Fleet
from tests.support.servers import Nats


class Guarded:
    def __init__(self, folder, database):
        self.clade, self.keyring = f"c{uuid.uuid4().hex[:12]}", Keyring(folder / "keys")
        for clade in (self.clade, "neighbour"):
            self.keyring.prepare(clade, [])
        self.secrets = self.keyring.of_clade(self.clade)
        self.ca = self.secrets / "ca.crt"
        self.nats = Nats(self.keyring.folder)
        self.environment = {"BARDO_TOKEN_FILE": str(self.secrets / "service.token"), "BARDO_TLS_CA": str(self.ca)}
        self.fleet = Fleet(
            folder / "fleet", self.nats.url, database, clade=self.clade, environment=self.environment, program=None
        )

    def token(self, role, golem=None, clade=None, days=0):
        return self.keyring.mint(clade or self.clade, role, golem, "", days)

    def connect(self, role="owner", golem=None, **more):
        return bardo.connect(nats=self.nats.url, token=self.token(role, golem), ca=self.ca, **more)

    def __enter__(self):
        with ExitStack() as stack:
            stack.enter_context(self.nats)
            stack.enter_context(self.fleet)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()
