"""Files of lessons, as people save them, and exports that read back."""

import csv
import gzip
import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bardo_contracts.errors import Refused
from bardo_contracts.knowledge import Lesson
from bardo_contracts.library import LibraryEntry
from bardo_files.lessons import exporting, importing

ROWS = [
    {"content": "Café orders peak at noon", "category": "causal_edge", "domain": "shop", "confidence": 0.8},
    {"content": "Retry on 429", "category": "warning", "domain": "http", "confidence": 0.65},
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
FULL = Lesson(
    content="Fees rise\n\n---\n\nat noon",
    category="retrospective",
    domain="no",
    confidence=0.123,
    claim={"subject": "fee", "value": "3"},
    link={"cause": "noon", "effect": "2024-03-01"},
    hindsight={"reviewed": "t1", "better_action": "wait", "regret": 2},
    rests_on=["0123456789012345", "0000000000000e10"],
    regime="1.10",
    tags=["yes", "a,b"],
    annotations={"weight": 1.5, "by": "007"},
)


def lessons(path):
    return [arrival.lesson for arrival in importing.read(path).arrivals]


def saved(folder, data, name="lessons.jsonl"):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder / name


def exported(folder, form, *written):
    now = datetime(2026, 1, 1, tzinfo=UTC)
    entries = [
        LibraryEntry(**dict(one), id=one.identity(), channel="manual_import", score=1, added_at=now, touched_at=now)
        for one in written
    ]
    if form == "markdown":
        exporting.write_pages(entries, folder / "pages")
        return folder / "pages"
    lines = exporting.csv_lines(entries) if form == "csv" else exporting.json_lines(entries)
    return saved(folder, b"".join(lines), f"out.{form}")


SAVINGS = {
    "windows": LINES.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": LINES.encode("utf-16"),
    "western": LINES.encode("cp1252"),
    "gzipped": gzip.compress(LINES.encode()),
    "pasted": f"```json\n\n{LINES}\n```",
    "array": json.dumps(ROWS, indent=2),
    "spelled": LINES.replace("causal_edge", "Causal link").replace('"content"', '"Content "').replace("0.8", '"80%"'),
    "spreadsheet": "My lessons\nContent;Category;Domain;Confidence\n"
    "Café orders peak at noon;CausalEdge;shop;0,8\n;;;\nRetry on 429;Warnings;http;0,650\n",
}


@pytest.mark.parametrize("how", SAVINGS)
def test_a_file_gives_the_same_lessons_however_it_was_saved(tmp_path, how):
    assert lessons(saved(tmp_path, SAVINGS[how], "lessons.txt")) == [Lesson(**row) for row in ROWS]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('{"content": "a", "confidence": 80}', "field 'confidence'"),
        ('{"content": "a", "confidence": NaN}', "field 'confidence'"),
        ('{"content": "a", "confidence": true}', "field 'confidence'"),
        ('{"content": "a", "category": "hunch"}', "field 'category': 'hunch' is not one of"),
        ('{"content": "a", "created_at": "1/4/2024"}', "field 'created_at'"),
        ('{"content": "a", "claim": {"subject": "fee"}}', "field 'claim': value"),
        ('{"content": "  "}', "field 'content'"),
        ('{"content": "\\ud800"}', "field 'content': the text is not valid Unicode"),
        ('{"content": "a", "content": "b"}', "given twice"),
        (json.dumps({"content": "a" * 20_001}), "at most 20000 characters"),
        ('{"content": "cut', "is not JSON"),
        ('[{"content": "a"},', "never closed"),
        ('{"a":' * 5_000, "nested too deeply"),
        ('"text"', "is not an object"),
    ],
    ids=lambda value: value[:40],
)
def test_a_refusal_names_the_line_and_the_field(tmp_path, line, said):
    with pytest.raises(Refused, match=f"line 3.*{said}"):
        lessons(saved(tmp_path, LINES + line))


@pytest.mark.parametrize(
    ("page", "said"),
    [
        ("---\ndomain: a\nconfidence: high\n---\nText", "line 3, field 'confidence'"),
        ("---\ntags: &a [x]\nrests_on: *a\n---\nText", "line 3.*aliases"),
        ("---\nclaim: !!python/object:os.stat_result {}\n---\nText", "line 2.*cannot be read"),
        ("---\nclaim: " + "[" * 100 + "\n---\nText", "nesting"),
        ("---\nx: " + "a" * 400_000 + "\n---\nText", "over the limit"),
        ("---\ndomain: a\n---\n", "field 'content'"),
        ("# Only prose", "starts with front matter"),
    ],
    ids=lambda value: value[:30],
)
def test_front_matter_is_plain_and_bounded(tmp_path, page, said):
    with pytest.raises(Refused, match=said):
        lessons(saved(tmp_path, page, "lesson.md"))


