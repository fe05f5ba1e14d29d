"""Each token is refused everything outside its role, by the NATS server itself."""

import asyncio
import json
import signal

import pytest

import bardo
from bardo import Refused
from bardo.credentials import Account
from bardo.place import Place
from bardo_contracts import access, subjects
from bardo_contracts.senescence import Died
from bardo_runtime.bus.connection import Connector
from bardo_webhooks import service as webhooks
from tests.support.servers import wait_until
from tests.support.streams import guesses, send

SERVICES = [*Place.of("unused", None, None, None).services(), webhooks.declare()]
REQUESTS = {name: name in service.decisions for service in SERVICES for name in service.requests}
"""Whether each one changes anything."""


def on_the_wire(guarded, token, work):
    """Gives the work's result, and what the server complained of."""

    async def run():
        complaints = []

        async def complain(error):
            complaints.append(str(error))

        client = await Connector(guarded.nats.url, token, guarded.ca).connect(complain)
        try:
            result = await work(client)
            for _ in range(2):  # The first ping may overtake what is waiting to be sent.
                await client.flush()
            return result, complaints
        finally:
            await client.close()

    return asyncio.run(run())


def test_the_tables_name_real_requests_and_no_question_changes_anything():
    assert {*access.OWN_COMMANDS, *access.INTERNAL} <= {name for name, changes in REQUESTS.items() if changes}
    questions = {*access.OWN_QUESTIONS, *access.CLADE_QUESTIONS} - {"runtime.read-log", "runtime.inspect"}
    assert questions <= {name for name, changes in REQUESTS.items() if not changes}


@pytest.mark.parametrize("role", ["agent", "reader", "owner"])
def test_nats_refuses_just_what_the_role_does_not_allow(guarded, role):
    token = guarded.token(role, "me *" if role == "agent" else None)
    grant, allowed = access.grant_of(token), {}
    for name in [*REQUESTS, "runtime.head", "runtime.read-log", "runtime.retry"]:
        for key in ("me *", "me x", ""):
            # No partition has this number, so nothing is delivered.
            subject = subjects.subject(guarded.clade, "command", name.partition(".")[0], 99, name, key)
            allowed[subject] = grant.allows(name, key)
    forged = [subjects.subject(guarded.clade, "event", "senescence", 99, Died.TYPE, "me *"), f"{grant.inbox()}.x"]
    allowed |= dict.fromkeys([*forged, "$JS.API.INFO", "bardo.neighbour.command.intake.0.head.~"], False)

    async def publish(client):
        for subject in allowed:
            await client.publish(subject, b"{}")
        for subject in (">", f"bardo.{guarded.clade}.reply.*.*.*", f"bardo.{guarded.clade}.command.>"):
            await client.subscribe(subject)

    complaints = on_the_wire(guarded, token, publish)[1]
    refused = {subject for subject in allowed if any(f'publish to "{subject.lower()}"' in c for c in complaints)}
    assert refused == {subject for subject in allowed if not allowed[subject]}
    assert sum("subscription" in complaint for complaint in complaints) == 3
    changing = {name for name, changes in REQUESTS.items() if changes and grant.allows(name, "me *")}
    assert bool(changing) == (role != "reader")
    assert changing.isdisjoint(["succession.summon", "rules.approve", "succession.change-settings"]) != (
        role == "owner"
    )


def test_an_agent_lives_as_itself_and_as_nobody_else(guarded):
    with guarded.connect() as owner:
        owner.summon("own/agent", settings={"knowledge.last_words_s": 0})
        owner.summon("other-agent")
    with guarded.connect("agent", "own/agent") as clade:
        golem = clade.attach("own/agent")
        assert send(golem, guesses(0, (30, 0.9))).ticks == 30
        golem.learn("Retry on 429")
        assert golem.recall("429").memories
        assert golem.decide("t", {"a": 1}, lambda case: "x").value == "x"
        for act in (lambda: clade.attach("other-agent"), lambda: clade.summon("new"), clade.status, clade.library.list):
            with pytest.raises(Refused, match="may not publish") as refusal:
                act()
            assert refusal.value.code == "forbidden"
        golem.quit()
        assert clade.testament("own/agent").death.cause == "apoptosis"


