"""Lists come in pages. A cursor is opaque, and safe in a URL as it is."""

import base64
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Generic, TypeVar

from pydantic import Field

from bardo_contracts.base import Input, Model
from bardo_contracts.errors import Refused
from bardo_gateway.limits import DEFAULT_PAGE, MAX_PAGE

T = TypeVar("T")

BAD_CURSOR = "that cursor did not come from this list"


class Page(Model, Generic[T]):
    items: list[T]
    next: Annotated[str | None, Field(description="The `cursor` of the next page. Null on the last.")]


class Paging(Input):
    cursor: Annotated[str, Field(description="The `next` of the page before.")] = ""
    limit: Annotated[int, Field(ge=1, le=MAX_PAGE)] = DEFAULT_PAGE

    def after(self) -> str:
        try:
            return base64.b64decode(self.cursor + "=" * (-len(self.cursor) % 4), b"-_", validate=True).decode()
        except ValueError:
            raise Refused(BAD_CURSOR) from None

    def offset(self) -> int:
        text = self.after() or "0"
        if not (text.isascii() and text.isdecimal() and len(text) < 18):
            raise Refused(BAD_CURSOR)
        return int(text)

    def by_key(self, items: Iterable[T], key: Callable[[T], str]) -> Page[T]:
        """In the order of a unique key, so that what is added meanwhile shifts nothing."""
        after = self.after()
        return self.first(sorted((item for item in items if key(item) > after), key=key), key)

    def by_rank(self, rest: Sequence[T]) -> Page[T]:
        """From the items that follow `offset()`."""
        return self.first(rest, lambda _: str(self.offset() + self.limit))

    def first(self, rest: Sequence[T], key: Callable[[T], str]) -> Page[T]:
        """`rest` must hold one more than the limit, if there are that many."""
        items = list(rest[: self.limit])
        return Page(items=items, next=cursor(key(items[-1])) if len(rest) > self.limit else None)


def cursor(key: str) -> str:
    return base64.urlsafe_b64encode(key.encode()).decode().rstrip("=")
