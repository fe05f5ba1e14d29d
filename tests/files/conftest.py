from types import SimpleNamespace

import pytest

from bardo_contracts.errors import Refused
from bardo_contracts.ticks import title
from bardo_files import decoding, frames, typed
from bardo_files.predictions import LogOptions, read_log


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    def save(content, name="bot.csv"):
        path = tmp_path_factory.mktemp("file") / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="session")
def read(save):
    """Reads a log to its end. `ticks` has each golem's ticks, and `column` one column of the first golem."""

    def read(content, *, name="bot.csv", outcomes=None, known=None, **options):
        if outcomes is not None:
            options["outcomes"] = save(outcomes, "truth.csv")
        source = save(content, name) if isinstance(content, str | bytes) else content
        with read_log(source, LogOptions(**options), known=known) as log:
            ticks = {
                golem.id: [
                    {title(column): cell for column, cell in row.items()}
                    for batch in log.batches(golem)
                    for row in batch.rows()
                ]
                for golem in log.golems
            }
        first = ticks[log.golems[0].id]
        return SimpleNamespace(
            **vars(log),
            ticks=ticks,
            said="\n".join(log.notes),
            column=lambda name: [row.get(name) for row in first],
        )

    return read


@pytest.fixture(scope="session")
def refusal(read):
    def refusal(content, **options):
        with pytest.raises(Refused) as caught:
            read(content, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def small_buffers(monkeypatch):
    """Makes a file of a few hundred rows cross every boundary that a huge one does."""
    monkeypatch.setattr(decoding, "BLOCK_CHARS", 1_500)
    monkeypatch.setattr(frames, "HELD_ROWS", 200)
    monkeypatch.setattr(typed, "CELLS_PER_PART", 400)
