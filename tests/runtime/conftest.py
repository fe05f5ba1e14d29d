import uuid

import pytest

from bardo_runtime.store import open_database


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """Each call opens the same stores again, as another process would."""
    url = request.getfixturevalue("postgres").url if request.param == "postgres" else None
    clade, opened = f"c{uuid.uuid4().hex[:12]}", []

    def open_again(partitions=None):
        opened.append(open_database(tmp_path / "odd ?#% name", url, clade, partitions))
        return opened[-1]

    yield open_again
    for one in opened:
        one.close()
