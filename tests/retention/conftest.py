from datetime import UTC, datetime

import pytest


@pytest.fixture
def compact(cli, monkeypatch):
    """Compacts what was recorded up to `before`, or else all. The age is 0, so that any such moment is allowed."""

    def run(*options, before=None, archive=None, status=0):
        where = [option for option in options if not isinstance(option, tuple)]
        cli("retention", "set", "--days", 0, *(["--archive", archive] if archive else []), *where)
        with monkeypatch.context() as patch:
            patch.setattr("bardo_operations.retention._moment", lambda age, starts: before or datetime.now(UTC))
            more = [word for option in options if isinstance(option, tuple) for word in option]
            return cli("compact", "--json", *where, *more, status=status).json

    return run


@pytest.fixture
def verify(cli):
    def run(*options, status=0):
        return cli("audit", "verify", "--json", *options, status=status).json

    return run
