"""The yardstick for the fleet: one service that loads, saves and publishes for each tick."""

import asyncio
import sys
from urllib.parse import urlsplit

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event
from faststream.nats import JStream, NatsBroker, PullSub
from pydantic import BaseModel

STREAM, TICKS, SCORES = "plain", "plain.ticks", "plain.scores"


class Tick(BaseModel):
    golem: str
    tick: int
    predicted: str
    actual: str


class Golem(Aggregate):
    def __init__(self) -> None:
        self.fitness = 0.5

    @event("Scored")
    def score(self, tick: int, hit: bool) -> None:
        self.fitness += 0.01 * (hit - self.fitness)


class Scoring(Application):
    snapshotting_intervals = {Golem: 100}


async def main(nats: str, database: str) -> None:
    url = urlsplit(database)
    options = {"DBNAME": url.path[1:], "HOST": url.hostname, "PORT": url.port, "USER": url.username, "PASSWORD": ""}
    env = {f"POSTGRES_{name}": str(value) for name, value in options.items()}
    application = Scoring(env | {"PERSISTENCE_MODULE": "eventsourcing.postgres"})
    broker, ids = NatsBroker(nats, logger=None), {}

    @broker.subscriber(TICKS, stream=JStream(STREAM, subjects=[TICKS, SCORES]), durable=STREAM, pull_sub=PullSub(1))
    async def score(tick: Tick) -> None:
        golem = application.repository.get(ids[tick.golem]) if tick.golem in ids else Golem()
        ids[tick.golem] = golem.id
        golem.score(tick.tick, tick.predicted == tick.actual)
        application.save(golem)
        await broker.publish({"golem": tick.golem, "fitness": golem.fitness}, SCORES, stream=STREAM)

    await broker.start()
    print("ready", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
