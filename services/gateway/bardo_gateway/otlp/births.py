"""Summons an agent on first sight. A new version succeeds the latest of its lineage."""

import threading
from collections.abc import Mapping

from bardo_contracts.errors import Refused
from bardo_contracts.succession import ListRegistrations, Registration, Summon
from bardo_gateway.caller import Caller
from bardo_gateway.otlp.evaluations import Agent

_ATTEMPTS = 3
_ONE_AT_A_TIME = threading.Lock()


class Births:
    """Serves one request, so that the register is read once however many agents are new."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._register: dict[str, Registration] | None = None

    def ensure(self, agent: Agent) -> bool:
        """True if it was born now."""
        link = self._caller.link
        if link.send(ListRegistrations(), agent.golem).golems:
            return False
        self._caller.require(Summon, agent.golem)
        with _ONE_AT_A_TIME:
            for attempts_left in reversed(range(_ATTEMPTS)):
                try:
                    self._summon(agent)
                    break
                except Refused:
                    # Another request may have summoned it meanwhile, or given its predecessor a successor.
                    self._register = None
                    if not attempts_left:
                        raise
        self._caller.forget_births(agent.golem)
        return True

    def _summon(self, agent: Agent) -> None:
        link = self._caller.link
        if self._register is None:
            self._register = dict(link.ask(ListRegistrations())[0].golems)
        if agent.golem not in self._register:
            link.send(_wish(agent, self._register, link.by), agent.golem)
            for golem in filter(None, (agent.golem, _latest(agent, self._register))):
                self._register |= link.send(ListRegistrations(), golem).golems


def _latest(agent: Agent, register: Mapping[str, Registration]) -> str | None:
    open_ends = [it.birth for it in register.values() if it.birth.lineage == agent.name and not it.choice]
    return max(open_ends, key=lambda birth: birth.generation).golem if open_ends else None


def _wish(agent: Agent, register: Mapping[str, Registration], by: str) -> Summon:
    latest = _latest(agent, register)
    closed = latest is None and any(it.birth.lineage == agent.name for it in register.values())
    return Summon.checked(
        kind="score",
        # Telemetry flows one way, so nothing waits for last words.
        settings={"knowledge.last_words_s": 0},
        lineage=agent.golem if closed else agent.name,
        predecessor=latest if agent.version else None,
        by=by,
    )
