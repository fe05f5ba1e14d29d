"""The tools of the MCP server. A docstring here is what a language model reads."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context
from pydantic import Field

from bardo import Evidence, Golem, Lesson, Refused, Trace
from bardo.correcting import hinting
from bardo.measures import LATELY_TICKS
from bardo_contracts import tasks
from bardo_contracts.base import Model, Request
from bardo_contracts.corrections import CorrectOwn, Reinstate
from bardo_contracts.curator import Recall
from bardo_contracts.daimon import ReadMood
from bardo_contracts.intake import Kill, Quit, Report, Study
from bardo_contracts.knowledge import Category, Verdict
from bardo_contracts.runtime import ReadLog
from bardo_contracts.succession import ListRegistrations, Summon
from bardo_contracts.thanatopsis import LastWords, ReadTestament
from bardo_contracts.traces import RecordTraces, Value
from bardo_contracts.values import TickId
from bardo_gateway import acts
from bardo_gateway.caller import Caller
from bardo_gateway.schemas import Answer, Attributes, Case, Correcting, Scores, Segment, Summoning, Tick
from bardo_operations.golems import written_testament

Own = Annotated[str, Field(description="The golem's id. Leave it out to act as your own.")]
CaseId = Annotated[str, Field(description="Your own unique name for this case, such as a ticket number.")]
Task = Annotated[str, Field(description="The type of decision, such as route-ticket.")]
Subject = Annotated[str | int | None, Field(description="A key for the person it is about, so that it can be erased.")]
Result = dict[str, Any]

_LESSON_FIELDS = {"id", "content", "category", "domain", "confidence", "validations", "contradictions", "provenance"}
_TESTAMENT_FIELDS = {
    "golem",
    "death",
    "last_words",
    "reflection",
    "recommendation",
    "playbook",
    "checksum",
    "annotations",
}
_MOST_LESSONS = 50


class Tools:
    def __init__(self, caller_of: Callable[[Context], Caller], golem: str = "") -> None:
        self._caller_of, self._default = caller_of, golem

    def recall(self, ctx: Context, query: str = "", budget_tokens: int = 1_000, golem: Own = "") -> Result:
        """Recall the most relevant and trusted lessons, your own and inherited ones. Call it before a task."""
        found = self._golem(ctx, Recall, golem).recall(query, budget_tokens)
        return {"lessons": [_as_json(memory, _LESSON_FIELDS) for memory in found.memories], "left_out": found.left_out}

    def learn(
        self,
        ctx: Context,
        content: str,
        category: Category = "insight",
        domain: str = "general",
        confidence: float = 0.5,
        subject: Subject = None,
        golem: Own = "",
    ) -> Result:
        """Record one lesson that could be tested later, with a confidence from 0 to 1. Gives the lesson's id."""
        handle = self._golem(ctx, Study, golem)
        return {"id": handle.learn(content, category, domain=domain, confidence=confidence, subject=subject)}

    def give_evidence(
        self, ctx: Context, lesson: str, verdict: Verdict, source: str, note: str = "", golem: Own = ""
    ) -> Result:
        """Say that a source, such as a ticket, bore out or contradicted the lesson with this id. Each counts once."""
        handle = self._golem(ctx, Study, golem)
        handle.study(evidence=[Evidence.checked(entry=lesson, verdict=verdict, source=source, note=note)])
        return {"recorded": True}

    def report(
        self,
        ctx: Context,
        tick: Annotated[TickId, Field(description="Your own unique name or number for this prediction or task.")],
        predicted: Answer = None,
        actual: Answer = None,
        score: Annotated[
            Scores | None,
            Field(description="From 0 to 1, pass or fail, or up to 16 such by name, for a golem of the kind score."),
        ] = None,
        pnl: Annotated[float | None, Field(description="Profit or loss, for a golem of the kind pnl.")] = None,
        confidence: float | None = None,
        cited: Annotated[list[str] | None, Field(description="The ids of the lessons that you relied on.")] = None,
        understudies: Annotated[dict[str, Answer] | None, Field(description="Rival models' answers, by name.")] = None,
        segment: Annotated[
            Segment, Field(description="Its part of the traffic, such as eu, or up to 8 by name.")
        ] = None,
        weight: Annotated[float | None, Field(description="How much it counts in measures. 1 by default.")] = None,
        subject: Subject = None,
        golem: Own = "",
    ) -> Result:
        """Report a prediction, what actually happened, or both; or else a task's score. The outcome may follow
        later under the same tick. If the answer holds `death`, you have been retired: give your last words."""
        handle = self._golem(ctx, Report, golem)
        given = {"predicted": predicted, "actual": actual, "score": score, "pnl": pnl, "confidence": confidence}
        stated = {name: it for name, it in given.items() if it is not None} | {"subject": subject}
        one = Tick.checked(tick=tick, cited=cited, understudies=understudies, segment=segment, weight=weight, **stated)
        with hinting("call the tool `correct` with the right outcome and `why`"):
            return _as_json(acts.report(handle, one))

    def correct(
        self,
        ctx: Context,
        why: Annotated[str, Field(description="What was wrong. It goes into the record.")],
        outcomes: Annotated[dict[str, Answer] | None, Field(description="By tick, the right outcome or score.")] = None,
        withdraw: Annotated[list[TickId] | None, Field(description="Ticks whose outcomes no longer count.")] = None,
        dry_run: bool = False,
        golem: Own = "",
    ) -> Result:
        """Replace or withdraw outcomes that were reported wrongly. Once your golem is dead, only its owner can."""
        caller, name = self._authorised(ctx, CorrectOwn, golem)
        wish = Correcting.checked(outcomes=outcomes, withdraw=withdraw or [], why=why, dry_run=dry_run)
        return _as_json(acts.correct(caller, name, wish, as_agent=bool(self._default)))

    def status(self, ctx: Context, golem: Own = "") -> Result:
        """See how a golem stands after all its reports: its stage, fitness and accuracy, and the reason."""
        return _as_json(self._golem(ctx, ListRegistrations, golem).status())

    def measures(self, ctx: Context, golem: Own = "", lately: int = LATELY_TICKS, by_segment: bool = False) -> Result:
        """Readers and owners only: a golem's accuracy, recall, AUC, MAE and the like with 95% intervals, over its
        whole life and its last `lately` ticks."""
        caller, name = self._authorised(ctx, ReadLog, golem)
        return _as_json(caller.clade.measures(name, lately=lately, by_segment=by_segment))

    def compare(
        self,
        ctx: Context,
        b: Annotated[str, Field(description="One of the golem's understudies, or another golem.")],
        golem: Own = "",
    ) -> Result:
        """See whether `b` is better or worse than a golem on like traffic, or how many more outcomes that needs."""
        caller, name = self._authorised(ctx, ListRegistrations, golem)
        return _as_json(caller.clade.compare(name, b))

    def mood(self, ctx: Context, golem: Own = "") -> Result:
        """See how your recent outcomes have left you, and how much to explore. Only for golems born with affect."""
        return _as_json(self._golem(ctx, ReadMood, golem).mood())

    def decide(
        self, ctx: Context, id: CaseId, task: Task, attributes: Attributes, subject: Subject = None, golem: Own = ""
    ) -> Result:
        """Ask whether a proven rule settles a routine case. If the answer holds `decision`, use it. If not, decide
        yourself and call record_trace with the same id, task and attributes."""
        caller, name = self._authorised(ctx, RecordTraces, golem)
        return _as_json(
            acts.decide(caller, name, Case.checked(id=id, task=task, attributes=attributes, subject=subject))
        )

    def record_trace(
        self,
        ctx: Context,
        id: CaseId,
        task: Task = "",
        attributes: Attributes | None = None,
        decision: Value | None = None,
        outcome: Annotated[Value | None, Field(description="What would have been right, if you know.")] = None,
        subject: Subject = None,
        golem: Own = "",
    ) -> Result:
        """Record a decision that you made, so that rules can be learned. To add the outcome of an earlier case,
        give only its id and the outcome."""
        handle = self._golem(ctx, RecordTraces, golem)
        if decision is not None:
            trace = Trace.checked(
                id=id, task=task, attributes=attributes or {}, decision=decision, outcome=outcome, subject=subject
            )
            return _as_json(handle.traces([trace]))
        if outcome is None:
            raise Refused("give the decision, or the outcome of an earlier one")
        return _as_json(handle.resolve(id, outcome))

    def quit(
        self, ctx: Context, note: str = "", cause: Literal["apoptosis", "crash"] = "apoptosis", golem: Own = ""
    ) -> Result:
        """Retire your golem for good. This does not end a session, and cannot be undone. Give last words next."""
        return _as_json(self._golem(ctx, Quit, golem).quit(cause, note))

    def last_words(self, ctx: Context, text: str = "", lessons: list[str] | None = None, golem: Own = "") -> Result:
        """After your golem's death, tell its successor what it should know. It can be done once, and only soon."""
        handle = self._golem(ctx, LastWords, golem)
        handle.last_words(text, [Lesson.checked(content=content) for content in lessons or ()])
        return {"recorded": True}

    def read_testament(self, ctx: Context, golem: Own = "") -> Result:
        """Read what a dead golem left: why it died, its last words, its reflection and its first 50 lessons."""
        caller, name = self._authorised(ctx, ReadTestament, golem)
        testament = written_testament(caller.link, caller.golem(name).birth)
        lessons = [_as_json(entry, _LESSON_FIELDS) for entry in testament.entries[:_MOST_LESSONS]]
        left_out = len(testament.entries) - len(lessons)
        return _as_json(testament, _TESTAMENT_FIELDS) | {"lessons": lessons, "left_out": left_out}

    def summon(
        self,
        ctx: Context,
        golem: Own = "",
        kind: Annotated[tasks.Task | None, Field(description="What it will report. By default, predictions.")] = None,
        strategy: str = "",
        predecessor: Annotated[str, Field(description="An earlier golem whose lessons it inherits.")] = "",
        settings: dict[str, Any] | None = None,
    ) -> Result:
        """Owners only: give birth to a golem. Summoning it in the same way again changes nothing."""
        caller, name = self._authorised(ctx, Summon, golem)
        wish = Summoning.checked(kind=kind, strategy=strategy, predecessor=predecessor or None, settings=settings or {})
        born = acts.summon(caller, name, wish)
        return born.model_dump(mode="json", exclude={"birth": {"settings"}}, exclude_none=True)

    def kill(self, ctx: Context, golem: Annotated[str, Field(min_length=1)], note: str = "") -> Result:
        """Owners only: end a golem's life. It cannot be undone."""
        caller, name = self._authorised(ctx, Kill, golem)
        return _as_json(caller.clade.kill(name, note))

    def reinstate(
        self, ctx: Context, golem: Annotated[str, Field(min_length=1)], why: str = "", keep_successor: bool = False
    ) -> Result:
        """Owners only: let a golem whose death was overturned by a correction live on."""
        caller, name = self._authorised(ctx, Reinstate, golem)
        if self._default:
            raise Refused("this connection acts as a golem, and only its owner can reinstate one", "forbidden")
        return _as_json(caller.clade.reinstate(name, why, keep_successor=keep_successor).status())

    def _authorised(self, ctx: Context, request: type[Request[Any]], golem: str) -> tuple[Caller, str]:
        caller = self._caller_of(ctx)
        name = golem or self._default or (caller.grant and caller.grant.golem)
        if not name:
            raise Refused("say which golem: this connection has none of its own")
        caller.require(request, name)
        return caller, name

    def _golem(self, ctx: Context, request: type[Request[Any]], golem: str) -> Golem:
        caller, name = self._authorised(ctx, request, golem)
        return caller.golem(name)


def _as_json(model: Model, fields: set[str] | None = None) -> Result:
    return model.model_dump(mode="json", include=fields, exclude_none=True)
