"""The chart against a real kube-apiserver. No controller or kubelet runs, so no container starts."""

import copy
import json
import secrets
import ssl
import subprocess
from contextlib import ExitStack, suppress

import httpx
import pytest

from bardo_operations.access.keyring import Keyring
from tests.deploy.tools import BUNDLED, CHART, EXTERNAL, NAMESPACE, container, pods, render, run, tool
from tests.support.ports import unused_port
from tests.support.servers import wait_until

PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.processes = folder, stack, {}
        Keyring(folder / "keys").prepare("default", [])
        tls, token = folder / "keys/nats", secrets.token_hex(16)
        (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        store, peer, port = f"http://127.0.0.1:{unused_port()}", f"http://127.0.0.1:{unused_port()}", unused_port()
        self._start(
            "etcd",
            data_dir=folder / "etcd",
            listen_client_urls=store,
            advertise_client_urls=store,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
        )
        self._start(
            "kube-apiserver",
            etcd_servers=store,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=port,
            tls_cert_file=tls / "tls.crt",
            tls_private_key_file=tls / "tls.key",
            token_auth_file=folder / "tokens",
            authorization_mode="RBAC",
            service_account_issuer="https://127.0.0.1",
            service_account_key_file=tls / "tls.crt",
            service_account_signing_key_file=tls / "tls.key",
            service_cluster_ip_range="10.96.0.0/24",
            endpoint_reconciler_type="none",
        )
        url, trust = f"https://127.0.0.1:{port}", ssl.create_default_context(cafile=tls / "ca.crt")
        client = httpx.Client(base_url=url, verify=trust, headers={"Authorization": f"Bearer {token}"}, trust_env=False)
        client.timeout = 30
        self.api = stack.enter_context(client)
        configuration = {
            "clusters": [{"name": "local", "cluster": {"server": url, "certificate-authority": str(tls / "ca.crt")}}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "admin"}}],
            "current-context": "local",
        }
        (folder / "kubeconfig").write_text(json.dumps(configuration))
        (folder / "kubeconfig").chmod(0o600)
        wait_until(self._ready, "kube-apiserver", timeout_s=120)

    def _start(self, name, **flags):
        command = [tool(name), *(f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items())]
        with (self.folder / f"{name}.log").open("wb") as log:
            self.processes[name] = self.stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
        self.stack.callback(self.processes[name].kill)

    def _ready(self):
        for name, process in self.processes.items():
            assert process.poll() is None, (self.folder / f"{name}.log").read_text()
        with suppress(httpx.TransportError):
            return self.api.get("/readyz").is_success

    def create(self, path, **body):
        reply = self.api.post(path, json=body, params={"fieldValidation": "Strict"})
        assert reply.status_code == 201, reply.text
        assert "warning" not in reply.headers, reply.headers["warning"]

    def helm(self, *arguments):
        return run("helm", *arguments, "--namespace", NAMESPACE, kubeconfig=self.folder / "kubeconfig")

    def stored(self, path, release):
        group, kind = path.rsplit("/", 1)
        selector = {"labelSelector": f"app.kubernetes.io/instance={release}"}
        return self.api.get(f"/apis/{group}/namespaces/{NAMESPACE}/{kind}", params=selector).json()["items"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    tool("helm")
    with ExitStack() as stack:
        running = Cluster(tmp_path_factory.mktemp("cluster"), stack)
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        running.create("/api/v1/namespaces", metadata={"name": NAMESPACE, "labels": labels})
        running.create(f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts", metadata={"name": "default"})
        yield running


def as_pod(name, workload):
    """What the workload's controller would ask for."""
    spec = copy.deepcopy(workload["spec"]["template"]["spec"])
    for claim in (each["metadata"]["name"] for each in workload["spec"].get("volumeClaimTemplates", [])):
        spec["volumes"].append({"name": claim, "persistentVolumeClaim": {"claimName": f"{claim}-{name}"}})
    return {"metadata": {"name": name, "labels": workload["spec"]["template"]["metadata"]["labels"]}, "spec": spec}


def test_two_releases_install_where_pods_are_restricted_and_one_upgrades(cluster):
    # The second name starts with a digit and is as long as Helm allows.
    for release, values, count in (("bardo", BUNDLED, 16), ("2nd".ljust(53, "x"), EXTERNAL, 13)):
        assert "STATUS: deployed" in cluster.helm("install", release, CHART, "-f", values)
        kinds = ("apps/v1/deployments", "apps/v1/statefulsets", "batch/v1/jobs")
        workloads = [each for kind in kinds for each in cluster.stored(kind, release)]
        assert len(workloads) == count
        # Admission only warns of a workload. It is a pod that it refuses.
        for workload in workloads:
            cluster.create(PODS, **as_pod(workload["metadata"]["name"], workload))
        cluster.create(PODS, **pods(render("-f", values, release=release))["doctor"])

    cluster.helm("upgrade", "bardo", CHART, "-f", BUNDLED, "--set", "image.tag=next")
    (job,) = cluster.stored("batch/v1/jobs", "bardo")
    assert container(job["spec"]["template"])["image"].endswith(":next")

    lax = as_pod("lax", job)
    container(lax)["securityContext"]["allowPrivilegeEscalation"] = True
    refusal = cluster.api.post(PODS, json=lax)
    assert refusal.status_code == 403
    assert 'violates PodSecurity "restricted' in refusal.json()["message"]
