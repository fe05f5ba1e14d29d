"""A new service: it writes an obituary for every death, past and future, into a log of its own.

python examples/obituaries.py nats://127.0.0.1:4222
"""

import sys
from collections.abc import Iterator

import bardo
from bardo_contracts.base import GolemEvent, Model
from bardo_contracts.senescence import Died
from bardo_runtime import Context, Service


class ObituaryWritten(GolemEvent):
    TYPE = "obituaries.written"
    text: str


service = Service("obituaries", state=Model, audited=True)


@service.on(Died)
def write(context: Context[Model], death: Died) -> Iterator[ObituaryWritten]:
    text = f"{death.golem!r} died after {death.age} ticks ({death.cause})"
    print(text, flush=True)  # A crash may repeat a print. The event is stored exactly once.
    yield ObituaryWritten(golem=death.golem, text=text)


if __name__ == "__main__":
    bardo.serve(service, nats=sys.argv[1])
