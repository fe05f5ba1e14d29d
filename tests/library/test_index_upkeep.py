import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest
import yaml

from bardo_contracts.errors import Refused, Unavailable
from bardo_contracts.knowledge import Equip, Origin
from bardo_contracts.library import Bundle, BundleVersion, Conflict, LoadoutState, Use
from bardo_contracts.library_requests import Browse, CheckHealth, Find, ListChanges, Show
from bardo_library.index import Index, files
from tests.support.shelves import BagOfWords, Shelves

NOW = datetime.now(UTC)


@pytest.fixture
def shelves(tmp_path):
    return Shelves(tmp_path / "library", BagOfWords())


def bundle(name, *entries):
    return Bundle(name=name, versions=[BundleVersion(version=1, at=NOW, entries={entry.id: 0.5 for entry in entries})])


def of_another_layout(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 999")


@pytest.mark.parametrize(
    "harm", [lambda path: path.unlink(), lambda path: path.write_bytes(b"junk" * 2_000), of_another_layout]
)
def test_an_unusable_file_is_started_again(shelves, harm):
    shelves.add("fees are high")
    shelves.index.close()
    harm(shelves.folder / "index.db")
    assert shelves.index.tip() == (0, "")
    shelves.index.apply(shelves.records)
    assert shelves.index.tip() == (1, shelves.records[0].hash)
    assert shelves.find("fees")


def test_damage_met_in_a_query_is_a_passing_fault(shelves):
    shelves.add("fees are high")
    shelves.index.close()
    path = shelves.folder / "index.db"
    whole = path.read_bytes()
    path.write_bytes(whole[:8_192].ljust(len(whole), b"\xff"))
    with pytest.raises(Unavailable, match="rebuilt"):
        shelves.find("fees")
    assert shelves.index.tip() == (0, "")


def test_a_file_removed_while_open_takes_no_records_after_a_gap(shelves):
    shelves.add("fees are high")
    (shelves.folder / "index.db").unlink()
    with pytest.raises(Unavailable):
        shelves.add("fees are low")
    shelves.index.apply(shelves.records)
    assert len(shelves.find("fees")) == 2


def test_indexes_that_share_a_folder_apply_each_record_once(shelves, tmp_path):
    entries = shelves.add_all([f"fees {number}" for number in range(40)])

    def follow(_):
        with closing(Index(tmp_path / "common", BagOfWords)) as index:
            for end in range(1, 41):
                index.apply(shelves.records[:end])
            return len(index.find(Find(query="fees", limit=99)).entries), len(
                index.show(Show(entry=entries[0].id)).history
            )

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(follow, range(4))) == [(40, 1)] * 4


def test_a_reset_reaches_other_readers_and_spares_the_owners_files(shelves):
    shelves.add("red car", category="skill")
    (shelves.folder / "skills" / "mine.md").write_text("mine")
    other = shelves.another()
    assert other.find(Find(query="automobile")).entries
    shelves.index.reset()
    assert [path.name for path in shelves.folder.rglob("*") if path.suffix in (".md", ".json")] == ["mine.md"]
    shelves.records.clear()
    shelves.add("hot soup")
    assert not other.find(Find(query="automobile")).entries


def test_files_keep_text_as_text_and_go_with_a_deletion(shelves):
    entry = shelves.add("```\n<script>\x1b[31m\n---", category="skill", domain="a: b\n---\n<b>", tags=["[x]", "周"])
    plain, document = (
        shelves.folder / f"entries/{entry.id[:2]}/{entry.id}.json",
        shelves.folder / f"skills/{entry.id}.md",
    )
    assert json.loads(plain.read_bytes())["content"] == entry.content
    _, front, body = document.read_text().split("---\n", 2)
    assert (yaml.safe_load(front)["domain"], yaml.safe_load(front)["tags"]) == (entry.domain, entry.tags)
    assert body == "\n````text\n```\n<script>\\x1b[31m\n---\n````\n"
    shelves.change(entry, status="deleted")
    assert not plain.exists()
    assert not document.exists()


