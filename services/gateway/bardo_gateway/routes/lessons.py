"""A golem's Grimoire: the lessons that it holds, and the mood that colours them."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from bardo import Lesson, Memory
from bardo_contracts.base import Input
from bardo_contracts.curator import ReadGrimoire, Recall, Recollection, ReflectionRequested
from bardo_contracts.daimon import AppraisalRuling, Appraise, Mood, ReadMood
from bardo_contracts.intake import Study
from bardo_contracts.knowledge import Category
from bardo_contracts.values import Name, Note
from bardo_gateway.caller import Caller
from bardo_gateway.paging import Page
from bardo_gateway.routes.common import Id, Paged, may
from bardo_gateway.schemas import Learned

router = APIRouter(prefix="/golems/{golem}", tags=["lessons"])
Studying = Annotated[Caller, may(Study)]
Reading = Annotated[Caller, may(ReadGrimoire)]


class Recalling(Input):
    query: Note = ""
    budget_tokens: Annotated[int, Field(ge=1, le=1_000_000)] = 1_000
    category: Category | None = None
    domain: Name | None = None
    quarantined: bool = False


class GrimoirePage(Page[Memory]):
    playbook: str
    reflection: ReflectionRequested | None


@router.post("/lessons")
def learn(caller: Studying, golem: Id, lesson: Lesson) -> Learned:
    """Records one lesson. Its id comes from what it says, so a repeat adds nothing."""
    caller.golem(golem).study([lesson])
    return Learned(ids=[lesson.identity()])


@router.post("/study")
def study(caller: Studying, golem: Id, study: Study) -> Learned:
    """Records lessons, retractions and evidence, in that order. Each source of evidence counts once."""
    caller.golem(golem).study(study.lessons, study.evidence, study.retracted)
    return Learned(ids=[lesson.identity() for lesson in study.lessons])


@router.get("/recall")
def recall(caller: Annotated[Caller, may(Recall)], golem: Id, wish: Annotated[Recalling, Query()]) -> Recollection:
    """The most relevant and trusted lessons that fit a budget."""
    return caller.golem(golem).recall(**dict(wish))


@router.get("/grimoire")
def read_grimoire(caller: Reading, golem: Id, paging: Paged) -> GrimoirePage:
    """All the lessons that it holds, its playbook, and any request for reflection."""
    grimoire = caller.golem(golem).grimoire()
    page = paging.by_key(grimoire.memories, lambda memory: memory.id)
    return GrimoirePage(**dict(page), playbook=grimoire.playbook, reflection=grimoire.reflection)


@router.get("/investigations")
def list_investigations(caller: Reading, golem: Id, paging: Paged) -> Page[Memory]:
    """The questions that others left open and that it has not tested, most promising first."""
    return paging.by_rank(caller.golem(golem).investigations()[paging.offset() :])


@router.get("/mood")
def read_mood(caller: Annotated[Caller, may(ReadMood)], golem: Id) -> Mood:
    """How it feels, how much to explore, and a few lines for a prompt. It needs `affect.enabled`."""
    return caller.golem(golem).mood()


@router.post("/appraisals")
def appraise(caller: Annotated[Caller, may(Appraise)], golem: Id, appraisal: Appraise) -> AppraisalRuling:
    """Offers a model's appraisal of the latest scored tick. Only the first for each tick counts."""
    return caller.golem(golem).appraise(**dict(appraisal))
