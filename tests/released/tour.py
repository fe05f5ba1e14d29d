"""Runs the commands with `--json` on a simulated clade, and lists their exit statuses and keys."""

import json
import re
import shlex
import socket
import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from tests.released.command import invoke
from tests.released.recordings import PASSPHRASE
from tests.support.streams import guesses, write_log

# `{a.0.b}` stands for that part of the latest answer that has it.
TOUR = """
migrate
doctor
status
status steady
status --fail-on dead
status nobody
lineage
lineage teacher
grimoire steady
grimoire steady --recall fee
grimoire steady --playbook
mood steady
testament teacher
settings show
settings show steady
settings change steady --set senescence.threshold=0.31
events --type born
webhooks --home recorded
audit heads
audit verify
audit verify --heads heads-of-another.json
audit death stale
replay --set senescence.grace_ticks=9999
report --out report.html
export history.jsonl
import history.jsonl --home restored
summon early
parked list --home recorded
parked retry {parked.0.id} --dismiss --home recorded
kill early
succeed early
check log.csv
ingest log.csv
run rows.csv --target label --max-age 150
library list
library show {entries.0.id}
library trace {entries.0.id}
library search dips
library ask 'What is most validated?'
library recommend --archetype scholar
library health
library conflicts
library pull steady
library import lessons.jsonl
library export --out library.jsonl
library bundle list
library bundle show starter
library bundle diff starter 1 2
library bundle create chosen --archetype scholar
library bundle export starter --out bundle.json
library import bundle.json --home buyer
library backup backup
library recover backup --home recovered
library search dips --limit 1
library delete {entries.0.id}
library restore {entries.0.id}
library curate
rules list
rules list --status active
rules show {rules.0.id}
audit rule {rules.0.id}
rules rollback {rules.0.id}
rules list --status pending
rules approve {rules.0.id}
rules changelog
rules register
rules export
rules propose desk-b --task route --when language=en --then Sales
rules sandbox rule desk-b --task route --when language=de --then Legal
rules sandbox state citer --add lessons.jsonl
rules sandbox replay citer
rules sandbox consolidate desk-b
rules evolve citer --try knowledge.share_above=0.5
rules learn tickets.csv --decision team --time time
access init secrets
access token secrets --golem steady
access revoke secrets {id}
status --database postgresql://127.0.0.1:{closed_port}/absent
status --no-such-option
"""
# These are slow. The tests that run them anyway check their answers, with `surface.assert_answer_kept`.
SLOW = {"demo": "--home demo", "evaluate": "--ticks 500 --set senescence.max_age_ticks=300 --seeds 2"}
# These hold a user's own names, or whole events, which are listed with the messages.
_OPEN = {"data", "attributes", "annotations", "inputs"}
_KEY = re.compile(r"(?![0-9a-f]{8})[a-z][a-z0-9_.]*")


@contextmanager
def serving(*arguments):
    """What a server says once it is ready."""
    command = [sys.executable, "-m", "tests.released.command", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()


def answers(home):
    """The working directory takes its files, and must hold a release's whole home as `recorded`."""
    found, answered = defaultdict(set), []
    _write_inputs(Path())
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        answered.append({"closed_port": str(closed.getsockname()[1])})
        for line in TOUR.strip().splitlines():
            words = shlex.split(re.sub(r"\{(.+?)\}", lambda path: _latest(answered, path[1]), line))
            result = invoke(*words, "--json", BARDO_HOME=str(home), BARDO_BACKUP_KEY=PASSPHRASE)
            found[f"json {line} |"].add(f"exit:{result.status}")
            if result.out:
                answered.append(result.json)
                add_keys(found, f"json {line} |", answered[-1])
    return dict(found)


def slow_answers():
    found = defaultdict(set)
    for name, options in SLOW.items():
        add_keys(found, f"answer {name} |", invoke(name, *options.split(), "--json", BARDO_HOME="slow").json)
    return dict(found)


def add_keys(found, subject, value):
    for item in value if isinstance(value, list) else ():
        add_keys(found, subject, item)
    for key, inner in value.items() if isinstance(value, dict) else ():
        # An id is data, and not a key that a program would name.
        name = key if _KEY.fullmatch(key) else "*"
        found[subject].add(name)
        if name not in _OPEN:
            add_keys(found, f"{subject} {name}", inner)


def _latest(answered, path):
    for value in reversed(answered):
        try:
            for step in path.split("."):
                value = value[int(step) if step.isdigit() else step]
        except (LookupError, TypeError):
            continue
        return value
    raise AssertionError(f"no answer so far has {path}")


def _write_inputs(folder):
    write_log(folder / "log.csv", {"logged": guesses(0, (60, 0.9))})
    (folder / "rows.csv").write_text("colour,label\n" + "red,yes\nblue,no\nred,yes\n" * 70)
    (folder / "lessons.jsonl").write_text('{"content": "Retry on 429", "category": "heuristic", "confidence": 0.8}')
    days = (f"2024-03-{day:02} {hour:02}:00" for day in range(1, 21) for hour in range(10))
    rows = (f"{time},refunds,Billing\n" if n % 2 else f"{time},login,Identity\n" for n, time in enumerate(days))
    (folder / "tickets.csv").write_text("time,queue,team\n" + "".join(rows))
    heads = (folder / "recorded/heads.json").read_text()
    (folder / "heads-of-another.json").write_text(re.sub("[0-9a-f]{64}", "0" * 64, heads))