def test_later_entries_share_pages_that_follow_changes_and_go_with_a_reset(shelves, monkeypatch):
    monkeypatch.setattr(files, "OWN_FILES", 2)
    entries = shelves.add_all([f"fees\n{number}" for number in range(60)])
    shelves.change(entries[2], status="deleted")
    shelves.change(entries[59], content="tolls")
    pages = sorted(shelves.folder.glob("entries/more/*.jsonl"))
    written = [json.loads(line)["content"] for page in pages for line in page.read_bytes().splitlines()]
    assert written == [*(entry.content for entry in entries[3:59]), "tolls"]
    assert (len(pages), len(list(shelves.folder.glob("entries/*/*.json")))) == (2, 2)
    shelves.index.reset()
    assert not list(shelves.folder.rglob("*.json*"))


def test_any_name_makes_one_file_inside_its_folder(shelves):
    for name in ("../up", "周" * 200, "周" * 199):
        shelves.put(bundle=bundle(name))
    assert len(list((shelves.folder / "bundles").iterdir())) == 3


def test_show_gives_history_bundles_and_every_version(shelves):
    five, four, three = shelves.add_all([f"The fee is {fee}" for fee in (5, 4, 3)])
    shelves.change(three, "superseded", status="superseded", replaced_by=four.id)
    shelves.change(four, "superseded", "alpha", status="superseded", replaced_by=five.id)
    shelves.put(bundle=bundle("fees", four))
    for entry in (three, five, four):
        detail = shelves.index.show(Show(entry=entry.id[:8]))
        assert [version.id for version in detail.versions] == [three.id, four.id, five.id]
    assert [(moment.event, moment.by) for moment in detail.history] == [("library.0:2", None), ("library.0:5", "alpha")]
    assert detail.bundles == ["fees"]


@pytest.mark.parametrize(
    ("start", "reason"), [("aa", "several"), ("b", "no entry"), ("%", "no entry"), (" ", "no entry")]
)
def test_show_refuses_an_unknown_or_ambiguous_id(shelves, start, reason):
    shelves.add("one", id="a" * 16)
    shelves.add("two", id="a" * 15 + "b")
    with pytest.raises(Refused, match=reason):
        shelves.index.show(Show(entry=start))


def test_browsing_lists_only_open_conflicts(shelves):
    one, two = shelves.add_all(["one", "two"])
    conflict = Conflict(id="c", entries=(one.id, two.id), why="similar")
    shelves.put(conflict=conflict)
    assert set(shelves.index.browse(Browse(what="conflict")).entries) == {one.id, two.id}
    shelves.put(conflict=conflict.model_copy(update={"resolution": "keep_both"}))
    assert not shelves.index.browse(Browse(what="conflict")).conflicts
    with pytest.raises(Refused, match="no bundle"):
        shelves.index.browse(Browse(what="bundle", name="c"))


def test_changes_come_in_pages_that_fit_a_message_and_hold_each_last_state(shelves):
    entries = shelves.add_all([f"{number} {'x' * 19_000}" for number in range(50)])
    shelves.change(entries[0], status="deleted")
    shelves.put(loadout=LoadoutState(heir=Origin(golem="heir"), strategy="", wish=Equip()))
    first = shelves.index.changes(ListChanges())
    second = shelves.index.changes(ListChanges(after=first.through))
    assert (first.more, second.more, second.through, second.library) == (True, False, 52, shelves.records[0].hash)
    assert len(first.to_json()) < 701_000
    assert [held.key for held in first.holdings + second.holdings] == [entry.id for entry in entries[1:] + entries[:1]]


def test_health_counts_what_heirs_made_of_their_loadouts(shelves):
    assert shelves.index.health(CheckHealth()).verdict == "The Library is empty."
    outcomes = {"a": "validated", "b": "contradicted", "c": "contradicted", "d": "pending"}
    uses = {golem: Use(equipped_at=NOW, outcome=outcome) for golem, outcome in outcomes.items()}
    shelves.add("one", uses=uses | {"author": Use(outcome="validated")}, flags=["misleading"])
    shelves.add("two", added_at=datetime(2020, 1, 1, tzinfo=UTC), domain="gas")
    shelves.add("three", status="deleted")
    health = shelves.index.health(CheckHealth())
    assert health.outcomes == {"validated": 0.25, "contradicted": 0.5, "unused": 0, "pending": 0.25}
    assert (health.entries, health.domains, health.added_in_7_days, health.flagged) == (2, 2, 1, {"misleading": 1})
    assert "Decaying" in health.verdict
