"""The Library as its owner sees it, through `bardo library`."""

import json

import pytest

import bardo

HOSTILE = ["<script>alert(1)</script>", "[bold]loud[/bold]", "\x1b[31mred alarm", "=1+1", 'quote " OR * star']


@pytest.fixture
def add(cli):
    def run(*lessons, options=()):
        rows = [{"confidence": 0.8} | ({"content": one} if isinstance(one, str) else one) for one in lessons]
        return cli("library", "import", "-", "--json", *options, stdin="\n".join(map(json.dumps, rows))).json["ids"]

    return run


@pytest.fixture
def listed(cli):
    return lambda *options: sorted(one["content"] for one in cli("library", "list", "--json", *options).json["entries"])


def fee(value):
    return {"content": f"The fee is {value}", "category": "warning", "claim": {"subject": "fee", "value": value}}


def recommended(cli, *options):
    return [pick["entry"]["content"] for pick in cli("library", "recommend", "--json", *options).json["chosen"]]


@pytest.mark.parametrize(
    "command", ["list", "search x", "ask why", "recommend", "health", "conflicts", "curate", "export", "bundle list"]
)
def test_an_empty_home_is_answered_and_left_alone(cli, home, command):
    cli("library", *command.split())
    assert isinstance(cli("library", *command.split(), "--json").json, dict)
    assert not home.exists()


def test_near_opposites_and_unrelated_facts_are_all_kept(cli, add, listed):
    texts = [
        *("Retry on 429", "Never retry on 429", "Cap slippage at 0.5%", "Cap slippage at 5%"),
        *("Run A before B", "Run B before A", "周末降低仓位", "周末不要降低仓位", "EU limit 10", "US limit 20"),
    ]
    add(*texts)
    cli("library", "curate")
    assert listed() == sorted(texts)


def test_a_new_value_of_a_claim_supersedes_the_old_and_history_shows_all(cli, add, listed):
    ids = [add(fee(value))[0] for value in (3, 4, 5)]
    assert listed() == recommended(cli, "--strategy", "fee") == ["The fee is 5"]
    assert [one["id"] for one in cli("library", "show", ids[0][:8], "--json").json["versions"]] == ids
    assert all(f"The fee is {value}" in cli("library", "show", ids[2]).out for value in (3, 4, 5))


def test_a_deleted_lesson_leaves_bundles_and_loadouts_and_flags_what_rests_on_it(cli, add, listed):
    (base,) = add({"content": "The feed lags", "category": "warning"})
    (derived,) = add({"content": "Wait for the feed", "rests_on": [base]})
    cli("library", "bundle", "create", "feeds", base, derived)
    assert "The feed lags" in recommended(cli, "--bundle", "feeds")
    assert cli("library", "delete", base[:8], "--json").json["flagged"] == [derived]
    assert "The feed lags" not in recommended(cli, "--bundle", "feeds")
    assert [one["id"] for one in cli("library", "bundle", "show", "feeds", "--json").json["entries"]] == [derived]
    assert "shaky" in cli("library", "show", derived).out
    add({"content": "The feed lags"})
    assert listed() == ["Wait for the feed"]
    cli("library", "restore", base[:8])
    assert "The feed lags" in listed()


def test_a_loadout_fits_its_budget_and_says_what_was_cut(cli, add, listed):
    add(*({"content": f"Queue {number} backs up after a deploy", "category": "warning"} for number in range(5_000)))
    loadout = cli("library", "recommend", "--budget", 500, "--json").json
    assert 0 < sum(pick["tokens"] for pick in loadout["chosen"]) <= 500
    assert f"Cut to fit the budget: {len(loadout['cut']):,}" in cli("library", "recommend", "--budget", 500).out
    assert len(set(listed())) == 5_000
    assert "50 of 5,000" in cli("library", "list").out


def test_text_stays_text(cli, add):
    ids = add(*HOSTILE)
    cli("library", "bundle", "create", "[red]odd", *ids)
    for command in ("list", "bundle show [red]odd", "bundle diff [red]odd", f"recommend --include {','.join(ids)}"):
        out = cli("library", *command.split()).out
        assert all(text.replace("\x1b", "\\x1b") in out for text in HOSTILE), command
    for command in ("export", "export --format csv", "ask alarm", f"show {ids[2]}"):
        assert "\x1b" not in cli("library", *command.split()).out
    for text in HOSTILE:
        assert cli("library", "search", text, "--json").json["entries"][0]["content"] == text
    cli("library", "search", '" OR *')
    assert '"\'=1+1"' in cli("library", "export", "--format", "csv").out


def test_filters_narrow_a_list_and_a_search(cli, add, listed):
    add(
        {"content": "Disks fill", "category": "warning", "domain": "ops", "tags": ["disk"], "confidence": 0.9},
        {"content": "Disks are cheap", "domain": "cost", "origin": {"golem": "ada"}, "confidence": 0.6},
    )
    for option in ("--category warning", "--domain ops", "--tag disk", "--min-confidence 0.7", "--limit 1"):
        assert listed(*option.split()) == ["Disks fill"]
    for option in ("--golem ada", "--max-confidence 0.7", "--offset 1"):
        assert listed(*option.split()) == ["Disks are cheap"]
    for option in ("--channel purchase", "--until 2001-01-01", "--since 2999-01-01", "--status deleted"):
        assert listed(*option.split()) == []
    found = cli("library", "search", "disks", "--domain", "cost", "--json").json["entries"]
    assert [one["content"] for one in found] == ["Disks are cheap"]


def test_deleting_all_that_a_golem_learned_needs_a_yes(cli, add, listed):
    add({"content": "Hers", "origin": {"golem": "ada"}}, "Mine")
    assert "1 entry" in cli("library", "delete", "--golem", "ada", status=2).err
    assert listed() == ["Hers", "Mine"]
    cli("library", "delete", "--golem", "ada", "--yes")
    assert listed() == ["Mine"]


@pytest.mark.parametrize(
    "command",
    [
        "show ffff",
        "delete",
        "delete nonsense",
        "restore 0123456789abcdef",
        "pull nobody",
        "list --since yesterday",
        "list --status gone",
        "list --min-confidence 7",
        "recommend --budget 0",
        "conflicts --resolve x",
        "conflicts --resolve x --as merge",
        "export --format markdown",
        "import missing.jsonl",
    ],
)
def test_a_mistake_is_refused_in_words(cli, command):
    assert cli("library", *command.split(), "--json", status=2).json["error"]["message"]


def test_lessons_too_large_for_one_message_cross_a_fleet(cli, add, listed, fleet):
    texts = [f"{number} {'long ' * 3_000}lesson" for number in range(80)]
    add(*texts, options=fleet.options)
    assert listed(*fleet.options) == sorted(texts)


def test_lessons_can_be_pulled_from_the_living_and_the_dead(cli, home, listed):
    with bardo.connect(home) as clade:
        golem = clade.summon("ada")
        golem.learn("Disks fill", "warning", confidence=0.5)
        unsure = golem.learn("Fridays are quiet", confidence=0.2)
    assert cli("library", "pull", "ada", "--min-confidence", 0.4, "--json").json["imported"] == 1
    assert listed("--channel", "live_export", "--golem", "ada") == ["Disks fill"]
    cli("kill", "ada")
    assert "Fridays are quiet" not in listed()
    cli("library", "pull", "ada", "ffffff", status=2)
    cli("library", "pull", "ada", unsure[:6])
    assert "Fridays are quiet" in listed("--channel", "live_export")
