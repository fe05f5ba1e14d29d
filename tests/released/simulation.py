"""The simulated clades that a release records. `record.py` runs this under that release, on BARDO_HOME."""

import json
import sys
from unittest.mock import patch

import bardo
from bardo_contracts.intake import Kill, Quit, Report, Study
from bardo_contracts.succession import ChangeSettings, Summon
from bardo_runtime.embedded import Embedded
from tests.released.command import answer
from tests.support import citing
from tests.support.scenes import AT_ONCE, teach
from tests.support.streams import as_ticks, fates, guesses, send
from tests.support.traces import feed, rules
from tests.support.understudies import rivals

FEELING = AT_ONCE | {"affect.enabled": True, "knowledge.interval_ticks": 20}
FRAIL = FEELING | {"senescence.preset": "low-volume"}
BEHIND = {"fitness": ["fitness"], "senescence": ["senescence"], "curator": ["curator", "daimon"]}
"""By the name of a recording, the services that were stopped while the others went on."""


def whole():
    """Something in every service's log."""
    with bardo.connect() as clade:
        teacher, steady, stale = (
            clade.summon(name, archetype="scholar", settings=settings)
            for name, settings in (("teacher", FEELING), ("steady", FEELING), ("stale", FRAIL))
        )
        teach(teacher)
        entry = teacher.learn("Buy dips", "heuristic", confidence=0.7)
        send(teacher, guesses(0, (100, 0.95)), cited=[[entry]] * 100)
        steady.learn("The fee is 3", claim=bardo.Claim(subject="fee", value=3), confidence=0.9)
        steady.report(next(rivals(0, 120, 0.85, {"rival": 0.6})))
        steady.appraise(0.1, 0.2, 0.3)
        steady.predict("open", "a")
        clade.change_settings("steady", {"senescence.threshold": 0.3}, "stricter")
        assert send(stale, guesses(0, (100, 0.9), (300, 0.3)), size=100).death
        clade.kill("teacher", "replaced")
        clade.succeed("teacher").validate(entry, "a trade")
        clade.summon("trader", kind="pnl", funding=100).trade(1, 5, balance=105)
        desks = [clade.summon(f"desk-{name}", equip=False) for name in "abc"]
        for start in range(0, 18, 6):
            for desk in desks:
                feed(desk, start, 6, per_day=12, seed=desk.id)
        clade.rules.rollback(rules(clade, "active", golem="desk-a")[0].id)
        feed(desks[0], 18, 18, per_day=12)
        citing.desk(clade, "citer").work()
        claims = (bardo.Claim(subject="limit", value=value) for value in (1, 2))
        rival_lessons = [bardo.Lesson(content=f"The limit is {it.value}", confidence=0.9, claim=it) for it in claims]
        clade.library.add(rival_lessons, channel="purchase")
        clade.library.delete(clade.library.add([bardo.Lesson(content="Withdrawn")]).ids)
        clade.library.save_bundle("starter", [entry])
        clade.library.save_bundle("starter", [entry, rival_lessons[0].identity()])
        clade.library.curate()
    answer("rules", "sandbox", "rule", "desk-b", "--task", "route", "--when", "language=de", "--then", "Legal")
    answer("rules", "sandbox", "consolidate", "desk-b")
    answer("rules", "sandbox", "replay", "citer")
    answer("rules", "evolve", "citer", "--try", "knowledge.demurrage=0.06")


def behind(name):
    """A birth, ticks, lessons, a change of settings and three deaths, which the stopped services have yet to read."""
    catch_up = Embedded._catch_up

    def unless_stopped(self, follower, logs):
        if follower.service.name not in BEHIND[name]:
            catch_up(self, follower, logs)

    with bardo.connect() as clade:
        for golem in ("steady", "stale", "killed", "resigned"):
            settings = FRAIL if golem == "stale" else FEELING
            send(clade.summon(golem, archetype=golem, settings=settings, equip=False), guesses(0, (100, 0.9)))
        # The client's calls would wait for the stopped services, so these are the bare commands.
        tell = clade._link.send
        with patch.object(Embedded, "_catch_up", unless_stopped):
            tell(Summon(archetype="newborn", settings=FEELING, equip=None), "newborn")
            tell(Report(ticks=as_ticks(guesses(1, (30, 0.9)))), "newborn")
            for golem in ("steady", "stale", "killed", "resigned", "newborn"):
                lesson = bardo.Lesson(content=f"What {golem} learned late", confidence=0.7)
                tell(Study(lessons=[lesson]), golem)
                tell(Report(ticks=as_ticks(guesses(2, (30, 0.9)), 101, cited=[[lesson.identity()]] * 30)), golem)
            tell(ChangeSettings(settings={"senescence.threshold": 0.3, "knowledge.demurrage": 0.05}), "steady")
            tell(Kill(note="replaced"), "killed")
            tell(Quit(), "resigned")
            tell(Report(ticks=as_ticks(guesses(3, (60, 0.9)), 131)), "steady")
            tell(Report(ticks=as_ticks(guesses(4, (300, 0.3)), 131)), "stale")
            tell(Study(lessons=[bardo.Lesson(content="Learned too late")]), "newborn")


def facts(clade):
    """What a clade amounts to once its services have caught up, less all that depends on the day or on event ids."""
    found = {}
    for name, fate in json.loads(json.dumps(fates(clade.status().golems)), parse_float=_rounded).items():
        golem, settings = clade.attach(name), clade.settings(name)
        found[name] = {
            "status": {key: value for key, value in fate.items() if key not in ("silent", "reason")},
            "settings": settings,
            "lessons": {memory.id: round(memory.confidence, 9) for memory in golem.grimoire().memories},
        }
        if fate["death"]:
            found[name]["bequeathed"] = sorted(memory.id for memory in clade.testament(name, wait=False).entries)
        if settings["affect.enabled"]:
            found[name]["mood"] = golem.mood().context
    return {
        "golems": found,
        "library": library_facts(clade),
        "rules": {rule.id: rule.decision for rule in rules(clade)},
    }


def _rounded(number):
    return round(float(number), 9)


def library_facts(clade):
    return sorted([entry.content, round(entry.confidence, 9)] for entry in clade.library.list().entries)


if __name__ == "__main__":
    match sys.argv[1]:
        case "whole":
            whole()
        case "facts":
            with bardo.connect() as connected:
                print(json.dumps(facts(connected), indent=1))
        case stopped:
            behind(stopped)
