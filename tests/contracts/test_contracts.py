import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bardo import Refused, Ticks
from bardo_contracts import asyncapi, subjects
from bardo_contracts.settings import Settings
from bardo_contracts.values import label, tick_id

ROOT = Path(__file__).parents[2]


def test_the_asyncapi_document_is_current():
    assert (ROOT / "contracts/asyncapi.yaml").read_text() == asyncapi.as_yaml(), "run `make contracts`"


def test_every_reference_in_the_asyncapi_document_resolves():
    text = asyncapi.as_yaml()
    document, references = yaml.safe_load(text), set(re.findall(r"\$ref: '#/(.+)'", text))
    assert "channels/senescence.died" in references
    for reference in references:
        found = document
        for step in reference.split("/"):
            found = found[step]
        assert isinstance(found, dict)


@given(st.text(min_size=1))
def test_any_id_is_one_subject_token_and_comes_back(golem):
    subject = subjects.subject("default", "event", "intake", 3, "intake.report", golem)
    assert re.fullmatch(r"bardo\.default\.event\.intake\.3\.report\.[A-Za-z0-9%_-]+", subject)
    assert subjects.address(subject).key == golem


def test_the_partition_hash_never_changes():
    assert subjects.partition_of("123456789", 2**32) == 0xCBF43926


@pytest.mark.parametrize(
    ("one", "other"),
    [("Up", " up"), ("1", "1.0"), ("TRUE", "true"), (True, 1), (0.5, ".50"), ("1e3", 1000), ("-0.0", 0)],
)
def test_spellings_of_one_label_match(one, other):
    assert label(one) == label(other)


@pytest.mark.parametrize(
    ("one", "other"), [("007", "7"), ("10", "1"), ("12345678901234567890", "12345678901234567891")]
)
def test_different_labels_stay_different(one, other):
    assert label(one) != label(other)


@given(st.text(max_size=50) | st.floats(allow_nan=False, allow_infinity=False) | st.integers())
def test_a_canonical_label_is_its_own_spelling(value):
    assert label(label(value)) == label(value)


def test_only_plain_whole_numbers_are_numeric_ticks():
    assert [tick_id(text) for text in ("12", "12.0", "007", "1.5", "-3")] == [12, 12, "007", "1.5", -3]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"tick": [1, 2], "score": [0.5]}, "score has 1 values for 2 ticks"),
        ({"tick": [1], "score": [1.5]}, "score.0: Input should be less than or equal to 1"),
        ({"tick": [1], "pnl": [float("inf")]}, "pnl.0"),
        ({"tick": list(range(10_001))}, "at most 10000"),
        ({"tick": [1], "predicted": {"outcome": [float("inf")]}}, "predicted.outcome.0"),
    ],
)
def test_bad_ticks_are_refused_by_name(fields, cause):
    with pytest.raises(Refused, match=cause):
        Ticks.checked(**fields)


def test_an_unknown_setting_suggests_the_nearest():
    with pytest.raises(Refused, match=r"the nearest is senescence\.threshold"):
        Settings().changed({"senescence.treshold": 0.3})


def test_a_preset_yields_to_a_setting_given_with_it():
    settings = Settings().changed({"senescence": {"preset": "low-volume", "grace_ticks": 70}})
    assert (settings.senescence.grace_ticks, settings.senescence.deadline_ticks) == (70, 150)
    assert Settings().changed(settings.flat()) == settings
