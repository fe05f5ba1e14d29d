"""The manual's commands and code run, and it names every setting."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from bardo_contracts.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console") or blocks(page, "python")])
def test_a_pages_commands_and_code_run(cli, home, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BARDO_HOME", str(home))
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    cli("ingest", shutil.copy(ROOT / "examples/predictions.csv", tmp_path))
    (tmp_path / "lessons.jsonl").write_text('{"content": "Retry on 429", "category": "heuristic", "confidence": 0.8}')
    (tmp_path / "rows.csv").write_text("colour,label\n" + "red,yes\nblue,no\nred,yes\n" * 200)
    for line in "".join(blocks(page, "console")).splitlines():
        assert line.startswith("$ bardo ")
        cli(*shlex.split(line)[2:])
    for code in blocks(page, "python"):
        exec(code, {})
    assert cli("audit", "verify", "--json").json["ok"]


def test_every_setting_is_in_the_manual():
    manual = "".join(path.read_text() for path in PAGES.values())
    assert [name for name in Settings().flat() if f"`{name}`" not in manual] == []


def test_every_link_leads_somewhere():
    for path in PAGES.values():
        for target in re.findall(r"\]\(([^)#:]+)[#)]", path.read_text()):
            assert (path.parent / target).exists(), f"{path.name}: {target}"
