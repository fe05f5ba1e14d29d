"""A whole life through the chart's own commands, variables, secrets and probes."""

import socket
import uuid

import psycopg
import pytest

from bardo_operations.access.keyring import Keyring
from tests.deploy.local_pods import LocalPods
from tests.deploy.tools import NAMESPACE, pods, render
from tests.support.servers import wait_until
from tests.support.streams import as_ticks, guesses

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
    served = workloads.keys() - {"nats", "postgresql", "migrate", "doctor"}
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

    def call(method, path, body=None, token=token):
        url = f"{release.url('gateway', 'api', 'https')}/v1/golems/g{path}"
        return release.http.request(method, url, json=body, headers={"Authorization": f"Bearer {token}"})

    agent = call("PUT", "", {"settings": {"knowledge.last_words_s": 0}}).json()["credential"]["token"]
    call("POST", "/lessons", {"content": "Customers who call twice leave"}, agent).raise_for_status()
    call("POST", "/reports", as_ticks(guesses(0, (500, 0.9), (2_000, 0.3))).model_dump(), agent).raise_for_status()
    assert call("GET", "", token=agent).json()["death"]["cause"] == "epistemic"
    wait_until(lambda: call("GET", "/testament").is_success, "the testament")
    assert [call("PUT", "/succession", {"choice": "continue"}, by).status_code for by in (agent, token)] == [403, 200]

    monkeypatch.setenv("BARDO_TOKEN", token)
    monkeypatch.setenv("BARDO_TLS_CA", str(secrets / "ca.crt"))
    assert cli("audit", "verify", "--nats", nats, "--json").json["ok"]
    release.start("doctor", pods(release.objects)["doctor"])
    release.finish("doctor")
