"""A large batch is stored packed, and every reader gets what small batches would have given it."""

import asyncio
import json
import subprocess
import sys
from random import Random

import nats
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bardo
from bardo import Ticks
from bardo_contracts.fitness import BatchScored, TicksScored
from bardo_contracts.packed import Packed, pack_names, pack_numbers
from bardo_contracts.senescence import Aged, DeathAdvised, StageChanged
from tests.support.messy import messy_life

COLUMNS = ("tick", "fitness", "accuracy", "naive", "regime", "confidence", "pnl")


@settings(max_examples=40)
@given(seed=st.integers(0, 999), distinct=st.sampled_from([1, 2, 3, 17, 256, 257]), count=st.integers(1, 2_000))
def test_a_packed_column_gives_back_its_cells(seed, distinct, count):
    random = Random(seed)
    numbers = random.choices([random.random() for _ in range(distinct)], k=count)
    names = list(map(str, numbers))
    for cells, packed in ((numbers, pack_numbers(numbers)), (names, pack_names(names))):
        read = type(packed).model_validate_json(packed.to_json()).cells(count) if isinstance(packed, Packed) else packed
        assert read == cells


def report(golem, ticks, size):
    for start in range(0, len(ticks.tick), size):
        golem.report(ticks.take(range(start, min(start + size, len(ticks.tick)))))


def columns(clade, golem):
    scored = [record.event for record in clade.events(TicksScored, golem=golem)]
    return {name: [cell for it in scored for cell in getattr(it, name) or () if cell] for name in COLUMNS}


@pytest.mark.parametrize("task", ["labels", "probabilities", "score"])
def test_large_and_small_reports_give_the_same_scores_and_clocks(clade, task):
    """The task of probabilities is inferred, which splits the first batch."""
    ticks, clocks = messy_life(1, task), {}
    for name, size in (("large", 10_000), ("small", 300)):
        kind = "numbers" if task == "probabilities" else task
        report(clade.summon(name, kind=kind, settings={"senescence.mode": "advise"}), ticks, size)
        *_, last = clade.events(Aged, golem=name)
        turns = [(it.type, it.event.tick) for it in clade.events(StageChanged, DeathAdvised, golem=name)]
        clocks[name] = last.event.clock, turns
    assert {record.key for record in clade.events(BatchScored)} == {"large"}
    assert columns(clade, "large") == columns(clade, "small")
    assert clocks["large"] == clocks["small"]


def test_a_packed_batch_is_small_and_repeats_few_ids(clade):
    random, ids = Random(0), [f"order-{i}" for i in range(10_000)]
    predicted, actual = ({"outcome": random.choices("ab", k=len(ids))} for _ in range(2))
    clade.summon("g").report(Ticks(tick=ids, predicted=predicted, actual=actual))
    (record,) = clade.events(BatchScored)
    assert len(record.data) < 20_000
    assert record.data.count(b"order-") < 20


def test_loading_the_service_does_not_import_numpy():
    check = "import sys, bardo_fitness.service, bardo_senescence.service; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def orders(count=600):
    labels = {"outcome": Random(0).choices("ab", k=count)}
    return Ticks(
        tick=[f"order-{i}-of-zyqx" if i == 7 else f"order-{i}" for i in range(count)], predicted=labels, actual=labels
    )


def test_followers_of_a_packed_batch_pass_their_audit_after_an_erasure_from_its_ticks(home, cli):
    with bardo.connect(home) as clade:
        golem = clade.summon("g", settings={"affect.enabled": True})
        golem.report(orders())
        assert golem.mood()
        assert clade.erase(matching="zyqx", yes=True).erased
        (record,) = clade.events(TicksScored)
        assert (len(record.event.tick), b"zyqx" in record.data) == (600, False)
    assert cli("audit", "verify", "--json").json["ok"]


def test_a_plain_subscriber_hears_of_a_large_batch_as_released(fleet):
    async def listen():
        async with await nats.connect(fleet.nats) as client:
            subscription = await client.subscribe(f"bardo.{fleet.clade}.event.fitness.*.ticks-scored.*")
            await client.flush()
            with fleet.connect() as clade:
                await asyncio.to_thread(lambda: clade.summon("g").report(orders()))
                assert (await asyncio.to_thread(lambda: clade.attach("g").status())).ticks == 600
            return json.loads((await subscription.next_msg(30)).data)["event"]["data"]

    heard = asyncio.run(listen())
    assert (heard["tick"], heard["accuracy"], len(heard["fitness"])) == (orders().tick, [1.0] * 600, 600)
