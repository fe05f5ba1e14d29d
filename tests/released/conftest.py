import pytest

from tests.released.recordings import STORES, restore, unpack
from tests.released.release import RELEASES, Release


@pytest.fixture(scope="session", params=RELEASES)
def commit(request):
    return request.param


@pytest.fixture(scope="session")
def release(commit, tmp_path_factory):
    return Release(commit, tmp_path_factory.mktemp("release"))


@pytest.fixture(params=STORES)
def recorded(request, commit, home, cli):
    """`recorded("whole")` is a fresh copy of one of `recordings.CLADES`, ready to open, on each store in turn."""
    server = request.getfixturevalue("postgres") if request.param == "postgres" else None

    def restored(name):
        recording = restore(commit, name, home, server)
        if server:
            cli("migrate", *recording.options)
        return recording

    return restored


@pytest.fixture
def files(commit, tmp_path):
    """A folder with the whole clade's export, bundle and backup, and the heads, facts and key that go with them."""
    return unpack(commit, "files", tmp_path / "files")
