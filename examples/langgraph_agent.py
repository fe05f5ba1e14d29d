"""A LangGraph agent whose answers are scored. When outcomes contradict a lesson, it learns what has changed.

pip install '.[examples]' && python examples/langgraph_agent.py

The questions are simulated, and the model is a stand-in that needs no network. For a real one, change `model`.
"""

from itertools import cycle, islice
from typing import TypedDict

from langchain_core.language_models import ParrotFakeChatModel
from langgraph.graph import START, StateGraph

import bardo

HANDBOOK = {"refund": "The refund window is 14 days", "shipping": "Shipping is free above 50 euros"}

model = ParrotFakeChatModel()  # It repeats the last message, so it answers with the lesson that it was shown.


class Task(TypedDict, total=False):
    id: str
    topic: str
    lessons: list[bardo.Memory]
    answer: str


def build(golem: bardo.Golem) -> StateGraph[Task]:
    def recall(task: Task) -> Task:
        # Nodes may run on different threads, so the tick is named. Its score will count for or against these lessons.
        return {"lessons": golem.recall(task["topic"], tick=task["id"]).memories}

    def answer(task: Task) -> Task:
        notes = "\n".join(memory.content for memory in task["lessons"])
        return {"answer": model.invoke([("user", f"What are your {task['topic']} terms?"), ("user", notes)]).text}

    def grade(task: Task) -> Task:
        golem.score(task["id"], task["answer"].startswith(HANDBOOK[task["topic"]]))
        return {}

    def revise(task: Task) -> Task:
        for memory in task["lessons"]:
            if memory.verdict() == "contradicted":
                golem.learn(HANDBOOK[task["topic"]], source="the handbook", replaces=memory.id)
        return {}

    return StateGraph(Task).add_sequence([recall, answer, grade, revise]).add_edge(START, "recall")


def main() -> None:
    with bardo.connect() as clade:
        golem = clade.summon("langgraph-support", kind="score")
        golem.learn("The refund window is 30 days")
        golem.learn("Shipping is free above 50 euros")

        graph = build(golem).compile()
        for number, topic in enumerate(islice(cycle(HANDBOOK), 60)):
            graph.invoke({"id": f"question {number}", "topic": topic})

        for memory in golem.grimoire().memories:
            print(f"{memory.content}: {memory.status}, {memory.verdict() or 'no verdict'}")


if __name__ == "__main__":
    main()
