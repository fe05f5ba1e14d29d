"""Runs an experiment on a snapshot, and makes the log that is all that remains of it."""

import hashlib
import json
from collections.abc import Callable
from typing import Any, NamedTuple

from bardo.link import Link
from bardo.retention import gone
from bardo_contracts.errors import Refused
from bardo_contracts.evolution import Purpose, SandboxLog, SandboxLogged
from bardo_contracts.limits import MAX_NOTE_CHARS
from bardo_contracts.rule_requests import LogSandbox
from bardo_contracts.values import quoted
from bardo_sandbox import experiments, replay, rules, settings, state
from bardo_sandbox.cut import Cut
from bardo_sandbox.experiments import Experiment, Result
from bardo_sandbox.snapshot import Snapshot

_MOST_OPERATIONS = 200


class _Kind(NamedTuple):
    model: type[Experiment]
    purpose: Purpose
    followers: tuple[str, ...]
    """The services whose logs it reads, besides intake's."""
    run: Callable[[Snapshot, Any], Result]


_KINDS = {
    "rule": _Kind(experiments.RuleHypothesis, "counterfactual", ("rules",), rules.analyse),
    "state": _Kind(experiments.StateHypothesis, "counterfactual", ("senescence", "curator"), state.run),
    "setting": _Kind(experiments.SettingTrial, "counterfactual", ("senescence",), settings.try_one),
    "search": _Kind(experiments.SettingSearch, "counterfactual", ("senescence",), settings.search),
    "replay": _Kind(experiments.Replay, "replay", ("senescence", "curator", "rules"), replay.run),
    "consolidation": _Kind(experiments.Consolidation, "consolidation", (), rules.consolidate),
}


def run(link: Link, golem: str, experiment: Experiment, at: Cut | None = None) -> SandboxLog:
    """Gives the experiment's log and stores nothing. `keep` stores the log."""
    return _run(Snapshot.take(link, golem, _KINDS[experiment.kind].followers, at), experiment)


def keep(link: Link, golem: str, log: SandboxLog) -> SandboxLogged:
    return link.send(LogSandbox(log=log), golem)


def rerun(link: Link, golem: str, log: SandboxLog) -> SandboxLog:
    """Runs a logged experiment again on its snapshot. The result equals the log unless that was altered."""
    fields = {name: value for name, value in log.experiment.items() if name != "golem"}
    if (kind := _KINDS.get(str(fields.get("kind")))) is None:
        raise Refused(f"the sandbox {quoted(log.id)} holds no experiment that this release can run")
    if issubclass(kind.model, experiments.Recalling):
        fields.setdefault("ranking", None)
    snapshot = Snapshot(link, golem, log.snapshot)
    snapshot.check()
    return _run(snapshot, kind.model.checked(**fields))


def _run(snapshot: Snapshot, experiment: Experiment) -> SandboxLog:
    kind = _KINDS[experiment.kind]
    # Golems share logs, so a snapshot alone does not say whose it is.
    asked = {"golem": snapshot.golem} | experiment.model_dump(mode="json", exclude_none=True)
    digest = hashlib.sha256(json.dumps([snapshot.marks, asked], sort_keys=True).encode()).hexdigest()
    result = kind.run(snapshot, experiment)
    operations = [line[:MAX_NOTE_CHARS] for line in result.operations]
    if start := snapshot.start("intake"):
        operations.append(f"It used only later traces, since {gone(start.checkpoint.before)}.")
    if len(operations) > _MOST_OPERATIONS:
        kept = operations[1 - _MOST_OPERATIONS :]
        operations = [f"{len(operations) - len(kept):,} earlier operations are left out.", *kept]
    return SandboxLog(
        id=f"sandbox-{digest[:16]}",
        purpose=kind.purpose,
        snapshot=snapshot.marks,
        experiment=asked,
        adjustment=experiment.adjustment if isinstance(experiment, experiments.SettingTrial) else None,
        outcome=result.outcome,
        operations=operations,
        findings=result.findings,
    )
