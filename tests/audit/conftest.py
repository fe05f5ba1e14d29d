import pytest

from tests.support.streams import small_clade, write_log


@pytest.fixture
def lived(cli, tmp_path):
    """A home in which `stale` has died. Gives the id of the death."""
    cli("ingest", write_log(tmp_path / "log.csv", small_clade()), "--batch-size", 250)
    return cli("status", "stale", "--json").json["golems"][0]["death"]
