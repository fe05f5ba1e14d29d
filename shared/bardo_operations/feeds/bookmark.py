"""Where the reading of a query stopped, and which earlier rows it must look at again."""

import json
import tempfile
from pathlib import Path
from typing import Any, Self

import polars as pl
from pydantic import ValidationError

from bardo_contracts.base import Model

# Transactions commit out of order, so a row can appear behind one that has been read.
OVERLAP_ROWS = 1_000
MOST_WAITING = 10_000
_MOST_SEEN = 100_000
ROW = {"cursor": pl.String, "beyond": pl.Boolean, "waits": pl.Boolean, "digest": pl.UInt64}
"""What is noted of a row: its cursor as JSON, whether that is at or past the floor, and whether it lacks an outcome."""


class Bookmark(Model):
    floor: Any = None
    """Rows are read from this value of the cursor on, those that have it included."""
    waiting: list[Any] = []
    """Earlier values at which a row had no outcome yet."""
    seen: list[int] = []
    """Digests of the rows that will be read again. Those that have not changed are passed over."""
    heads: list[int] = []
    """The lengths of the clade's logs. If one is shorter now, the clade was replaced, and all is read again."""

    @classmethod
    def load(cls, path: Path, heads: list[int]) -> Self:
        """To start again is always safe, since a tick that comes twice counts once."""
        try:
            kept = cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return cls()
        whole = len(heads) == len(kept.heads) and all(now >= then for now, then in zip(heads, kept.heads, strict=True))
        return kept if whole else cls()

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(self.to_json())
        Path(draft.name).replace(path)


class Progress:
    """Follows the rows of one reading, which come in the order of their cursors, in bounded memory."""

    def __init__(self, start: Bookmark) -> None:
        self._start = start
        self._count = 0
        self._latest = self._waiting = pl.DataFrame(schema=ROW).with_row_index("number")

    def add(self, rows: pl.DataFrame) -> None:
        rows = rows.with_row_index("number", self._count)
        self._count += len(rows)
        self._latest = pl.concat([self._latest, rows]).tail(_MOST_SEEN)
        waiting = pl.concat([self._waiting, rows.filter("waits").drop_nulls("cursor")])
        self._waiting = waiting.unique("cursor", keep="first", maintain_order=True).head(MOST_WAITING + 1)

    def bookmark(self, heads: list[int], *, finished: bool) -> Bookmark | None:
        """None while the rows so far all lie before the old floor, since others there may still wait."""
        floors = self._latest.filter("beyond").tail(OVERLAP_ROWS).head(1)
        if floors.is_empty() and not finished:
            return None
        # Past the limit, the floor stays at the first waiting row that cannot be listed.
        floors = pl.concat([floors, self._waiting.slice(MOST_WAITING)]).sort("number")
        floor, first = (floors["cursor"][0], floors["number"][0]) if len(floors) else (None, self._count)
        waiting = self._waiting.filter(pl.col("number") < first)["cursor"].to_list()
        again = (pl.col("number") >= first) | pl.col("cursor").is_in([*waiting, floor]) | pl.col("cursor").is_null()
        return Bookmark(
            floor=self._start.floor if floor is None else json.loads(floor),
            waiting=list(map(json.loads, waiting)),
            seen=sorted({*self._latest.filter(again)["digest"], *self._waiting["digest"]}),
            heads=heads,
        )
