"""The Grimoire's recall beside bare BM25 and bare embeddings, on model-labelled queries, and its time as it grows.

Bare BM25 is SQLite's FTS5 with its Porter stemmer, on any word of the query. Bare embeddings are the nearest by cosine.
Neither has a floor, so each always has five guesses where recall may give none.
"""

import re
import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from itertools import accumulate
from os import environ
from pathlib import Path
from random import Random
from statistics import mean, median
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import bardo
from bardo_contracts.curator import Recall
from bardo_contracts.knowledge import Lesson, Memory, Origin
from bardo_contracts.settings import Settings
from bardo_curator.book import Book
from bardo_curator.recall import recall
from bardo_curator.related import related
from bardo_models import ranking
from bardo_models.embeddings import Embedder, embedder, why_no_embedder
from bench.report import Report

SIZES = (500, 19_000)
UNANSWERED = ("off-topic", "on-topic")
Search = Callable[[str], list[str]]


class Case(NamedTuple):
    kind: str
    query: str
    lesson: str
    held_out: bool


def cases() -> list[Case]:
    found, seen = [], Counter[str]()
    for line in Path(__file__).with_name("recall_cases.txt").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            kind, lesson, *queries = (part.strip() for part in line.split("|"))
            seen[kind] += 1
            kinds = ["word forms", "paraphrases"] if kind == "english" else [kind] * len(queries)
            found += [Case(*pair, lesson, seen[kind] % 2 == 0) for pair in zip(kinds, queries, strict=True)]
    return found


def book_of(texts: list[str]) -> Book:
    memories = [
        Memory(id=f"{n:016x}", content=text, anchor=0.5, anchor_age=0, event="") for n, text in enumerate(texts)
    ]
    return Book(owner_of=Origin(), settings=Settings(), memories={memory.id: memory for memory in memories})


def grimoire(lessons: list[str], model: Embedder | None) -> Search:
    book = book_of(lessons)
    return lambda query: [memory.content for memory in recall(book, Recall(query=query), lambda: model).memories]


def bare_bm25(db: sqlite3.Connection, lessons: list[str]) -> Search:
    db.execute("CREATE VIRTUAL TABLE lessons USING fts5(text, tokenize='porter unicode61')")
    db.executemany("INSERT INTO lessons VALUES (?)", [(text,) for text in lessons])

    def search(query: str) -> list[str]:
        match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        return [text for (text,) in db.execute("SELECT text FROM lessons(?) ORDER BY rank LIMIT 5", [match])]

    return search


def bare_embeddings(lessons: list[str], model: Embedder) -> Search:
    vectors = model.embed(lessons)
    return lambda query: [lessons[row] for row in np.argsort(-vectors @ model.embed([query])[0])[:5]]


def quality(report: Report, model: Embedder | None, *, held_out: bool = True) -> None:
    lessons = list(dict.fromkeys(case.lesson for case in cases() if case.lesson))
    asked = [case for case in cases() if case.held_out == held_out]
    answered = [case for case in asked if case.lesson]
    with closing(sqlite3.connect(":memory:")) as db:
        searches = {"bare BM25": bare_bm25(db, lessons), "recall by words": grimoire(lessons, None)}
        if model:
            searches |= {"bare embeddings": bare_embeddings(lessons, model), "recall fused": grimoire(lessons, model)}
        print(
            f"{len(lessons)} lessons; {len(answered)} queries with an answer and {len(asked) - len(answered)} without"
        )
        best = 0.0
        for name, search in searches.items():
            found = {case: search(case.query)[:5] for case in asked}
            share = mean(case.lesson in found[case] for case in answered)
            report.figure(f"{name}: recall at 5", share, at_least=-np.inf if name.startswith("bare") else best)
            best = max(best, share)
            for kind in dict.fromkeys(case.kind for case in answered):
                report.figure(f"  {kind}", mean(case.lesson in found[case] for case in answered if case.kind == kind))
            report.figure("  the answer comes first", mean(found[case][:1] == [case.lesson] for case in answered))
            for kind in UNANSWERED:
                false = mean(bool(found[case]) for case in asked if case.kind == kind)
                report.figure(f"  false hits, {kind} queries with no answer", false)
    if model:
        with patch.multiple(ranking, _FUSED_FLOOR=0):
            share = mean(case.lesson in searches["recall fused"](case.query)[:5] for case in answered)
        report.figure("recall fused, without its floor: recall at 5", share)


def simulated(count: int, length: int) -> list[str]:
    """Texts from the labelled lessons' words, by Zipf's law, so that a query's words are in many lessons."""
    random = Random(length)
    words = list(dict.fromkeys(re.findall(r"\b[a-z]{4,}\b", " ".join(case.lesson for case in cases()))))
    weights = list(accumulate(1 / (rank + 20) for rank in range(len(words))))
    return [" ".join(random.choices(words, cum_weights=weights, k=length)) for _ in range(count)]


def cpu_ms(work: Callable[[str], object], texts: list[str]) -> float:
    times = []
    for text in texts:
        start = time.process_time()
        work(text)
        times.append(time.process_time() - start)
    return 1_000 * median(times)


def times(size: int, model: Embedder | None) -> dict[str, float]:
    texts, queries = simulated(size, 12), simulated(40, 4)
    with tempfile.TemporaryDirectory() as home, bardo.connect(home) as clade:
        golem = clade.summon("g")
        with patch.dict(environ, BARDO_EMBEDDINGS="off"):
            # Checking so many lessons for disputes would take minutes, and is not what is measured here.
            with patch("bardo_curator.checking.related", lambda *_: []):
                golem.study([Lesson(content=text) for text in texts])
                golem.recall(queries[0])
            found = {"recall by words": cpu_ms(golem.recall, queries)}
        if model:
            while golem.recall(queries[0]).note:
                pass
            found["recall fused"] = cpu_ms(golem.recall, queries)
    book = book_of(texts)
    return found | {"finding related lessons": cpu_ms(lambda it: related(book, Lesson(content=it)), simulated(40, 11))}


def measure(report: Report) -> None:
    if not (model := embedder()):
        print(why_no_embedder())
    quality(report, model)
    small, large = (times(size, model) for size in SIZES)
    for name in small:
        for size, found in zip(SIZES, (small, large), strict=True):
            report.figure(f"{name}, {size:,} simulated lessons, ms of CPU", found[name])
        report.figure(f"  growth for {SIZES[1] // SIZES[0]} times the lessons", large[name] / small[name], at_most=5)
