"""Traces of decisions, and the rules and settings that grow from them."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from bardo import Rule
from bardo_contracts import rule_requests as asks
from bardo_contracts.base import Done, Input, Model
from bardo_contracts.evolution import Adjustment
from bardo_contracts.rules import Conditions
from bardo_contracts.runtime import ReadLog
from bardo_contracts.traces import RecordTraces, TraceReceipt, Value
from bardo_contracts.values import Name
from bardo_gateway import acts
from bardo_gateway.caller import Caller
from bardo_gateway.history import Recorded
from bardo_gateway.paging import Page, Paging
from bardo_gateway.routes.common import Id, Paged, may
from bardo_gateway.schemas import Case, Remark, Ruling

router = APIRouter(tags=["rules"])
Tracing = Annotated[Caller, may(RecordTraces)]
Listing = Annotated[Caller, may(asks.ListRules)]
Rating = Annotated[Caller, may(asks.ReadRegister)]


class Hypothesis(Input):
    task: Name
    conditions: Conditions
    decision: Value


class Retreat(Remark):
    level: Annotated[int, Field(ge=0, le=2, description="2 only takes a rule out of the prompt.")] = 0


class Watched(Model):
    rule: Rule
    monitor: asks.Monitor | None


@router.post("/golems/{golem}/traces")
def record_traces(caller: Tracing, golem: Id, batch: RecordTraces) -> TraceReceipt:
    """Records decisions under ids of the caller's choosing, and late outcomes by those ids."""
    return caller.golem(golem).traces(batch.traces, batch.outcomes)


@router.post("/golems/{golem}/decide")
def decide(caller: Tracing, golem: Id, case: Case) -> Ruling:
    """Answers from a rule if one serves, for a client that keeps no copy of them."""
    return acts.decide(caller, golem, case)


@router.get("/golems/{golem}/serving")
def read_serving(caller: Annotated[Caller, may(asks.ReadServing)], golem: Id, version: str = "") -> asks.Serving:
    """The whole set of active rules, to match locally. `rules` is null if `version` is still current."""
    return acts.serving(caller, golem, version or None)


@router.get("/golems/{golem}/rules")
def list_golem_rules(caller: Listing, golem: Id, paging: Paged) -> Page[Watched]:
    """Its own rules and the clade's, with hypotheses and ended ones."""
    return _rules(caller, caller.golem(golem).id, paging)


@router.post("/golems/{golem}/rules")
def propose_rule(caller: Annotated[Caller, may(asks.ProposeRule)], golem: Id, wish: Hypothesis) -> Rule:
    """Puts the owner's hypothesis through the gate, and gives it with its evidence."""
    return caller.clade.rules.propose(caller.golem(golem).id, **dict(wish))


@router.post("/golems/{golem}/rules/{rule}/doubt")
def doubt_rule(caller: Annotated[Caller, may(asks.RequestReview)], golem: Id, rule: Id, remark: Remark) -> Done:
    """Asks for a rule's review. It stops answering for this golem at once."""
    caller.link.settle(caller.golem(golem).id, through="traces")
    return caller.link.send(asks.RequestReview(id=rule, note=remark.note), golem)


@router.get("/golems/{golem}/adjustments")
def list_golem_adjustments(caller: Listing, golem: Id, paging: Paged) -> Page[Adjustment]:
    """Its evolved settings, and the proposals for them."""
    return paging.by_key(caller.clade.rules.list(caller.golem(golem).id).adjustments, lambda one: one.id)


@router.post("/golems/{golem}/adjustments")
def propose_setting(
    caller: Annotated[Caller, may(asks.ProposeSetting)], golem: Id, wish: asks.ProposeSetting
) -> Adjustment:
    """Asks for an evolvable setting to change. It does so if a sandbox bears the change out."""
    return caller.golem(golem).propose_setting(wish.setting, wish.value, wish.note)


@router.get("/golems/{golem}/register")
def read_golem_register(caller: Rating, golem: Id, paging: Paged) -> Page[asks.TaskRecord]:
    """How it does at each type of task, and how many calls its rules have saved."""
    return paging.by_key(caller.clade.rules.register(caller.golem(golem).id), lambda row: row.task)


@router.get("/register")
def read_register(caller: Rating, paging: Paged) -> Page[asks.TaskRecord]:
    """How each living golem does at each type of task."""
    return paging.by_key(caller.clade.rules.register(), lambda row: f"{row.golem}\t{row.task}")


@router.get("/adjustments")
def list_adjustments(caller: Listing, paging: Paged) -> Page[Adjustment]:
    """Every evolved setting and proposal. The routes of a rule show, approve and roll back these too."""
    return paging.by_key(caller.clade.rules.list().adjustments, lambda one: one.id)


@router.get("/rules")
def list_rules(caller: Listing, paging: Paged) -> Page[Watched]:
    """Every rule, with hypotheses and ended ones."""
    return _rules(caller, "", paging)


@router.get("/rules/{rule}")
def show_rule(caller: Listing, rule: Id) -> Rule | Adjustment:
    """One rule or evolved setting."""
    return caller.clade.rules.show(rule)


@router.post("/rules/{rule}/approve")
def approve(caller: Annotated[Caller, may(asks.Approve)], rule: Id, remark: Remark) -> Rule | Adjustment:
    """Grants the compilation, renewal, promotion or setting that is waiting."""
    return caller.clade.rules.approve(rule, remark.note)


@router.post("/rules/{rule}/rollback")
def roll_back(caller: Annotated[Caller, may(asks.RollBack)], rule: Id, wish: Retreat) -> Rule | Adjustment:
    """Ends a rule or restores a setting."""
    return caller.clade.rules.rollback(rule, wish.note, level=wish.level)


@router.get("/changelog")
def read_changelog(caller: Annotated[Caller, may(ReadLog)], paging: Paged) -> Page[Recorded]:
    """Every change of a rule or an evolved setting, and every conflict, refusal and sandbox, oldest first."""
    after = paging.offset()
    rest = islice((record for record in caller.clade.rules.changelog() if record.position > after), paging.limit + 1)
    return paging.first([Recorded.of(record) for record in rest], lambda event: event.id.partition(":")[2])


def _rules(caller: Caller, golem: str, paging: Paging) -> Page[Watched]:
    found = caller.clade.rules.list(golem)
    watched = (Watched(rule=rule, monitor=found.monitors.get(rule.id)) for rule in found.rules)
    return paging.by_key(watched, lambda one: one.rule.id)
