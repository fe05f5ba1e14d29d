"""A pydantic-ai agent that routes tickets by its lessons, several at once. Outcomes then show which lesson is stale.

pip install '.[examples]' && python examples/pydantic_ai_agent.py

The tickets are simulated, and the model is a stand-in that needs no network. For a real one, name it in `Agent`.
"""

import asyncio
import re
from dataclasses import dataclass
from random import Random

from pydantic_ai import Agent, ModelMessage, ModelRequest, ModelResponse, RunContext, TextPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

import bardo
from bardo.aio import AsyncGolem

TEAMS = {"refund": "billing", "outage": "operations", "password": "accounts"}


@dataclass
class Ticket:
    golem: AsyncGolem
    id: str
    topic: str


def follow_first_lesson(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    request = messages[-1]
    advice = re.search(r"go to (\w+)", request.instructions or "") if isinstance(request, ModelRequest) else None
    return ModelResponse(parts=[TextPart(advice[1] if advice else "triage")])


agent = Agent(FunctionModel(follow_first_lesson), deps_type=Ticket, instructions="Answer with the team's name.")


@agent.instructions
async def lessons(context: RunContext[Ticket]) -> str:
    ticket = context.deps
    # Naming the tick is all that it takes for this ticket's outcome to count for or against what is recalled.
    found = await ticket.golem.recall(ticket.topic, tick=ticket.id)
    return "\n".join(f"- {memory.content} (confidence {memory.confidence:.2f})" for memory in found.memories)


async def route(ticket: Ticket) -> None:
    result = await agent.run(f"Which team takes this {ticket.topic}?", deps=ticket)
    await ticket.golem.predict(ticket.id, result.output)


async def main() -> None:
    async with await bardo.connect_async() as clade:
        golem = await clade.summon("pydantic-ai-router")
        for lesson in ("Refunds go to billing", "Outages go to sales", "Passwords go to accounts"):
            await golem.learn(lesson, "heuristic", confidence=0.6)

        topics = Random(0)
        for day in range(12):
            tickets = [Ticket(golem, f"day {day} ticket {n}", topics.choice([*TEAMS])) for n in range(10)]
            await asyncio.gather(*map(route, tickets))
            for ticket in tickets:  # By the evening, it is known where each belonged.
                await golem.outcome(ticket.id, TEAMS[ticket.topic])

        for memory in (await golem.grimoire()).memories:
            if memory.citations:
                print(f"{memory.content}: {memory.verdict() or 'no verdict'} after {memory.citations} tickets")


if __name__ == "__main__":
    asyncio.run(main())