def test_a_folder_gives_its_pages_and_says_what_it_ignored(tmp_path):
    saved(tmp_path, "---\ndomain: no\ntags: [1.10]\nmood: calm\ncreated_at: 2024-03-01\n---\n\nText\n", "a.md")
    saved(tmp_path, "# About these notes", "README.md")
    delivery = importing.read(tmp_path)
    (arrival,) = delivery.arrivals
    assert arrival.lesson == Lesson(content="Text", domain="no", tags=["1.10"])
    assert arrival.created_at == datetime(2024, 3, 1, tzinfo=UTC)
    assert [note.rpartition(" ")[2] for note in delivery.notes] == ["'README.md'", "'mood'"]


def test_a_spreadsheets_dates_are_never_guessed(tmp_path):
    path = saved(tmp_path, "content,created_at\nText,1/4/2024\n", "lessons.csv")
    with pytest.raises(Refused, match=r"line 2.*--date-order"):
        importing.read(path)
    assert importing.read(path, date_order="dmy").arrivals[0].created_at == datetime(2024, 4, 1, tzinfo=UTC)


def test_too_many_lessons_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "MAX_LESSONS", 1)
    with pytest.raises(Refused, match="limit of 1 lessons"):
        lessons(saved(tmp_path, LINES))


@pytest.mark.parametrize("form", ["jsonl", "markdown", "csv"])
def test_an_export_keeps_every_field(tmp_path, form):
    assert lessons(exported(tmp_path, form, FULL)) == [FULL]
    assert importing.read(exported(tmp_path, "jsonl", FULL)).notes == []


@pytest.mark.parametrize("form", ["jsonl", "markdown"])
@settings(max_examples=60)
@given(content=st.text(st.characters(codec="utf-8") | st.sampled_from("`-\n\r <\ufeff\x85\u2028")).filter(str.strip))
@example(content="```text\nx\n```")
@example(content=" a\n---\nb\n...\n")
@example(content="\x1b[31m\ufeff")
def test_any_text_survives_an_export(tmp_path_factory, form, content):
    lesson = Lesson(content=content, annotations={"copy": content})
    assert lessons(exported(tmp_path_factory.mktemp("export"), form, lesson)) == [lesson]


def test_no_cell_of_csv_is_a_formula(tmp_path):
    written = [Lesson(content=text, domain="@home") for text in ("=1+1", "+1", "-1", "'=1+1", "'tis")]
    path = exported(tmp_path, "csv", *written)
    cells = [cell for row in csv.reader(io.StringIO(path.read_text("utf-8-sig"))) for cell in row]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    assert lessons(path) == written


def test_markup_is_fenced_in_markdown(tmp_path):
    (page,) = exported(tmp_path, "markdown", Lesson(content="<script>x</script>")).iterdir()
    assert page.read_text().endswith("```text\n<script>x</script>\n```\n")


def test_a_refused_file_stores_nothing(cli, home, tmp_path):
    assert "line 3" in cli("library", "import", saved(tmp_path, LINES + "{}"), status=2).err
    assert not home.exists()


def test_importing_again_changes_nothing(cli, tmp_path):
    assert cli("library", "import", saved(tmp_path, LINES), "--json").json["imported"] == 2
    before = cli("library", "list", "--json").json
    again = cli("library", "import", "-", "--json", stdin=LINES).json
    assert (again["imported"], again["duplicates"]) == (0, 2)
    assert cli("library", "list", "--json").json == before


@pytest.mark.parametrize("form", ["jsonl", "markdown", "csv"])
def test_another_library_reads_an_export_back_without_what_was_deleted(cli, tmp_path, form):
    ids = cli("library", "import", saved(tmp_path, LINES + '{"content": "Secret"}'), "--json").json["ids"]
    cli("library", "delete", ids[2])
    cli("library", "export", "--format", form, "--status", "all", "--out", tmp_path / "out")
    cli("library", "import", tmp_path / "out", "--home", tmp_path / "other")
    copied = cli("library", "list", "--json", "--home", tmp_path / "other").json["entries"]
    assert [{name: entry[name] for name in ROWS[0]} for entry in copied] == ROWS


def test_a_table_with_only_its_header_holds_no_lessons(tmp_path):
    (tmp_path / "lessons.csv").write_text("content,created_at\n")
    with pytest.raises(Refused, match="holds no lessons"):
        importing.read(tmp_path / "lessons.csv")
