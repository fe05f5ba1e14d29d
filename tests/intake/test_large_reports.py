"""Large reports take short cuts, which must give what tick-by-tick reports give."""

import sqlite3
from contextlib import closing
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bardo
from bardo import Refused, Ticks
from bardo_contracts.intake import TicksAdmitted
from bardo_intake.lateness import Frontier
from bardo_runtime.hashed import HashedValues, hashes_of
from tests.support.erasing import left_in
from tests.support.tampering import rewrite


def named(numbers, actual="a"):
    count = len(numbers)
    columns = {"predicted": {"outcome": ["a"] * count}, "actual": {"outcome": [actual] * count}}
    return Ticks(tick=[f"req-{number}" for number in numbers], **columns)


def test_a_text_id_is_found_again_in_reports_of_any_size(any_clade):
    golem = any_clade.summon("g")
    for start in range(0, 1200, 300):
        golem.report(named(range(start, start + 300)))
    assert golem.record("req-450", "a", "a").duplicates == 1
    golem.record("req-5000", "a", "a")
    receipt = golem.report(named([5000, 7, *range(1190, 1500)]))
    assert (receipt.accepted, receipt.duplicates) == (300, 12)
    with pytest.raises(Refused, match="req-1499"):
        golem.report(named([1499], "b"))
    assert any_clade.summon("other").report(named(range(300))).accepted == 300


@pytest.mark.parametrize("lost", ["", "notes", "tags"])
def test_text_ids_are_still_known_after_a_restart(cli, home, lost):
    with bardo.connect(home) as clade:
        for start in (0, 300):
            clade.summon("g").report(named(range(start, start + 300)))
    with closing(sqlite3.connect(home / "intake.db")) as database, database:
        for partition in range(4 * bool(lost)):
            database.execute(f"DELETE FROM {lost}_{partition}")
    with bardo.connect(home) as clade:
        assert clade.attach("g").report(named(range(100, 700))).accepted == 100
    assert cli("audit", "verify", "--json").json["ok"]


def test_an_id_can_be_erased_from_a_large_report_and_leaves_no_hash(cli, home):
    with bardo.connect(home) as clade:
        golem = clade.summon("g")
        golem.report(named([*range(150), "ann@example.org", *range(150, 300)]))
        golem.record("req-300", "a", "a")
    needles = ["ann@example.org", hashes_of(("req-ann@example.org",))]
    assert {needle for needle, _ in left_in(home, needles)} == {b"ann@example.org", needles[1]}
    cli("erase", "--matching", "ann@example.org", "--yes")
    assert not left_in(home, needles)
    assert cli("audit", "verify", "--json").json["ok"]
    with bardo.connect(home) as clade:
        assert clade.attach("g").record("req-299", "a", "a").duplicates == 1


def test_an_empty_column_is_stored_as_format_1_stored_it(clade):
    clade.summon("g").report(named(range(2)).model_copy(update={"tick": [1, 2], "confidence": [None, None]}))
    assert next(clade.events(TicksAdmitted)).event.ticks.confidence == [None, None]


def test_a_compressed_event_is_audited_as_any_other(cli, clade, home):
    clade.summon("g").report(named(range(300)))

    def flip(event):
        if "ticks" in event["data"]:
            event["data"]["ticks"]["actual"]["outcome"][5] = "b"
        return event

    for partition in range(4):
        rewrite(home, f"intake.{partition}", flip)
    assert not cli("audit", "verify", "--json", status=None).json["ok"]


@given(st.lists(st.sets(st.integers(0, 40), min_size=1), min_size=1, max_size=30), st.sets(st.integers(0, 50)))
def test_hashed_values_name_exactly_the_events_that_hold_one(events, wanted):
    hashed = HashedValues()
    for position, values in enumerate(events, 1):
        hashed.add(position, hashes_of(tuple(map(str, values))))
    assert hashed.find(map(str, wanted)) == {at for at, values in enumerate(events, 1) if values & wanted}


@given(st.integers(), st.booleans(), st.sampled_from([0, 0.02]), st.integers(1, 700))
def test_the_frontier_does_not_depend_on_batching(seed, text, disorder, size):
    random = Random(seed)
    numbers = [n - 50 * (random.random() < disorder) for n in range(700)]
    ticks, times = [f"t{n}" for n in numbers] if text else numbers, [float(n) for n in numbers]
    batched = single = Frontier()
    for start in range(0, 700, size):
        batched = batched.after(ticks[start : start + size], times[start : start + size], 100)
    for tick, time in zip(ticks, times, strict=True):
        single = single.after([tick], [time], 100)
    assert batched == single
