"""Which replica writes each partition. The database's clock decides, and each takeover raises an epoch."""

from bardo_runtime.store.base import LEASE_S, Store

_FORGET_S = 600


class Leases:
    """A row for each partition, and one for each replica, so that all can tell what a fair share is."""

    def __init__(self, store: Store, partitions: int, holder: str) -> None:
        self._store, self._holder = store, holder
        self._names = [str(partition) for partition in range(partitions)]
        self._table, self._now = store.leases, store.NOW

    def renew(self, *, seize: bool) -> tuple[dict[int, int], int]:
        """Gives the epoch of each partition that is now this replica's, and how many should be.

        Free partitions are taken up to that share, and those whose lease has run out only if it may `seize`.
        """
        store, table, now = self._store, self._table, self._now
        self.extend()
        rows = self._rows()
        member = f"replica {self._holder}"
        if missing := [name for name in (*self._names, member) if name not in rows]:
            new = [(name, *((self._holder, LEASE_S) if name == member else ("", -1.0))) for name in missing]
            store.write(f"INSERT INTO {table} VALUES (?, ?, 0, {now} + ?) ON CONFLICT DO NOTHING", new)
            store.write(f"DELETE FROM {table} WHERE name LIKE ? AND until < {now} - ?", [("replica %", _FORGET_S)])
            rows = self._rows()
        replicas = sum(live for name, (_, _, live) in rows.items() if name not in self._names)
        share = -(-len(self._names) // max(1, replicas))
        held = sum(rows[name][0] == self._holder for name in self._names)
        free = [name for name in self._names if not rows[name][0] or (seize and not rows[name][2])]
        for name in (wanted := free[: max(0, share - held)]):
            holder, epoch, _ = rows[name]
            store.evict(holder)
            store.write(
                f"UPDATE {table} SET holder = ?, epoch = epoch + 1, until = {now} + ? "
                f"WHERE name = ? AND epoch = ? AND (holder = '' OR until < {now})",
                [(self._holder, LEASE_S, name, epoch)],
            )
        rows = self._rows() if wanted else rows
        return {int(name): rows[name][1] for name in self._names if rows[name][0] == self._holder}, share

    def extend(self) -> None:
        sql = f"UPDATE {self._table} SET until = {self._now} + ? WHERE holder = ?"
        self._store.write(sql, [(LEASE_S, self._holder)])

    def release(self, partition: int) -> None:
        sql = f"UPDATE {self._table} SET holder = '', epoch = epoch + 1 WHERE name = ? AND holder = ?"
        self._store.write(sql, [(str(partition), self._holder)])

    def leave(self) -> None:
        sql = f"UPDATE {self._table} SET holder = '', epoch = epoch + 1, until = {self._now} - 1 WHERE holder = ?"
        self._store.write(sql, [(self._holder,)])

    def _rows(self) -> dict[str, tuple[str, int, bool]]:
        rows = self._store.select(f"SELECT name, holder, epoch, until >= {self._now} FROM {self._table}")
        return {name: (holder, epoch, bool(live)) for name, holder, epoch, live in rows}
