"""Finds which BARDO_* variables the program heeds, by giving each a value whose effect shows."""

import socket

from tests.released.command import invoke
from tests.support.chat_server import ChatServer

ALSO_IN_A_FILE = {
    "TOKEN": "status",
    "DATABASE_URL": "status",
    "CLADE_KEY": "audit verify",
    "ACCOUNT_JWT": "gateway --port 0",
    "ACCOUNT_KEY": "gateway --port 0",
    "WEBHOOK_URLS": "serve webhooks --nats {nats}",
    "WEBHOOK_SECRET": "serve webhooks --nats {nats}",
}
# The variable, its value, a command, and what the command then says.
PROBES = [
    ("HOME", "{home}/clade.key", "summon other", "clade.key"),
    ("CLADE", "Not Plain", "status", "Not Plain"),
    ("NATS_URL", "{nats}", "import history.jsonl", "BARDO_NATS_URL"),
    ("DATABASE_URL", "postgresql://{closed}/absent", "status", "cannot reach PostgreSQL"),
    ("TOKEN", "garbage", "status", "token"),
    ("TLS_CA", "absent.crt", "status --nats {nats}", "absent.crt"),
    ("CLADE_KEY", "short", "audit verify", "at least 16"),
    ("BACKUP_KEY", "a simulated passphrase", "library backup {home}/backup --json", '"saved"'),
    ("EMBEDDINGS", "off", "library search dips", "BARDO_EMBEDDINGS"),
    ("LOG_FORMAT", "xml", "serve intake --nats {nats}", "BARDO_LOG_FORMAT"),
    ("LOG_LEVEL", "loud", "serve intake --nats {nats}", "BARDO_LOG_LEVEL"),
    ("STREAM_REPLICAS", "9", "serve intake --nats {nats}", "BARDO_STREAM_REPLICAS"),
    ("ACCOUNT_JWT", "garbage", "gateway --port 0", "BARDO_ACCOUNT_JWT"),
    ("ACCOUNT_KEY", "garbage", "gateway --port 0", "BARDO_ACCOUNT_KEY"),
    ("WEBHOOK_URLS", "garbage", "serve webhooks --nats {nats}", "BARDO_WEBHOOK_URLS"),
    ("WEBHOOK_SECRET", "garbage", "serve webhooks --nats {nats}", "BARDO_WEBHOOK_SECRET"),
    *((f"{name}_FILE", "absent.txt", command, "absent.txt") for name, command in ALSO_IN_A_FILE.items()),
]


def heeded(home):
    found = set()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        places = {"home": home, "closed": address, "nats": f"nats://{address}"}
        for name, value, command, sign in PROBES:
            environment = {"BARDO_HOME": str(home), f"BARDO_{name}": value.format(**places)}
            if name.startswith("WEBHOOK_SECRET"):
                environment["BARDO_WEBHOOK_URLS"] = f"http://{address}/"
            elif name.startswith("WEBHOOK_URLS"):
                environment["BARDO_WEBHOOK_SECRET"] = f"whsec_{'A' * 44}"
            result = invoke(*(word.format(**places) for word in command.split()), **environment)
            if sign in result.out + result.err:
                found.add(f"BARDO_{name}")
    return {"variables": found | _of_the_language_model(home)}


def _of_the_language_model(home):
    def requests(**more):
        with ChatServer("Nothing much.") as server:
            invoke("library", "ask", "What is most validated?", BARDO_HOME=str(home), BARDO_LLM_URL=server.url, **more)
        return server.requests + [str(headers) for headers in server.headers]

    seen = str(requests(BARDO_LLM_MODEL="a-model", BARDO_LLM_KEY="a-key"))
    signs = {
        "BARDO_LLM_URL": seen != "[]",
        "BARDO_LLM_MODEL": "a-model" in seen,
        "BARDO_LLM_KEY": "a-key" in seen,
        "BARDO_LLM_TIMEOUT_S": not requests(BARDO_LLM_TIMEOUT_S="soon"),
    }
    return {name for name, shown in signs.items() if shown}
