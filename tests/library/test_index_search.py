from datetime import UTC, datetime, timedelta

import pytest

from bardo_contracts.knowledge import Origin
from bardo_contracts.library import Curated
from bardo_contracts.library_requests import Compare, Filter, Find, Survey
from bardo_library.index import survey
from bardo_models.embeddings import embedder, why_no_embedder
from tests.support.shelves import BagOfWords, Shelves

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)
RULE = "always retry a request that fails with status 429 after waiting one whole second"


@pytest.fixture(params=["full text", "with vectors"])
def shelves(request, tmp_path):
    return Shelves(tmp_path, BagOfWords() if request.param == "with vectors" else None)


@pytest.fixture
def semantic(tmp_path):
    return Shelves(tmp_path, BagOfWords())


@pytest.mark.parametrize("text", ['" OR *', "<script>", "=1+1", "[bold]", "\x1b[31m", "***", "NEAR(a b)", "🙂", "\x00"])
def test_a_query_is_taken_literally(shelves, text):
    shelves.add_all([f"or script bold 1 1 near a b {number}" for number in range(450)])
    wanted = shelves.add(f"A much longer lesson that happens to hold {text} somewhere in the middle of it")
    assert shelves.find(text)[0] == wanted.content


@pytest.mark.parametrize(
    ("query", "found"),
    [("refunding", ["Refunds are issued by billing"]), ("cafe", ["The café is shut"]), ("What is the weather?", [])],
)
def test_word_forms_and_accents_are_found_and_nothing_relevant_is_nothing(tmp_path, query, found):
    shelves = Shelves(tmp_path)
    shelves.add_all(["Refunds are issued by billing", "The café is shut"])
    assert shelves.find(query) == found


def test_chinese_is_found_by_any_part(shelves):
    shelves.add_all(["周末降低仓位", "周末不要降低仓位", "手续费很高"])
    assert shelves.find("不要降低")[0] == "周末不要降低仓位"
    assert shelves.find("费") == ["手续费很高"]


@pytest.mark.parametrize("query", ["", "fees"])
@pytest.mark.parametrize(
    ("fields", "where"),
    [
        ({"category": "warning"}, {"category": "warning"}),
        ({"domain": "gas"}, {"domain": "gas"}),
        ({"channel": "purchase"}, {"channel": "purchase"}),
        ({"origin": Origin(golem="alpha")}, {"golem": "alpha"}),
        ({"archetypes": ["scout"]}, {"archetype": "scout"}),
        ({"tags": ["a", "b"]}, {"tag": "b"}),
        ({"confidence": 0.9}, {"min_confidence": 0.9}),
        ({"confidence": 0.0}, {"max_confidence": 0.0}),
        ({"added_at": LONG_AGO}, {"until": LONG_AGO}),
        ({"added_at": datetime(2100, 1, 1, tzinfo=UTC)}, {"since": datetime.now(UTC) + timedelta(1)}),
        ({"status": "deleted"}, {"statuses": ["deleted"]}),
    ],
)
def test_every_filter_narrows_listings_and_searches(shelves, query, fields, where):
    shelves.add("fees are high")
    wanted = shelves.add("fees are low", **fields)
    assert shelves.find(query, **where) == [wanted.content]


def test_a_filter_reaches_past_better_matches(shelves):
    shelves.add_all([f"fees {number}" for number in range(450)])
    wanted = shelves.add("a long and winding lesson that mentions fees only the once", domain="gas")
    assert shelves.find("fees", domain="gas") == [wanted.content]


def test_pages_neither_overlap_nor_skip(shelves):
    shelves.add_all([f"fees {number}" for number in range(30)])
    for query in ("", "fees"):
        pages = [shelves.index.find(Find(query=query, limit=7, offset=offset)) for offset in range(0, 35, 7)]
        assert [entry for page in pages for entry in page.entries] == shelves.index.find(
            Find(query=query, limit=30)
        ).entries
        assert not shelves.index.find(Find(query=query, offset=2**62 - 1)).entries
    assert shelves.index.find(Find(where=Filter(domain="general"))).total == 30


def test_search_follows_changes_of_text_and_status(shelves):
    entry = shelves.add("fees are high")
    assert shelves.find("fees")
    entry = shelves.change(entry, content="tolls climbed")
    assert (shelves.find("fees"), shelves.find("tolls")) == ([], ["tolls climbed"])
    shelves.change(entry, status="deleted")
    assert not shelves.find("tolls")


def test_an_empty_library_finds_nothing(shelves):
    assert shelves.find("fees") == shelves.index.survey(Survey()).pairs == []


def test_without_a_model_it_says_so_and_measures_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("BARDO_EMBEDDINGS", "off")
    shelves = Shelves(tmp_path)
    shelves.add_all([RULE, f"{RULE} more"])
    assert "Only the full text" in shelves.index.find(Find(query="retry")).note
    assert shelves.index.compare(Compare(texts=["retry"])).nearest == [None]
    measured = shelves.index.survey(Survey())
    assert (measured.pairs, measured.surveyed, measured.unsurveyed) == ([], 0, 2)


def test_a_text_is_embedded_once_and_only_when_a_query_needs_it(semantic):
    semantic.add_all(["red car", "hot soup"])
    assert semantic.find()
    assert not semantic.model.embedded
    assert semantic.find("automobile") == ["red car"]
    assert semantic.another().compare(Compare(texts=["hot soup", "zebra"])).nearest == pytest.approx([1, 0], abs=1e-3)
    assert semantic.model.embedded == ["red car", "hot soup", "automobile", "hot soup", "zebra"]


def test_a_survey_compares_only_new_entries_with_active_ones(semantic):
    old, _, gone = semantic.add_all([RULE, "hot soup", f"{RULE} too"])
    semantic.change(gone, status="deleted")
    semantic.log(Curated(surveyed=semantic.index.survey(Survey()).surveyed, changes={}))
    before = semantic.index.comparisons
    semantic.change(old, confidence=0.9)
    new = semantic.add(RULE.replace("always", "never"))
    measured = semantic.index.survey(Survey())
    assert [pair.entries for pair in measured.pairs] == [(old.id, new.id)]
    assert (measured.surveyed, measured.unsurveyed) == (len(semantic.records), 0)
    assert semantic.index.comparisons - before == 4


def test_a_survey_leaves_what_is_too_much_for_the_next_round(semantic, monkeypatch):
    monkeypatch.setattr(survey, "MAX_NEW", 1)
    semantic.add_all([f"{RULE} {number}" for number in range(10)])
    measured = semantic.index.survey(Survey())
    assert (len(measured.pairs), measured.surveyed, measured.unsurveyed) == (3, 1, 9)


def test_minilm_finds_a_lesson_that_shares_no_word_with_the_query(tmp_path, monkeypatch):
    monkeypatch.delenv("BARDO_EMBEDDINGS", raising=False)
    shelves = Shelves(tmp_path, embedder() or pytest.skip(why_no_embedder()))
    shelves.add_all(["Transaction fees are cheapest at night", "Basil wilts in the cold"])
    assert shelves.find("when do payments cost less") == ["Transaction fees are cheapest at night"]
