"""Records a home in today's format: `python -m tests.histories.record`. Run it once for each new format."""

import json
import os
import tarfile
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import bardo
from bardo_cli.main import app
from bardo_contracts.intake import AdvanceClock
from bardo_operations import retention
from bardo_runtime.store.migrations import FORMAT
from bardo_senescence import clocks
from tests.fitness.test_any_batches import OBJECTIVES, messy_life
from tests.fitness.test_formulas import messy_ticks
from tests.support.invoking import invoke
from tests.support.streams import guesses, send
from tests.support.traces import feed, rules
from tests.support.understudies import rivals

HERE = Path(__file__).parent
AT_ONCE = {"knowledge.last_words_s": 0}
QUICK = AT_ONCE | {"senescence.grace_ticks": 40}


def honest(clade):
    """Simulated lives that use every scale and every cause of death."""
    for scale in ("skill", "balanced", "raw", "error", "r2", "score", "profit"):
        ticks = messy_ticks(0, scale)
        golem = clade.summon(scale, dimensions=list(ticks.actual or ()), settings=QUICK | {"fitness.scale": scale})
        for start in range(0, 600, 200):
            golem.report(ticks.take(range(start, start + 200)))
    rolls = {"stochastic.enabled": True, "stochastic.base_hazard": 0.05, "stochastic.max_hazard": 0.05}
    send(clade.summon("unlucky", settings=rolls, seed=1), guesses(0, (200, 0.9)))
    send(clade.summon("advised", settings=QUICK | {"senescence.mode": "advise"}), [("a", x) for x in "abcab" * 60])
    send(clade.summon("old", settings={"senescence.max_age_ticks": 5}), guesses(0, (9, 0.9)))
    clade.summon("broke", settings={"fitness.scale": "win_rate"}, funding=100).trade(1, -99, balance=1)
    clade.summon("crashed").quit("crash")
    clade.summon("resigned").quit()
    waiting = clade.summon("交易员 *")
    waiting.record("t1", "up", "up", time=1e9)
    waiting.predict("t2", "up")
    clade.change_settings(waiting.id, {"senescence.threshold": 0.3})
    clade._link.send(AdvanceClock(now=datetime.now(UTC)), waiting.id)
    clade.kill("advised")
    inherit(clade)
    decide(clade)
    feel(clade)
    judge(clade)
    for golem, choice in (("old", "continue"), ("crashed", "clean"), ("resigned", "end")):
        clade.succeed(golem, choice)


def inherit(clade):
    """Lessons that are cited, shared, superseded, bequeathed, inherited, judged, bundled and deleted."""
    golem, _ = (clade.summon(name, archetype="scholar", settings=AT_ONCE) for name in ("teacher", "sibling"))
    entry = golem.learn("Buy dips", "heuristic", confidence=0.7)
    for fee in (3, 4):
        golem.learn(f"The fee is {fee}", claim=bardo.Claim(subject="fee", value=fee), confidence=0.9)
    send(golem, guesses(0, (100, 1.0)), cited=[[entry]] * 100)
    clade.kill("teacher")
    clade.succeed("teacher").validate(entry, "a trade")
    clade.library.delete(clade.library.add([bardo.Lesson(content="Withdrawn")]).ids)
    clade.library.curate()


def decide(clade):
    """Rules that are mined, voted on, suspended and rolled back."""
    golems = [clade.summon(f"desk-{name}", equip=False) for name in "abc"]
    for start in range(0, 18, 6):
        for golem in golems:
            feed(golem, start, 6, per_day=12, seed=golem.id)
    feed(golems[0], 18, 6, {"refunds": "Sales"}, per_day=12)
    clade.rules.rollback(rules(clade, "active")[-1].id)


def feel(clade):
    """Siblings with affect, one of which is outdone by an understudy."""
    for name, rival in (("outdone", 0.95), ("mourner", 0.1)):
        golem = clade.summon(name, archetype="feeling", settings=AT_ONCE | {"affect.enabled": True})
        golem.report(next(rivals(0, 120, 0.5, {"rival": rival})))
        golem.validate(golem.learn("It was close", "episode"), "a tick")
        golem.appraise(0.1, 0.2, 0.3)


def judge(clade):
    """Each task under the standard judge: it falls, recovers and falls again, with objectives or inferred."""
    for seed, (task, objectives) in enumerate(OBJECTIVES.items()):
        ticks = messy_life(seed, task, count=600)
        clade.summon(f"task-{task}", kind=task, settings=QUICK | {"fitness.objectives": objectives}).report(ticks)
    clade.summon("inferred").report(messy_life(0, "probabilities", count=60))


def amended(clade):
    """A compaction, then a death that is overturned and taken back, and an erasure."""
    golem = clade.summon("wronged", settings=QUICK)
    golem.learn("Ask for the order number")
    golem.learn("Prefers the morning", subject="customer-17")
    truth = guesses(0, (900, 0.9))
    send(golem, truth[:400], size=10)
    retention.choose(clade._link, 0, None)
    with patch.object(retention, "_moment", lambda age, starts: datetime.now(UTC)):
        invoke(app, ["compact", "--home", clade._opened[0].folder])
    send(golem, truth[400:500], first=401)
    assert send(golem, [(said, "ab".replace(said, "")) for said, _ in truth[500:]], first=501).death
    clade.correct("wronged", {tick: actual for tick, (_, actual) in enumerate(truth[500:], 501)}, why="a bad job")
    clade.reinstate("wronged")
    clade.erase(subject="customer-17", why="asked to", yes=True)


def wrong(clade):
    """The clocks are made to strike one tick early."""
    strikes = clocks._Clocks._strikes
    with patch.object(clocks._Clocks, "_strikes", lambda self, i, fitness, age: strikes(self, i, fitness, age + 1)):
        send(clade.summon("early", settings={"senescence.max_age_ticks": 10}), guesses(0, (20, 0.9)))


def record(name, live):
    with (
        tempfile.TemporaryDirectory() as home,
        tarfile.open(HERE / f"format-{FORMAT}-{name}.tar.xz", "x:xz") as archive,
    ):
        with bardo.connect(home) as clade:
            live(clade)
            golems = clade.status().model_dump(mode="json")["golems"]
            shelved = {entry.id: entry.confidence for entry in clade.library.list().entries}
        Path(home, "library.json").write_text(json.dumps(shelved))
        Path(home, "status.json").write_text(json.dumps(golems))
        for path in sorted([*Path(home).glob("*.db"), *Path(home).glob("*.json")]):
            archive.add(path, path.name)


if __name__ == "__main__":
    os.environ["BARDO_EMBEDDINGS"] = "off"
    record("honest", honest)
    record("amended", amended)
    record("wrong", wrong)
