"""Runs the chart's rendered pods as local processes, with their ports on loopback and their volumes in a folder."""

import base64
import os
import re
import ssl
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import httpx

from bardo_operations.local_nats import find_server
from tests.deploy.tools import container, of_kind, secret_sources
from tests.support.ports import unused_port
from tests.support.servers import wait_until

_ADDRESS = re.compile(r"(?P<host>0\.0\.0\.0|[\w.-]+\.svc):(?P<port>\d+)")
_PROGRAMS = {"bardo": str(Path(sys.executable).with_name("bardo")), "nats-server": find_server()}


class LocalPods:
    def __init__(self, objects, folder, ca):
        self.objects, self.folder, self.trust = objects, folder, ssl.create_default_context(cafile=ca)
        self.ports, self.specs, self.processes = defaultdict(unused_port), {}, {}
        self.http = httpx.Client(verify=self.trust, trust_env=False, timeout=30)

    def secret(self, name, key):
        return base64.b64decode(of_kind(self.objects, "Secret")[name]["data"][key]).decode()

    def start(self, name, pod):
        self.specs[name] = spec = container(pod)
        root, mounts = self.folder / name, {mount["name"]: mount["mountPath"] for mount in spec["volumeMounts"]}

        def address(found):
            owner = name if found["host"] == "0.0.0.0" else found["host"].partition(".")[0]
            return f"127.0.0.1:{self.ports[owner, int(found['port'])]}"

        def local(text):
            if text.isdigit() and int(text) in [port["containerPort"] for port in spec.get("ports", [])]:
                return str(self.ports[name, int(text)])
            text = re.sub("|".join(mounts.values()), lambda found: f"{root}{found[0]}", text)
            return _ADDRESS.sub(address, text).replace("0.0.0.0", "127.0.0.1")

        for path in mounts.values():
            Path(local(path)).mkdir(parents=True)
        for volume in pod["spec"]["volumes"]:
            files = {
                item["path"]: self.secret(of, item["key"]) for of, items in secret_sources(volume) for item in items
            }
            if "configMap" in volume:
                data = of_kind(self.objects, "ConfigMap")[volume["configMap"]["name"]]["data"]
                # NATS 2.9 does not know this setting.
                files = {file: local(re.sub(r"sync_interval.*", "", text)) for file, text in data.items()}
            for file, text in files.items():
                Path(local(mounts[volume["name"]]), file).write_text(text)

        environment = {"PATH": os.defpath, "HOME": str(root), "TMPDIR": local("/tmp")}
        for variable in spec["env"]:
            match variable:
                case {"value": value}:
                    environment[variable["name"]] = local(value)
                case {"valueFrom": {"secretKeyRef": reference}}:
                    environment[variable["name"]] = self.secret(reference["name"], reference["key"])
                case {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}:
                    environment[variable["name"]] = name
        (program,) = spec["command"]
        words = [re.sub(r"\$\((\w+)\)", lambda found: environment[found[1]], local(word)) for word in spec["args"]]
        with (self.folder / f"{name}.log").open("wb") as log:
            command = [_PROGRAMS[program], *words]
            self.processes[name] = subprocess.Popen(command, env=environment, cwd=root, stdout=log, stderr=log)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def finish(self, name):
        assert self.processes[name].wait(60) == 0, self.log(name)

    def url(self, name, port, scheme="http"):
        (number,) = (each["containerPort"] for each in self.specs[name]["ports"] if each["name"] == port)
        return f"{scheme}://127.0.0.1:{self.ports[name, number]}"

    def probe(self, name):
        def passes(get):
            assert self.processes[name].poll() is None, self.log(name)
            with suppress(httpx.TransportError):
                return self.http.get(
                    self.url(name, get["port"], get.get("scheme", "HTTP").lower()) + get["path"]
                ).is_success

        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            wait_until(lambda probe=probe: passes(self.specs[name][probe]["httpGet"]), f"the {probe} of {name}", 120)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.http.close()
        for process in self.processes.values():
            process.kill()
            process.wait()
