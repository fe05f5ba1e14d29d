import pytest

from tests.gateway.running import Gateway


@pytest.fixture(scope="session")
def gateway(tmp_path_factory):
    """One process on an embedded home, with an account. Tests that share it use golems of their own."""
    with Gateway.with_account(tmp_path_factory.mktemp("gateway")) as running:
        yield running
    assert "Traceback" not in running.log()
    assert "Warning" not in running.log()
    assert "eyJ" not in running.log()
    assert "[hidden]" not in running.log()


@pytest.fixture(scope="session")
def owner(gateway):
    return gateway.client("owner", name="ada")
