"""Feeds an index directly, with no service behind it."""

import zlib
from datetime import UTC, datetime

import numpy as np

from bardo_contracts.knowledge import Lesson, words
from bardo_contracts.library import Holding, LibraryEntry, Shelved
from bardo_contracts.library_requests import Filter, Find
from bardo_contracts.runtime import Cause, Header
from bardo_library.index import Index
from bardo_runtime.record import Record


class BagOfWords:
    """Texts are as similar as the words they share. `car` and `automobile` are one word."""

    name = "bag-of-words"

    def __init__(self):
        self.embedded = []

    def embed(self, texts):
        self.embedded += texts
        vectors = np.zeros((len(texts), 512), np.float32)
        for row, text in enumerate(texts):
            for word in words(text.replace("automobile", "car")) or [""]:
                vectors[row, zlib.crc32(word.encode()) % 512] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class Shelves:
    def __init__(self, folder, model=None):
        self.folder, self.model, self.records = folder, model, []
        self.index = self.another()

    def another(self):
        return Index(self.folder, lambda: self.model)

    def log(self, *events):
        for event in events:
            header = Header(
                id=f"library.0:{len(self.records) + 1}",
                type=event.TYPE,
                version=1,
                key=event.key,
                time=datetime.now(UTC),
                logic=1,
                index=0,
                cause=Cause(type="library.admit"),
                previous=self.records[-1].hash if self.records else "",
            )
            self.records.append(Record.seal(header, event))
        self.index.apply(self.records[-len(events) :])

    def put(self, why="admitted", by=None, **holding):
        self.log(Shelved(holding=Holding(**holding), why=why, by=by))

    def add(self, content, **fields):
        self.put(entry=(made := entry(content, **fields)))
        return made

    def add_all(self, contents, **fields):
        made = [entry(content, **fields) for content in contents]
        self.log(*(Shelved(holding=Holding(entry=one), why="admitted") for one in made))
        return made

    def change(self, old, why="changed", by=None, **fields):
        self.put(why, by, entry=(new := old.model_copy(update=fields)))
        return new

    def find(self, query="", **where):
        return [found.content for found in self.index.find(Find(query=query, where=Filter(**where))).entries]


def entry(content, **fields):
    now = datetime.now(UTC)
    usual = {"id": Lesson(content=content).identity(), "channel": "manual_import", "score": 0.5}
    return LibraryEntry(content=content, **usual | {"added_at": now, "touched_at": now} | fields)
