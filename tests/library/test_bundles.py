"""Bundles have versions, and travel between owners as signed files."""

import json
import stat

import pytest

from bardo_contracts.errors import Refused
from bardo_files.lessons import importing, signing

LINES = "".join(
    json.dumps({"content": text, "category": "warning", "confidence": 0.8}) + "\n"
    for text in ("Disks fill at night", "Retry on 429", "周末降低仓位")
)


@pytest.fixture
def ids(cli):
    return cli("library", "import", "-", "--json", stdin=LINES).json["ids"]


@pytest.fixture
def sealed(tmp_path):
    contents = signing.Contents(name="ops", version=1, arrivals=[{"lesson": {"content": "Retry on 429"}}])
    return signing.sign(contents, tmp_path / "seller")


def contents(cli, *options):
    return sorted(one["content"] for one in cli("library", "list", "--json", *options).json["entries"])


def test_the_signing_key_is_private_and_lasts(tmp_path, sealed):
    assert stat.S_IMODE((tmp_path / "seller" / "signing.key").stat().st_mode) == 0o600
    assert signing.sign(signing.Contents.model_validate_json(sealed.payload), tmp_path / "seller") == sealed


def test_no_byte_of_a_bundle_can_change_unnoticed(tmp_path, sealed):
    data, path = sealed.to_json(), tmp_path / "ops.json"
    for at in range(len(data)):
        path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        with pytest.raises(Refused):
            importing.read(path)


def test_a_signature_outlasts_reformatting(tmp_path, sealed):
    (tmp_path / "ops.json").write_text(json.dumps(dict(sealed), indent=4, sort_keys=True), "utf-16", newline="\r\n")
    assert importing.read(tmp_path / "ops.json", sealed.fingerprint).signer == sealed.fingerprint


@pytest.mark.parametrize("fault", ["altered", "cut", "extended", "other signer", "unsigned"])
def test_a_bundle_that_is_not_as_promised_changes_nothing(cli, home, sealed, fault):
    text = sealed.model_dump_json()
    given = {"altered": text.replace("429", "500"), "cut": text[:-9], "extended": text + LINES, "unsigned": LINES}
    trust = "0" * 32 if fault == "other signer" else sealed.fingerprint
    cli("library", "import", "-", "--trust", trust, stdin=given.get(fault, text), status=2)
    assert not home.exists()


def test_a_change_of_entries_is_a_new_version_with_a_diff(cli, ids):
    for chosen, version in ((ids[:2], 1), (ids[:2], 1), (ids[1:], 2)):
        assert cli("library", "bundle", "create", "ops", *(i[:8] for i in chosen), "--json").json["version"] == version
    diff = cli("library", "bundle", "diff", "ops", "--json").json
    assert [[one["id"] for one in diff[kind]] for kind in ("added", "removed", "changed")] == [[ids[2]], [ids[0]], []]
    assert "Disks fill at night" in cli("library", "bundle", "diff", "ops", 1, 2).out
    assert "has no version 7" in cli("library", "bundle", "diff", "ops", 7, status=2).err
    assert "ops" in cli("library", "bundle", "list").out
    cli("library", "bundle", "show", "nothing", status=2)


def test_a_bundle_can_be_made_from_a_recommendation(cli, ids):
    chosen = {pick["entry"]["id"] for pick in cli("library", "recommend", "--json").json["chosen"]}
    made = cli("library", "bundle", "create", "start", "--archetype", "agent", "--json").json
    assert set(made["versions"][-1]["entries"]) == chosen


def test_a_bundle_arrives_as_a_purchase_without_what_was_deleted(cli, ids, tmp_path):
    buyer, file = ("--home", tmp_path / "buyer"), tmp_path / "ops.json"
    cli("library", "bundle", "create", "ops", *ids)
    cli("library", "delete", ids[0])
    signer = cli("library", "bundle", "export", "ops", "--version", 1, "--out", file, "--json").json["signer"]
    assert "Disks" not in file.read_text()
    assert signer in cli("library", "import", file, "--trust", signer, *buyer).out
    assert contents(cli, "--channel", "purchase", *buyer) == ["Retry on 429", "周末降低仓位"]
    cli("library", "delete", ids[1], *buyer)
    again = cli("library", "import", file, "--json", *buyer).json
    assert (again["imported"], again["withheld"], again["bundle"]) == (0, 1, "ops")
    assert cli("library", "bundle", "show", "ops", "--json", *buyer).json["created_by"] == "purchase"


def test_a_purchase_never_replaces_another_bundle_of_its_name(cli, ids, sealed):
    cli("library", "bundle", "create", "ops", *ids)
    bought = cli("library", "import", "-", "--json", stdin=sealed.model_dump_json()).json
    assert bought["bundle"] == f"ops@{sealed.fingerprint[:16]}"
    assert len(cli("library", "bundle", "show", "ops", "--json").json["entries"]) == 3


def test_a_purchase_cannot_retire_the_buyers_entries(cli, tmp_path):
    origin = {"golem": "ada", "lineage": "ada"}
    own = {"content": "The fee is 3", "claim": {"subject": "fee", "value": 3}, "origin": origin}
    (mine,) = cli("library", "import", "-", "--json", stdin=json.dumps(own)).json["ids"]
    lesson = {"content": "The fee is 9", "claim": {"subject": "fee", "value": 9}, "replaces": mine}
    offer = signing.Contents(name="fees", version=1, arrivals=[{"lesson": lesson, "origin": origin}])
    cli("library", "import", "-", stdin=signing.sign(offer, tmp_path / "seller").model_dump_json())
    assert contents(cli) == ["The fee is 3", "The fee is 9"]
    assert contents(cli, "--golem", "ada") == ["The fee is 3"]
    (conflict,) = cli("library", "conflicts", "--json").json["conflicts"]
    assert "The fee is 9" in cli("library", "conflicts").out
    keep = "keep-first" if conflict["entries"][0] == mine else "keep-second"
    cli("library", "conflicts", "--resolve", conflict["id"][:-2], "--as", keep)
    assert contents(cli) == ["The fee is 3"]
