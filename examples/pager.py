"""A new service as an ordinary FastStream subscriber. It hears of each death, also those while it was away.

python examples/pager.py nats://127.0.0.1:4222 [CLADE]
"""

import asyncio
import sys

from faststream import AckPolicy, FastStream
from faststream.nats import JStream, NatsBroker

from bardo_contracts.published import Published, stream_name, subject_of
from bardo_contracts.senescence import Died

url, clade = [*sys.argv[1:], "default"][:2]
broker = NatsBroker(url, logger=None)
stream = JStream(stream_name(clade), declare=False)


@broker.subscriber(
    subject_of(Died, clade), stream=stream, durable="pager", pull_sub=True, ack_policy=AckPolicy.NACK_ON_ERROR
)
async def page(message: Published[Died]) -> None:
    death = message.event.data
    print(f"{message.event.id}: {death.golem!r} died ({death.cause})", flush=True)


if __name__ == "__main__":
    asyncio.run(FastStream(broker, logger=None).run())
