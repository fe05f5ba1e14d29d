"""Ticks that a release stored with other spellings than today's are still the same ticks."""

import bardo
from bardo_contracts.intake import TicksAdmitted

STORED = {
    "worded": [(1, "yes", "yes"), (2, "no", "NULL"), (3, "Yes", None), (4, "no", "no")],
    "mismatched": [(1, "yes", 1), (2, "no", 0), (3, "yes", None)],
    "wide": [(1, "\uff21", "\uff21"), (2, '["b", "a"]', '["b", "a"]'), (3, "none", "none"), (4, "\uff21", None)],
}
PROGRAM = f"""
import sys, bardo
with bardo.connect(sys.argv[1]) as clade:
    for name, rows in {STORED!r}.items():
        for row in rows:
            clade.summon(name).record(*row, regime="\\uff2e/\\uff21")
    clade.attach("worded").outcome(5, "N/A")
"""


def test_an_old_golem_keeps_its_spellings_and_is_scored_rightly_from_now_on(release, home, cli):
    release.python("-c", PROGRAM, home)
    with bardo.connect(home) as clade:
        for name, rows in STORED.items():
            for row in rows:
                assert clade.attach(name).record(*row, regime="\uff2e/\uff21").duplicates == 1
        worded, mismatched, wide = map(clade.attach, STORED)
        worded.outcome(3, True)
        assert worded.predict(5, "no").pending == 1
        worded.outcome(5, 0)
        mismatched.outcome(3, "yes")
        wide.outcome(4, "a")
        wide.record(5, ["a", "b"], ["b", "a"])
        wide.record(6, "a", "None")
        hits = {name: clade.history_frame(name)["accuracy"].to_list() for name in STORED}
        assert hits == {"worded": [1, 0, 1, 1, 1], "mismatched": [0, 0, 1], "wide": [1, 1, 1, 1, 1, 0]}
        *_, last = clade.events(TicksAdmitted, golem="worded")
        assert last.event.ticks.actual == {"outcome": ["no"]}
    assert cli("audit", "verify", "--json").json["ok"]
