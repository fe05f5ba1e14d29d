"""Follows erased text into what was made from it: unsalted hashes, from which it could be guessed, and prose."""

import re
from itertools import chain
from typing import Any

from bardo_contracts.intake import StudyAdmitted
from bardo_contracts.knowledge import Evidence
from bardo_contracts.retention import CheckpointState
from bardo_contracts.rules import HypothesisFormed
from bardo_contracts.runtime import Parked
from bardo_daimon.feelings import digest as felt_digest
from bardo_operations.erasure import documents
from bardo_operations.erasure.documents import Node, every_string
from bardo_operations.erasure.redactor import Redactor
from bardo_runtime import Record

_FROM_A_FILE = re.compile(r"([0-9a-f]{16}|[0-9a-f]{20})-\d+")
"""A file's reader names a tick by a hash of the whole file, and a trace by one of its row."""
_DIGEST_AT_END = re.compile(r"[0-9a-f]{8,64}$")
_CUT_SHORT = re.compile(r"['\"].{76}\.\.\.")


def follow(record: Record, document: Node, redactor: Redactor) -> None:
    def changed(*parts: Any) -> bool:
        return redactor.changes(every_string(*parts))

    def rename(name: object, *made_from: Any) -> None:
        found = isinstance(name, str) and _DIGEST_AT_END.search(name)
        if found and found[0] not in redactor.hashes and changed(*made_from):
            redactor.rename(found[0])

    data = document["data"]
    cases = documents.cases(data) if record.type == CheckpointState.TYPE and record.log.startswith("rules.") else ()
    for holder, node in chain(documents.nodes(document), (("cases", case) for case in cases)):
        if documents.is_lesson(node):
            claim = node.get("claim")
            if documents.is_summary(node):
                rename(node["claim"]["subject"], node["content"])
            stated = [*claim.values()] if type(claim) is dict else node["content"]
            rename(documents.lesson_id(node), node.get("domain"), stated)
        elif record.type == Parked.TYPE:
            continue
        elif holder == "ticks" and type(ids := node.get("tick")) is list and ids:
            for digest in {found[1] for tick in (ids[0], ids[-1]) if (found := _FROM_A_FILE.fullmatch(str(tick)))}:
                rename(digest, node)
        elif documents.is_trace(node):
            if found := _FROM_A_FILE.fullmatch(node["id"]):
                rename(found[1], *map(node.get, ("task", "attributes", "decision")))
        elif holder == "rule":
            author = data.get("by") if record.type == HypothesisFormed.TYPE else None
            rename(node.get("id"), author, *map(node.get, ("golem", "task", "conditions", "decision", "parent")))
        elif holder == "adjustment":
            rename(node.get("id"), node.get("golem"))
        elif holder == "conflict":
            rename(node.get("id"), node.get("entries"))
        elif holder == "log":
            rename(node.get("id"), node.get("experiment"))
        elif holder == "evidence" and record.type == StudyAdmitted.TYPE:
            rename(felt_digest(record.key, Evidence(**node)), record.key, node["entry"], node["source"])
        elif "checksum" in node:
            rename(node["checksum"], node)
        if "commitment" in node or "secret" in node:
            # The dice of a golem come from its name.
            rename(node.get("commitment"), record.key)
            rename(node.get("secret"), record.key)
        if type(node.get("text")) is str and type(node.get("entry")) is str and node["entry"] in redactor.lessons:
            redactor.erase(node["text"])
        prose = type(said := node.get("commentary")) is dict and said.get("prose")
        if prose and changed(*map(node.get, ("reflection", "question", "citations"))):
            redactor.erase(prose)

    if record.type == Parked.TYPE and changed(body := documents.parked_body(data), document["message"]):
        redactor.erase(body)
        redactor.erase(data["error"])
    # A reason may quote only the start of a long value.
    if record.log.startswith("rules.") and b"..." in record.data and changed(data):
        for text in filter(_CUT_SHORT.search, documents.strings(data)):
            redactor.erase(text)
