"""Runs each arm on each seed in processes of their own, and keeps each result so that no run is made twice."""

import hashlib
import json
import multiprocessing
import os
import signal
import sys
import threading
import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from bardo import Refused
from bardo_lab.evaluation.design import Arm, Design
from bardo_lab.evaluation.measures import Result, measure
from bardo_lab.evaluation.trial import live_through
from bardo_lab.evaluation.worlds import Market, RecordedRows, Shift
from bardo_lab.model import source_digest
from bardo_lab.observation import Observation

Rows = tuple[Sequence[Observation], Sequence[Shift]]
Results = dict[Arm, list[Result]]


def folder_for(design: Design, parent: Path) -> Path:
    text = json.dumps(
        [version("bardo-clade"), asdict(design), design.model and source_digest(design.model)], sort_keys=True
    )
    return parent / hashlib.sha256(text.encode()).hexdigest()[:12]


def save(path: Path, data: bytes) -> None:
    """A file is whole or absent, wherever the process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_bytes(data)
    draft.replace(path)


def run_all(
    design: Design,
    arms: Sequence[Arm],
    worlds: Mapping[int, Rows | None],
    folder: Path,
    *,
    jobs: int,
    fresh: bool = False,
    progress: Callable[[int], None] = lambda done: None,
) -> tuple[Results, int]:
    """`worlds` has each seed's rows, or None for the market. Gives the results, and how many were there already."""
    paths = {(arm, seed): folder / "runs" / f"{arm.name}-{seed}.json.z" for seed in worlds for arm in arms}
    found = {} if fresh else {run: result for run, path in paths.items() if (result := _load(path))}
    reused = len(found)
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _isolate)
    try:
        waiting = {
            pool.submit(_run, design, arm, seed, worlds[seed], path): (arm, seed)
            for (arm, seed), path in paths.items()
            if (arm, seed) not in found
        }
        for finished in as_completed(waiting):
            found[waiting[finished]] = finished.result()
            progress(len(found))
    except BrokenProcessPool:
        raise Refused("a run's process was killed, perhaps for its memory; repeat the command to go on") from None
    finally:
        pool.shutdown(cancel_futures=True)
    return {arm: [found[arm, seed] for seed in worlds] for arm in arms}, reused


def _load(path: Path) -> Result | None:
    with suppress(OSError, zlib.error, ValueError, TypeError):
        return Result(**json.loads(zlib.decompress(path.read_bytes())))
    return None


def _isolate() -> None:
    """A run must not reach the user's own clade or a model, write among the results, or outlive its command."""
    for name in [name for name in os.environ if name.startswith("BARDO_")]:
        del os.environ[name]
    os.environ["BARDO_EMBEDDINGS"] = "off"
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def _run(design: Design, arm: Arm, seed: int, rows: Rows | None, path: Path) -> Result:
    world = RecordedRows(*rows, design.delay) if rows else Market(design, seed)
    result = measure(live_through(world, design, arm, seed), shifts_known=not rows)
    save(path, zlib.compress(json.dumps(vars(result)).encode()))
    return result
