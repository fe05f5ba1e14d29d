"""The stochastic clock as an auditor sees it, with or without the clade key."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bardo.services import CORE, build
from bardo_contracts.corrections import Relived
from bardo_contracts.senescence import ClocksRetuned, ClocksStarted, DeathAdvised, Died
from bardo_runtime import Environment, Service
from bardo_runtime.transport import Transport, records
from bardo_senescence import dice
from bardo_senescence import service as senescence

_TYPES = [model.TYPE for model in (ClocksStarted, ClocksRetuned, DeathAdvised, Died, Relived)]


@dataclass
class SealedDice:
    """Without the secret, the recorded rolls have to be believed."""

    commitment: str = ""
    secret: str | None = None
    struck: dict[int, float] = field(default_factory=dict)

    def roll(self, age: int) -> float:
        return self.struck.get(age, 1.0)


class AuditKeyring:
    def __init__(self, transport: Transport, logs: Iterable[str], clade_key: bytes | None) -> None:
        self._fair = dice.keyring(lambda: clade_key or b"")
        self._recorded: dict[str, SealedDice] = {}
        self._revealed: dict[str, str | None] = {}
        self._rolling: dict[str, int | None] = {}
        seeds = {}
        for record in (record for log in logs for record in records(transport, log, types=_TYPES)):
            event, recorded = record.event, self._recorded.setdefault(record.key, SealedDice())
            if isinstance(event, ClocksStarted):
                recorded.commitment, seeds[event.golem] = event.commitment, event.seed
            if isinstance(event, ClocksStarted | ClocksRetuned) and event.settings.stochastic.enabled:
                self._rolling[event.golem] = seeds.get(event.golem)
            for strike in event.advised if isinstance(event, Relived) else [event]:
                if isinstance(strike, DeathAdvised | Died) and strike.cause == "stochastic":
                    recorded.struck[strike.age] = strike.value or 0.0
            if isinstance(event, Died):
                self._revealed[event.golem] = event.secret

    def __call__(self, golem: str, seed: int | None) -> dice.Dice:
        fair, recorded = self._fair(golem, seed), self._recorded.get(golem)
        if seed is not None or recorded is None:
            return fair
        if golem not in self._revealed:
            return fair if fair.commitment == recorded.commitment else recorded
        try:
            return dice.FairDice(bytes.fromhex(secret)) if (secret := self._revealed[golem]) else recorded
        except ValueError:
            return recorded

    def sealed(self) -> list[str]:
        """The golems whose rolls could not be checked."""
        return sorted(golem for golem, seed in self._rolling.items() if self(golem, seed).secret is None)

    def services(self) -> dict[str, Service[Any]]:
        """The same services that made the history, with these dice."""
        environment = Environment(secret_key=bytes, folder=Path())
        built = {name: service for name in CORE if (service := build(name, environment))}
        return built | {"senescence": senescence.build_with(self)}
