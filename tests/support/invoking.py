"""Runs a command line in the test's own process."""

import json
import sys
from functools import cache
from typing import NamedTuple

import typer.main
from typer.testing import CliRunner

# `CliRunner.invoke` builds every command again for each call, which takes longer than most commands do.
_built = cache(typer.main.get_command)


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def invoke(app, arguments, stdin=None, environment=None):
    status = 0
    with CliRunner().isolation(input=stdin, env=environment) as (out, err, _):
        try:
            _built(app).main([str(argument) for argument in arguments], prog_name="bardo")
        except SystemExit as leaving:
            status = leaving.code or 0
        sys.stdout.flush()
        sys.stderr.flush()
        return Result(
            status, *(stream.getvalue().decode(errors="replace").replace("\r\n", "\n") for stream in (out, err))
        )
