"""A copy of the source is changed as a later release might change it. Honest histories must still verify."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT

PACKAGES = ("contracts/bardo_contracts", "services/fitness-service/bardo_fitness", "services/curator/bardo_curator")
LIVE_ON = """
import sys, bardo
with bardo.connect(sys.argv[1], database=sys.argv[2] or None) as clade:
    assert clade.summon("before", settings={"fitness.gain": 2}).birth.settings.senescence.grace_ticks == 500
    newborn = clade.summon("after")
    assert newborn.birth.settings.senescence.grace_ticks == 400
    assert clade.settings("steady")["senescence.max_age_ticks"] is None
    newborn.record(1, "a", "a")
    assert newborn.status().fitness == 0.6
"""


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def next_release(folder, *, keeping_the_old_formula):
    for package in PACKAGES:
        shutil.copytree(ROOT / package, folder / package.rpartition("/")[2])
    settings, fitness = folder / "bardo_contracts/settings.py", folder / "bardo_fitness"
    edit(settings, "grace_ticks: Count = 500", "grace_ticks: Count = 400")
    edit(settings, "max_age_ticks: Count | None = None", "max_age_ticks: Count | None = 9")
    shutil.copy(fitness / "scorecard.py", fitness / "old_scorecard.py")
    edit(fitness / "scorecard.py", "[0.5] * too_young", "[0.6] * too_young")
    if keeping_the_old_formula:
        versions = """
    from bardo_fitness import old_scorecard
    logic = service.logic
    for old in range(1, logic + 1):
        service.on(TicksAdmitted, logic=old)(lambda context, admitted: old_scorecard.score(context.state, admitted))
    service.on(TicksAdmitted, logic=logic + 1)(lambda context, admitted: scorecard.score(context.state, admitted))
    return service"""
        edit(fitness / "service.py", "\n    return service", versions)
    subscription = """
    from bardo_contracts.senescence import StageChanged
    service.on(StageChanged, logic=service.logic + 1)(lambda context, it: [ReflectionAnswered(**dict(it))])
    return service"""
    edit(folder / "bardo_curator/service.py", "\n    return service", subscription)

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(folder)}
        return subprocess.run([sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True)

    return run


def findings(run, recording):
    audit = run("-m", "bardo_cli", "audit", "verify", "--heads", recording.heads, *recording.options, "--json")
    assert audit.stdout, audit.stderr
    return json.loads(audit.stdout)["findings"]


def test_histories_verify_after_a_new_default_formula_and_subscription(recorded, tmp_path):
    recording, run = recorded("whole"), next_release(tmp_path / "next", keeping_the_old_formula=True)
    with recording.connect() as clade:
        clade.summon("before", settings={"fitness.gain": 2}).record(1, "a", "a")
        clade.change_settings("before", {"senescence.preset": "low-volume"})
        clade.change_settings("before", {"senescence.preset": "standard"})
    lived = run("-c", LIVE_ON, recording.home, recording.database or "")
    assert lived.returncode == 0, lived.stderr
    assert findings(run, recording) == []


@pytest.mark.parametrize("recorded", ["sqlite"], indirect=True)
def test_a_formula_that_is_changed_with_no_new_version_fails_the_audit(recorded, tmp_path):
    found = findings(next_release(tmp_path / "next", keeping_the_old_formula=False), recorded("whole"))
    assert {(one["kind"], one["at"].partition(".")[0]) for one in found} == {("wrong_decision", "fitness")}
