"""A large log is scored by two processes, with the result that one gives."""

import sys

import pytest

from bardo_operations import ingestion
from tests.support.streams import guesses

FIGURES = ("id", "ticks", "accuracy", "fitness", "stage")


@pytest.mark.parametrize("second", ["works", "fails"])
def test_two_scorers_give_the_fates_that_one_does(cli, tmp_path, monkeypatch, second):
    lives = {f"g{seed}": guesses(seed, (1_500, 0.9), (1_500, 0.9 if seed else 0.3)) for seed in range(3)}
    rows = (f"{golem},{tick},{p},{a}\n" for golem, life in lives.items() for tick, (p, a) in enumerate(life))
    (log := tmp_path / "log.csv").write_text("golem,tick,predicted,actual\n" + "".join(rows))
    alone = cli("ingest", log, "--json", "--home", tmp_path / "alone").json

    monkeypatch.setattr(ingestion, "_LARGE_BYTES", 1)
    monkeypatch.setattr(ingestion, "_LARGE_ROWS", 1)
    if second == "fails":
        monkeypatch.setattr(sys, "executable", "false")
    together = cli("ingest", log, "--batch-size", 100, "--json").json

    assert together["died"]["g0"]["tick"] == alone["died"]["g0"]["tick"]
    statuses = [cli("status", "--json", *home).json["golems"] for home in (["--home", tmp_path / "alone"], [])]
    assert len({str([[golem[name] for name in FIGURES] for golem in golems]) for golems in statuses}) == 1
    assert cli("audit", "verify", "--json").json["ok"]
