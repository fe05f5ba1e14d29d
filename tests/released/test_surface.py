"""Nothing that a released program may rely on has gone. Additions need no change here."""

import subprocess
import sys

import pytest

from tests.released import surface
from tests.released.release import RELEASES, ROOT
from tests.released.surface import assert_kept, recorded

pytestmark = pytest.mark.parametrize("release", RELEASES)
SERVED = ("http ", "mcp ", "json up ", "json gateway ")


def test_every_public_name_imports_with_its_parameters_and_members(release):
    then = recorded(release, "python ")
    names = {subject.removeprefix("python ") for subject in then if "." not in subject.partition(":")[2]}
    assert_kept(then, surface.python(names))


def test_every_command_takes_its_arguments_and_flags(release):
    assert_kept(recorded(release, "command "), surface.commands())


def test_every_message_has_its_subject_and_fields(release):
    assert_kept(recorded(release, "message ", "subject "), surface.messages())


def test_every_route_and_tool_takes_and_gives_what_it_did(release, tmp_path):
    assert_kept(recorded(release, *SERVED), surface.served(tmp_path))


def test_commands_keep_their_json_keys_exit_statuses_and_variables(release, tmp_path):
    command = [sys.executable, "-m", "tests.released.surface", release, tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert_kept(recorded(release, "json ", "variables", but=SERVED), surface.from_text(done.stdout))


def test_a_loss_or_a_new_demand_is_noticed_and_an_addition_is_not(release):
    then = recorded(release, "python bardo:Clade.kill")
    ((subject, facts),) = then.items()
    assert surface.losses(then, {subject: (facts | {"more"}) - {"!golem"}, "another": set()}) == []
    assert surface.losses(then, {}) == [f"{subject} is gone"]
    assert surface.losses(then, {subject: (facts - {"note@1"}) | {"!by"}}) == [
        f"{subject} has lost note@1",
        f"{subject} now requires by",
    ]
