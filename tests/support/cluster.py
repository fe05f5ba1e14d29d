"""Three NATS servers, PostgreSQL and two replicas of every service, and the faults that they must survive."""

import asyncio
import signal
import time
from contextlib import ExitStack

import nats

from bardo_runtime.store.base import LEASE_S
from tests.support.fleet import Fleet
from tests.support.ports import unused_port
from tests.support.servers import Nats, Postgres


class Cluster:
    def __init__(self, folder, apart):
        routes = [unused_port() for _ in range(3)]
        self.nodes = [Nats(routes=routes, route_port=port) for port in routes]
        self.postgres = Postgres()
        self.url = ",".join(node.url for node in self.nodes)
        shared = {"BARDO_CLADE_KEY": "a key that both replicas have", "BARDO_STREAM_REPLICAS": "3"}
        self.replicas = [Fleet(folder / name, self.url, self.postgres.url, apart, "chaos", shared) for name in "ab"]

    def __enter__(self):
        with ExitStack() as stack:
            for part in (*self.nodes, self.postgres, *self.replicas):
                stack.enter_context(part)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def suffer(self, random, rounds):
        of_services = [self.kill_replica, self.pause_replica] * (3 if len(self.replicas[0].names) > 1 else 1)
        faults = [*of_services, self.kill_node, self.pause_node, self.restart_database, self.wipe_bus] * rounds
        for fault in random.sample(faults, len(faults)):
            time.sleep(random.uniform(0.3, 1))
            fault(random)

    def kill_replica(self, random):
        replica = random.choice(self.replicas)
        name = random.choice(replica.names)
        replica.kill(name)
        replica.start(name)
        replica.wait(name)

    def pause_replica(self, random):
        replica = random.choice(self.replicas)
        _pause(replica.processes[random.choice(replica.names)], LEASE_S + random.uniform(1, 2))

    def kill_node(self, random):
        node = random.choice(self.nodes)
        node.stop()
        time.sleep(random.uniform(0.5, 1.5))
        node.start()

    def pause_node(self, random):
        _pause(random.choice(self.nodes).process, random.uniform(1, 8))

    def restart_database(self, random):
        self.postgres.stop()
        time.sleep(random.uniform(0, 1))
        self.postgres.start()

    def wipe_bus(self, random):
        for node in self.nodes:
            node.stop(wipe=True)
        for node in self.nodes:
            node.start()

    def streams_again(self):
        """Whether a new event reaches a stream with three copies."""

        async def look():
            client = await nats.connect(self.url.split(","))
            try:
                info = await client.jetstream(timeout=1).stream_info("bardo-chaos")
                return info.config.num_replicas == 3 and info.state.messages > 0
            except nats.errors.Error:
                return False
            finally:
                await client.close()

        with self.replicas[0].connect() as clade:
            clade.summon(f"probe-{time.monotonic_ns()}", equip=False)
        return asyncio.run(look())


def _pause(process, seconds):
    process.send_signal(signal.SIGSTOP)
    try:
        time.sleep(seconds)
    finally:
        process.send_signal(signal.SIGCONT)
