"""Simulated files of decisions."""

import time

from bardo_contracts.traces import DAY_S

LEARN = ("--decision", "team", "--time", "time", "--features", "queue")
LONG_AGO_S = 19_000 * DAY_S


def tickets(path, days=20, *, start_s=None, nodes=("desk",), team="Billing", final=lambda day, number: None):
    """Ten a day for each node, up to yesterday. Six are invoices, which go to `team`; the rest go anywhere."""
    start_s = (time.time() // DAY_S - days) * DAY_S if start_s is None else start_s
    lines = ["n,time,node,queue,team,final,closed"]
    for day in range(days):
        for node in nodes:
            for number in range(10):
                when = int(start_s + day * DAY_S + 3_600 * (number + 1))
                queue, decision = ("invoices", team) if number < 6 else ("other", f"team-{number}")
                outcome = final(day, number) or decision
                lines.append(f"{day}-{number},{when},{node},{queue},{decision},{outcome},{when + DAY_S}")
    path.write_text("\n".join(lines) + "\n")
    return path
