"""A whole life through the chart's own commands, variables, secrets and probes."""

import socket
import uuid

import psycopg
import pytest

import bardo
from bardo_console.access.keyring import Keyring
from tests.deploy.local_pods import LocalPods
from tests.deploy.tools import NAMESPACE, pods, render
from tests.support.streams import guesses, send

NATS_DOMAIN, GATEWAY = f"bardo-nats.{NAMESPACE}.svc", f"bardo-gateway.{NAMESPACE}.svc"
BUS = [f"bardo-nats-{number}" for number in range(3)]


def given_as_files(prefix, folder):
    for path in folder.iterdir():
        yield f"--set-file={prefix}.{path.stem}{path.suffix[1:].title()}={path}"


@pytest.fixture
def database(postgres):
    with psycopg.connect(postgres.url, autocommit=True) as admin:
        admin.execute("CREATE DATABASE bardo")
        yield postgres
        admin.execute("DROP DATABASE bardo WITH (FORCE)")


@pytest.fixture
def secrets(tmp_path):
    clade, keyring = f"c{uuid.uuid4().hex[:12]}", Keyring(tmp_path / "secrets")
    keyring.prepare(clade, [f"*.{NATS_DOMAIN}", GATEWAY])
    return keyring.of_clade(clade)


@pytest.fixture
def release(tmp_path, secrets, database):
    objects = render(
        f"--set=clade={secrets.name},image.repository=bardo,webhooks.enabled=true",
        f"--set=webhooks.urls[0]=http://receiver.{NAMESPACE}.svc:80/",
        *given_as_files("secrets", secrets),
        *given_as_files("nats.secrets", tmp_path / "secrets/nats"),
    )
    workloads = pods(objects)
    served = workloads.keys() - {"nats", "postgresql", "migrate", "doctor", "gateway"}
    with LocalPods(objects, tmp_path, secrets / "ca.crt") as local, socket.create_server(("127.0.0.1", 0)) as receiver:
        local.ports["bardo-postgresql", 5432], local.ports["receiver", 80] = database.port, receiver.getsockname()[1]
        for name in BUS:
            local.start(name, workloads["nats"])
        local.start("migrate", workloads["migrate"])
        local.finish("migrate")
        for name in BUS:
            local.probe(name)
        for name in served:
            local.start(name, workloads[name])
        for name in served:
            local.probe(name)
        yield local
        receiver.close()
        for name in served:
            local.processes[name].terminate()
        for name in served:
            local.finish(name)
            assert "Traceback" not in local.log(name)


def test_a_golem_lives_dies_and_is_succeeded(release, secrets, cli, monkeypatch):
    nats = release.url(BUS[0], "client", "tls")
    with socket.create_connection(("127.0.0.1", release.ports[BUS[0], 4222])) as plain:
        assert plain.makefile("rb").readline().startswith(b"INFO")
        release.trust.wrap_socket(plain, server_hostname=f"{BUS[0]}.{NATS_DOMAIN}").close()

    token = (secrets / "owner.token").read_text()
    with bardo.connect(nats=nats, token=token, ca=secrets / "ca.crt") as clade:
        golem = clade.summon("g")
        golem.learn("Customers who call twice leave", "heuristic")
        assert send(golem, guesses(0, (500, 0.9), (2_000, 0.3))).death.cause == "epistemic"
        assert clade.testament("g", wait=False)
        assert clade.succeed("g").birth.generation == 1

    monkeypatch.setenv("BARDO_TOKEN", token)
    monkeypatch.setenv("BARDO_TLS_CA", str(secrets / "ca.crt"))
    assert cli("audit", "verify", "--nats", nats, "--json").json["ok"]
    release.start("doctor", pods(release.objects)["doctor"])
    release.finish("doctor")
