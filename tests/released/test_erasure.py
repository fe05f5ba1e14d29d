"""A home that a release wrote can forget."""

import pytest

from bardo import Lesson
from tests.support.erasing import left_in


@pytest.mark.parametrize("recorded", ["sqlite", pytest.param("postgres", marks=pytest.mark.long)], indirect=True)
def test_a_lesson_and_a_golem_are_erased_from_a_released_home(cli, recorded, request):
    recording = recorded("whole")
    with recording.connect() as clade:
        entry, checksum = Lesson(content="Buy dips").identity(), clade.testament("teacher").checksum
        assert entry in {memory.id for memory in clade.attach("teacher-g1").grimoire().memories}
    needles = ["Buy dips", entry, checksum[:16], "desk-a"]

    assert cli("erase", "--matching", "buy DIPS", "--yes", "--json", *recording.options).json["resealed"]
    cli("erase", "--golem", "desk-a", "--yes", *recording.options)

    cli("export", recording.home / "new.jsonl", *recording.options)
    # These are the recording's own notes, and no part of the home.
    for name in ("facts.json", "dump.sql"):
        (recording.home / name).unlink(missing_ok=True)
    if recording.database:
        (recording.home / "dump").write_bytes(request.getfixturevalue("postgres").client("pg_dump", recording.database))
    assert left_in(recording.home, [*needles, *(needle.encode().hex() for needle in needles)]) == []
    assert cli("audit", "verify", "--json", *recording.options).json["ok"]