def test_a_reader_can_audit_and_cannot_act(guarded, cli, monkeypatch):
    monkeypatch.setenv("BARDO_TOKEN", guarded.token("reader"))
    monkeypatch.setenv("BARDO_TLS_CA", str(guarded.ca))
    assert cli("audit", "verify", "--nats", guarded.nats.url, "--json").json["ok"]
    assert "may not" in cli("summon", "by-a-reader", "--nats", guarded.nats.url, status=2).err


def test_a_service_does_not_reply_to_a_subject_of_commands_or_events(guarded):
    target = subjects.subject(guarded.clade, "event", "senescence", 0, Died.TYPE, "echo")

    async def ask(client):
        heard = await client.subscribe(target)
        inbox = f"{access.grant_of(token).inbox()}.1"
        answers = await client.subscribe(inbox)
        for reply in (target, inbox):
            await client.publish(subjects.subject(guarded.clade, "command", "intake", 0, "head", ""), b"{}", reply)
        return json.loads((await answers.next_msg(20)).data)["result"]["partitions"], heard.pending_msgs

    token = guarded.token("agent", "echo")
    assert on_the_wire(guarded, token, ask) == ((4, 0), [])


def test_a_neighbouring_clade_hears_nothing_even_with_a_services_token(guarded):
    async def listen(client):
        everything = await client.subscribe(">")
        await client.flush()
        with await asyncio.to_thread(guarded.connect) as clade:
            await asyncio.to_thread(lambda: clade.summon("private").status())
        return everything.pending_msgs

    assert on_the_wire(guarded, guarded.token("service", clade="neighbour"), listen) == (0, [])


def test_missing_expired_altered_and_revoked_tokens_are_refused_and_never_repeated(guarded, cli):
    revoked, stranger = guarded.token("owner"), guarded.token("owner", clade="neighbour")
    cli("access", "revoke", guarded.keyring.folder, "-", stdin=revoked)
    guarded.nats.process.send_signal(signal.SIGHUP)
    wait_until(lambda: b"Reloaded server" in (guarded.nats.folder / "log").read_bytes(), "the reload")
    head, _, signature = guarded.token("reader").split(".")
    altered = ".".join([head, guarded.token("owner").split(".")[1], signature])
    account = Account((guarded.secrets / "account.jwt").read_text())
    for token in (None, "nonsense", guarded.token("owner", days=-1), altered, revoked, stranger):
        for check in (
            lambda t: bardo.connect(nats=guarded.nats.url, clade=guarded.clade, token=t, ca=guarded.ca),
            account.verify,
        ):
            with pytest.raises(bardo.BardoError, match="token") as refusal:
                check(token or "")
            assert not token or token not in str(refusal.value)
    with guarded.connect() as clade:
        assert clade.summon("after-the-reload").status().stage == "healthy"


def test_tls_is_checked_and_never_dropped(guarded, nats):
    with pytest.raises(bardo.Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
        bardo.connect(nats=guarded.nats.url, token=guarded.token("owner"))
    with pytest.raises(bardo.Unavailable, match="secure connection"):
        bardo.connect(nats=nats.url, token=guarded.token("owner"), ca=guarded.ca)


def test_init_keeps_its_secrets_when_it_is_repeated(cli, tmp_path):
    folder = tmp_path / "keys"
    cli("access", "init", folder)
    before = {path: path.read_text() for path in folder.rglob("*") if path.suffix in (".key", ".token", ".password")}
    cli("access", "init", folder, "--clade", "second", "--host", "*.example.org")
    assert len(before) > 6
    assert all(path.read_text() == text for path, text in before.items())
    assert folder.stat().st_mode & 0o077 == 0
    minted = cli("access", "token", folder, "--golem", "g", "--json").json
    assert Account((folder / "clades/default/account.jwt").read_text()).verify(minted["token"]).golem == "g"
    assert "names its golem" in cli("access", "token", folder, status=2).err
    assert "holds other files" in cli("access", "init", tmp_path, status=2).err
