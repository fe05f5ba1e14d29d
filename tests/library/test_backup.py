"""Backups are encrypted, incremental and chained, and a bad one changes nothing."""

import json
import shutil
import uuid
from contextlib import closing

import pytest

from bardo_contracts.errors import Refused, Unavailable
from bardo_operations.backup import chain
from bardo_operations.backup.chain import Chain
from bardo_operations.backup.stores import Folder, open_store

KEY = "correct horse battery"
PARTS = [b"one", b"two", b"three"]


@pytest.fixture(autouse=True)
def _quick_key(monkeypatch):
    monkeypatch.setattr(chain, "SCRYPT_COST", 16)
    monkeypatch.setenv("BARDO_BACKUP_KEY", KEY)


@pytest.fixture(params=["folder", "bucket"])
def place(request, tmp_path):
    if request.param == "folder":
        return str(tmp_path / "backup")
    return f"{request.getfixturevalue('nats').url}/b{uuid.uuid4().hex}"


def extend(place, parts):
    """Returns what was there before."""
    with closing(open_store(str(place), writing=True)) as store:
        links = Chain(store, KEY.encode(), create=True)
        before = list(links.segments())
        for part in parts:
            links.append(part)
        links.finish()
        return before


def add(cli, *texts, options=()):
    lines = "\n".join(json.dumps({"content": text, "confidence": 0.8}) for text in texts)
    return cli("library", "import", "-", "--json", *options, stdin=lines).json["ids"]


def everything(cli, *options):
    entries = cli("library", "list", "--status", "all", "--json", *options).json["entries"]
    return {entry["id"]: entry for entry in entries}, cli("library", "bundle", "list", "--json", *options).json


def test_a_chain_gives_back_its_segments_in_order(place):
    extend(place, PARTS[:2])
    extend(place, [large := b"x" * 3_000_000])
    assert extend(place, []) == [*PARTS[:2], large]


@pytest.mark.parametrize("name", ["head.bardo", "00000001.bardo", "00000002.bardo", "00000003.bardo"])
@pytest.mark.parametrize("fault", ["missing", "empty", "flipped", "swapped", "foreign"])
def test_any_fault_in_any_part_is_noticed(tmp_path, name, fault):
    extend(tmp_path / "ours", PARTS)
    extend(tmp_path / "theirs", PARTS)
    path = tmp_path / "ours" / name
    data, other = path.read_bytes(), path.with_name("00000002.bardo" if "1" in name else "00000001.bardo")
    path.unlink()
    wrong = {
        "empty": b"",
        "flipped": data[:-1] + bytes([data[-1] ^ 1]),
        "swapped": other.read_bytes(),
        "foreign": (tmp_path / "theirs" / name).read_bytes(),
    }
    if fault in wrong:
        path.write_bytes(wrong[fault])
    with pytest.raises(Refused):
        extend(tmp_path / "ours", [])


@pytest.mark.parametrize("writes", range(7))
def test_a_backup_killed_at_any_write_can_be_read_and_finished(tmp_path, monkeypatch, writes):
    put, left = Folder.put, iter(range(writes))

    def put_until_killed(*arguments):
        if next(left, None) is None:
            raise InterruptedError
        put(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "put", put_until_killed)
        with pytest.raises(InterruptedError):
            extend(tmp_path, PARTS)
    assert extend(tmp_path, PARTS[writes // 2 :]) == PARTS[: writes // 2]
    assert extend(tmp_path, []) == PARTS
    (tmp_path / "00000003.bardo").unlink()
    with pytest.raises(Refused, match="missing"):
        extend(tmp_path, [])


def test_two_backups_do_not_write_to_one_folder_at_once(tmp_path):
    with closing(Folder(tmp_path, True)), pytest.raises(Unavailable):
        extend(tmp_path, PARTS)


def test_a_library_comes_back_on_an_empty_home_and_can_be_backed_up_again(cli, place, tmp_path):
    second, third = ("--home", tmp_path / "second"), ("--home", tmp_path / "third")
    ids = add(cli, "Disks fill at night", "Retry on 429", "Queues back up")
    cli("library", "bundle", "create", "ops", *ids[:2])
    cli("library", "backup", place)
    assert cli("library", "backup", place, "--json").json == {"saved": 0, "segments": 1}
    cli("library", "delete", ids[2])
    assert cli("library", "backup", place, "--json").json == {"saved": 1, "segments": 2}
    cli("library", "recover", place, *second)
    assert everything(cli, *second) == everything(cli)
    assert not cli("library", "recover", place, "--json", *second).json["changed"]
    add(cli, "Learned after the recovery", options=second)
    cli("library", "backup", place, *second)
    cli("library", "recover", place, *third)
    assert everything(cli, *third) == everything(cli, *second)
    assert cli("audit", "verify", "--json", *third).json["ok"]


def test_a_wrong_key_or_a_corrupt_backup_changes_nothing(cli, tmp_path):
    folder, empty = tmp_path / "backup", tmp_path / "empty"
    for text in ("Disks fill at night", "Retry on 429"):
        add(cli, text)
        cli("library", "backup", folder)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert not any(b"Disks" in data for data in before.values())
    (tmp_path / "key").write_text("another long passphrase\n")
    for command in ("backup", "recover"):
        refusal = cli("library", command, folder, "--key-file", tmp_path / "key", "--home", empty, "--json", status=2)
        assert refusal.json["error"]["code"] == "wrong_key"
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    (folder / "00000002.bardo").write_bytes(before[folder / "00000002.bardo"][:-1])
    assert "00000002.bardo" in cli("library", "recover", folder, "--home", empty, status=2).err
    assert not empty.exists()


def test_a_place_without_a_backup_or_a_missing_key_is_refused(cli, place, home, monkeypatch):
    cli("library", "recover", place, status=2)
    monkeypatch.delenv("BARDO_BACKUP_KEY")
    assert "BARDO_BACKUP_KEY" in cli("library", "backup", place, status=2).err
    assert not home.exists()


def test_another_library_cannot_take_over_a_backup(cli, tmp_path):
    other = ("--home", tmp_path / "other")
    add(cli, "Disks fill at night")
    cli("library", "backup", tmp_path / "backup")
    add(cli, "Retry on 429", options=other)
    assert "another Library" in cli("library", "backup", tmp_path / "backup", *other, status=2).err


def test_an_older_copy_of_a_home_cannot_continue_its_backup(cli, home, tmp_path):
    add(cli, "Disks fill at night")
    shutil.copytree(home, tmp_path / "older")
    add(cli, "Retry on 429")
    cli("library", "backup", tmp_path / "backup")
    cli("library", "backup", tmp_path / "backup", "--home", tmp_path / "older", status=2)


def test_a_backup_larger_than_a_message_is_recovered_into_a_fleet(cli, fleet, tmp_path):
    add(cli, *(f"{number} {'long ' * 3_000}lesson" for number in range(80)))
    cli("library", "backup", tmp_path / "backup")
    cli("library", "recover", tmp_path / "backup", *fleet.options)
    assert everything(cli, *fleet.options) == everything(cli)
