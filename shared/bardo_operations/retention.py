"""Sets how long ticks and traces are kept, and compacts a clade accordingly."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from bardo.link import Link
from bardo.place import Place
from bardo.retention import Policy, policy_of
from bardo.services import CORE, FLEET_ONLY, SERVICES
from bardo_audit import archives
from bardo_audit.export.loading import Progress
from bardo_audit.further import Reach, reach
from bardo_audit.whole import verify_whole
from bardo_contracts.base import Model, bulky_types
from bardo_contracts.errors import Damaged, NoAnswer, Refused, Unavailable
from bardo_contracts.intake import ListActivity
from bardo_contracts.retention import Compact, Compacted, SetRetention
from bardo_contracts.runtime import Head
from bardo_contracts.senescence import Died
from bardo_contracts.values import quoted
from bardo_runtime import Record, Service
from bardo_runtime.checkpoints import Start, start_of
from bardo_runtime.transport import caught_up, records

_STEPS_IN_A_PERIOD = 10
"""Each checkpoint stays until it is old itself, so this is how many a log holds at most."""
_STALL_S = 30
_TRIES = 120
_INSTANT = timedelta(microseconds=1)


class Compaction(Model):
    days: float | None
    before: datetime | None = None
    """What was recorded up to this moment is old."""
    dropped: int = 0
    dropped_bytes: int = 0
    held: int = 0
    archives: list[str] = []
    """The files that this run wrote."""
    notes: list[str] = []


class _Cut(NamedTuple):
    after: int
    through: int


def choose(link: Link, days: float | None, archive: Path | None) -> bool:
    """False if that was the choice already."""
    folder = archive and str(archive.expanduser().absolute())
    return link.ask(SetRetention.checked(days=days, archive=folder, by=link.by))[0].changed


def compact(
    place: Place, progress: Progress, own: Sequence[Service[Any]] = (), without: Collection[str] = ()
) -> Compaction:
    """Can be repeated at any point. `without` names services that may lose what they have not read."""
    if not place.exists():
        raise Refused(f"there is no clade in {place.folder}; is it the right --home?")
    with reach(place, own) as whole:
        link, policy = whole.link, policy_of(whole.link)
        if policy is None or policy.days is None:
            return Compaction(days=None)
        if silent := sorted({*whole.silent} - {*FLEET_ONLY, *without}):
            problem = f"the service {silent[0]} does not answer, and may not have read what would be dropped"
            raise Unavailable(f"{problem}; start it, or pass --without {silent[0]}")
        starts = {log: start_of(link.transport, log) for log in whole.logs}
        for start in filter(None, starts.values()):
            for archive in start.checkpoint.archives[-1:]:
                archives.tidy(archive)
        heads = _settled(whole, on_fleet=bool(place.nats), without=without)
        before, notes = _moment(timedelta(days=policy.days), starts), []
        unread = list(_unread(whole, heads, without))
        for first, reader in unread:
            if (began := _origin(link, first).time) <= before:
                before = began - _INSTANT
                notes = [f"{reader} has not read {first.id}; run it, or pass --without {reader}"]
        done, cuts = Compaction(days=policy.days, before=before, notes=notes), _cuts(link, before, starts, heads)
        for first, reader in unread:
            # A lazy service may take in old and new inputs together, so its cut can lie far ahead.
            if first.log in cuts and first.position <= cuts[first.log].through:
                raise Refused(f"{reader} has not read {first.id}; run it, or pass --without {reader}", "conflict")
        if not cuts:
            return done
        for golem, activity in (item for part in link.ask(ListActivity()) for item in part.golems.items()):
            if activity.unrestated:
                problem = f"a correction of {quoted(golem)} is under way or was cut short, and needs its old ticks"
                raise Refused(f"{problem}; finish it, and compact again", "conflict")
        if findings := verify_whole(whole, place.known_key(), {}, progress).findings:
            raise Damaged(f"nothing was dropped, since the audit fails: {findings[0].problem}")
        # Followers go first: until a log has its checkpoint, an audit needs all that it followed.
        for log in reversed(cuts):
            done = _compact_one(link, log, cuts[log], policy, done)
        return done


def _moment(age: timedelta, starts: Mapping[str, Start | None]) -> datetime:
    """That of the last compaction if this one follows closely, so that one which was cut short is finished."""
    due = datetime.now(UTC) - age
    last = max((start.checkpoint.before for start in starts.values() if start), default=None)
    return min(last, due) if last and due - last < age / _STEPS_IN_A_PERIOD else due


def _settled(whole: Reach, *, on_fleet: bool, without: Collection[str]) -> dict[str, int]:
    """Has every follower catch up. Gives the head of each log that can take a checkpoint, sources first."""
    heads: dict[str, int] = {}
    for log in whole.logs:
        name = log.partition(".")[0]
        if name not in (*FLEET_ONLY, *without) and (on_fleet or name in CORE or name in whole.code):
            after = {source: heads[source] for source in _sources(whole, log) if source in heads}
            heads[log] = caught_up(whole.transport, log, after, _STALL_S).position
    return heads


def _sources(whole: Reach, log: str) -> list[str]:
    """The logs that this one follows. Without its code, they are those of the services that it has read from."""
    topology, (name, _, partition) = whole.link.topology, log.partition(".")
    if name in CORE or name in whole.code:
        followed = set(SERVICES[name].follows if name in CORE else whole.code[name].sources())
    else:
        read = (source for own in topology.logs(name) for source in whole.transport.request(own, Head()).inputs)
        followed = {source.partition(".")[0] for source in read}
    own_partition = int(partition) if topology.partitioned[name] else None
    known = sorted(followed & topology.partitioned.keys())
    return [it for source in known for it in topology.followed(source, own_partition)]


def _unread(whole: Reach, settled: Collection[str], without: Collection[str]) -> Iterator[tuple[Record, str]]:
    """The first bulky event of each log that a service has not read, for those that could not be run here."""
    for log in whole.logs:
        if log not in settled and (name := log.partition(".")[0]) not in (*FLEET_ONLY, *without):
            read = whole.transport.request(log, Head()).inputs
            for source in _sources(whole, log):
                if types := bulky_types(source):
                    history = records(whole.transport, source, read.get(source, 0), types=types)
                    yield from ((record, name) for record in islice(history, 1))


def _origin(link: Link, record: Record) -> Record:
    """The report that a bulky event follows from. Whatever follows from a dropped event is dropped with it."""
    log, _, position = (record.header.cause.id or ":0").partition(":")
    cause = next(records(link.transport, log, int(position) - 1, int(position)), None) if log else None
    return _origin(link, cause) if cause and cause.event.BULKY else record


def _cuts(
    link: Link, before: datetime, starts: Mapping[str, Start | None], heads: Mapping[str, int]
) -> dict[str, _Cut]:
    """Where to cut each log that has something to drop. Whatever followed from a dropped event is behind the cut."""
    bulky, cuts = bulky_types(), dict[str, _Cut]()
    for log, head in heads.items():
        start, needed = starts[log], False
        after = through = start.through if start else 0
        for record in records(link.transport, log, after, head):
            cause = record.header.cause
            source, _, position = (cause.id or "").partition(":")
            # A death is kept for good, but the last dream that it leads to reads the ticks behind it.
            of_ticks = cause.type in bulky or (cause.type == Died.TYPE and log.startswith("dreams."))
            follows = of_ticks and source in cuts and int(position) <= cuts[source].through
            if follows or record.time <= before:
                through = record.position
                # A log in which nothing has happened keeps the checkpoint that it has.
                needed |= follows or (record.type in bulky and not (start and record.time == start.record.time))
            elif not cuts:
                break
        if needed:
            cuts[log] = _Cut(after, through)
    return cuts


def _compact_one(link: Link, log: str, cut: _Cut, policy: Policy, done: Compaction) -> Compaction:
    archive, own = None, bulky_types(log)
    types = [*own, *bulky_types("runtime")]
    if policy.archive and own:
        folder = Path(policy.archive)
        if not folder.is_dir():
            raise Refused(f"the archive folder {folder} does not exist here; create or mount it")
        archive = archives.write(folder, records(link.transport, log, *cut, own), cut.through)
    request = Compact.checked(**cut._asdict(), before=done.before, policy=policy.event, types=types, archive=archive)
    reply = _send(link, log, request)
    totals: dict[str, Any] = {name: count + getattr(done, name) for name, count in reply}
    if archive and (start := start_of(link.transport, log)) and archive in start.checkpoint.archives:
        archives.tidy(archive)
        totals["archives"] = [*done.archives, str(Path(archive.folder, archive.name))]
    return done.model_copy(update=totals)


def _send(link: Link, log: str, request: Compact) -> Compacted:
    """A long log outlasts a request. Asking again waits for the work, and does not repeat it."""
    for _ in range(_TRIES):
        with suppress(NoAnswer):
            return link.transport.request(log, request)
    return link.transport.request(log, request)
