import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from bardo_operations.access.keyring import Keyring
from tests.deploy.tools import BUNDLED, ROOT, container, of_kind, pods, render, run, secret_keys

COMPOSE = ("docker-compose", "--env-file", "/dev/null")


@pytest.fixture(scope="module")
def compose():
    return json.loads(run(*COMPOSE, "--profile", "*", "config", "--format", "json"))


def test_it_is_valid_with_nothing_set():
    run(*COMPOSE, "config", "-q")


def test_it_listens_on_loopback_and_mounts_files_that_exist(compose, tmp_path):
    services = compose["services"].values()
    assert {port["host_ip"] for service in services for port in service.get("ports", [])} == {"127.0.0.1"}
    bound = [each["source"] for service in services for each in service.get("volumes", []) if each["type"] == "bind"]
    Keyring(tmp_path).prepare("default", [])
    secrets = [tmp_path / Path(each["file"]).relative_to(ROOT / "secrets") for each in compose["secrets"].values()]
    assert [path for path in (*bound, *secrets) if not Path(path).is_file()] == []


def test_it_runs_what_the_chart_runs(compose):
    def placeless(name, value):
        if name.endswith("_URL"):
            return re.sub(r"bardo-(nats-\d|postgresql)[\w.-]+", r"\1", value)
        return value.replace("/etc/bardo/", "/run/secrets/")

    workloads = pods(render("-f", BUNDLED))
    for name in workloads.keys() - {"doctor", "nats"}:
        charted, composed = container(workloads[name]), compose["services"][name]
        assert [placeless("", word) for word in charted["args"]] == composed["command"]
        settings = {each["name"]: placeless(each["name"], each["value"]) for each in charted["env"] if "value" in each}
        if settings.pop("BARDO_WEBHOOK_URLS_FILE", None):
            settings["BARDO_WEBHOOK_URLS"] = ""
        assert settings == {key: value for key, value in composed["environment"].items() if not key.startswith("OTEL_")}
        assert secret_keys(workloads[name]) - {"webhook.urls"} == {each["source"] for each in composed["secrets"]}
    assert container(workloads["nats"])["image"] == compose["services"]["nats-0"]["image"]
    assert container(workloads["postgresql"])["image"] == compose["services"]["postgresql"]["image"]


def test_nats_is_configured_as_in_the_chart():
    charted = of_kind(render("-f", BUNDLED), "ConfigMap")["bardo-nats"]["data"]["nats.conf"]
    charted = re.sub(r"bardo-(nats-\d)[\w.-]+", r"\1", charted).replace("/etc/nats/", "/run/")
    composed = (ROOT / "deploy/compose/nats.conf").read_text()
    assert re.sub("#.*", "", charted).split() == re.sub("#.*", "", composed).split()
    assert "sync_interval: always" in composed


def test_prometheus_scrapes_every_service(compose):
    (job,) = yaml.safe_load((ROOT / "deploy/compose/prometheus.yaml").read_text())["scrape_configs"]
    served = {name for name, service in compose["services"].items() if "serve" in (service.get("command") or ())}
    assert set(job["dns_sd_configs"][0]["names"]) == served


def test_the_entrypoint_passes_on_the_password_and_the_arguments(compose, tmp_path):
    (tmp_path / "postgres.password").write_text("two words")
    (tmp_path / "bardo").write_text('#!/bin/sh\nprintf "%s|" "$PGPASSWORD" "$@"')
    (tmp_path / "bardo").chmod(0o755)
    service = compose["services"]["migrate"]
    words = [word.replace("$$", "$").replace("/run/secrets", str(tmp_path)) for word in service["entrypoint"]]
    output = subprocess.check_output(
        [*words, *service["command"]], env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, text=True
    )
    assert output == "two words|migrate|--partitions|4|"


def test_the_image_is_built_from_every_package_and_nothing_else():
    dockerfile, project = (ROOT / "deploy/Dockerfile").read_text(), tomllib.loads((ROOT / "pyproject.toml").read_text())
    copied = {source for line in re.findall(r"^COPY (\w.*)", dockerfile, re.M) for source in line.split()[:-1]}
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    assert {path.split("/")[0] for path in project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]} <= copied
    extras = re.search(r"ARG EXTRAS=(.*)", dockerfile)[1].split(",")
    assert set(extras) <= project["project"]["optional-dependencies"].keys()
