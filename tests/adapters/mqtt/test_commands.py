import hmac
import json
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import SecretStr, ValidationError

from tribunal.adapters.mqtt.commands import MAX_ALIVE, CommandFilter, signed_verbs
from tribunal.adapters.mqtt.settings import MqttSettings
from tribunal.adapters.mqtt.signatures import Signatures
from tribunal.domain.errors import BadInput

NOW = 1_750_000_000
SECRET = "known-only-to-the-owner"

values = st.sampled_from(["pause", "close", NOW, NOW * 1000]) | st.text() | st.floats() | st.none()
objects = st.dictionaries(
    st.sampled_from(["verb", "time", "subject", "origin", "signature"]), values
)


def admit(commands, now=NOW, retained=False, **fields):
    return commands.admit(json.dumps(fields).encode(), retained, now * 1000)


def on_paper():
    return CommandFilter(Signatures(None, "tribunal/paper"), ())


def live(secret=SECRET):
    """A live account's commands, and a function that makes the fields of a signed one."""
    signatures = Signatures(secret and SecretStr(secret), "tribunal/live")

    def sign(verb, subject="", key=SECRET, base="tribunal/live"):
        text = f"{base} {signatures.challenge} {NOW} {verb} {subject}".strip()
        signature = hmac.new(key.encode(), text.encode(), "sha256").hexdigest()
        return {"verb": verb, "subject": subject, "time": NOW, "signature": signature}

    return CommandFilter(signatures, signed_verbs(MqttSettings(secret=secret), "live")), sign


@given(st.binary() | objects.map(lambda fields: json.dumps(fields).encode()))
@example(b"[" * 2000)
@example(b'{"verb": "close", "time": 1750000000, "subject": "\xff"}')
@example(b'{"verb": "pause", "time": 1750000000}')
def test_any_payload_is_either_refused_or_a_fresh_command_from_mqtt(payload):
    with suppress(BadInput):
        command = on_paper().admit(payload, False, NOW * 1000)

        assert command.origin == "mqtt"
        assert abs(json.loads(payload)["time"] - NOW) <= 60


@pytest.mark.parametrize(
    "fields",
    [{"verb": "pause"}, {"verb": "pause", "time": NOW + 61}]
    + [{"verb": verb, "time": NOW} for verb in ("approve", "decline")],
)
def test_a_command_that_could_never_expire_or_names_nothing_is_refused(fields):
    with pytest.raises(BadInput):
        admit(on_paper(), **fields)


def test_a_refusal_quotes_an_unknown_key_briefly_and_without_its_control_codes():
    with pytest.raises(BadInput, match=r"`\[2Jx{100,160}…$"):
        admit(on_paper(), verb="pause", time=NOW, **{"\x1b[2J" + "x" * 999: 1})


def test_a_flood_is_cut_off_until_it_has_expired():
    commands = on_paper()
    for number in range(MAX_ALIVE):
        admit(commands, verb="pause", time=NOW + number / 100)

    with pytest.raises(BadInput, match="More than"):
        admit(commands, verb="resume", time=NOW)
    assert admit(commands, NOW + 61, verb="resume", time=NOW + 61).verb == "resume"


@pytest.mark.parametrize("secret", [SECRET, None])
def test_without_a_signature_anyone_may_lower_the_risk_and_nobody_may_raise_it(secret):
    commands, _ = live(secret)

    for verb in ("pause", "close", "flatten", "decline"):
        assert admit(commands, verb=verb, subject="BTC", time=NOW).verb == verb
    for verb in ("resume", "approve"):
        with pytest.raises(BadInput, match="needs a signature"):
            admit(commands, verb=verb, subject="d1", time=NOW)


def test_only_paper_without_a_secret_needs_no_signature():
    assert signed_verbs(MqttSettings(), "paper") == ()
    assert signed_verbs(MqttSettings(), "demo") == ("resume", "approve")
    assert signed_verbs(MqttSettings(secret=SECRET), "paper") == ("resume", "approve")


def test_a_signature_holds_for_its_own_command_secret_and_account_alone():
    commands, sign = live()
    right = sign("approve", "d1")
    changes = ({"subject": "d2"}, {"verb": "resume"}, {"time": NOW + 1}, {"signature": "é"})
    wrong = [sign("resume", key=""), sign("resume", base="tribunal/paper")]

    for fields in (*wrong, *(right | change for change in changes)):
        with pytest.raises(BadInput, match="wrong or used"):
            admit(commands, **fields)
    assert admit(commands, **right).subject == "d1"


def test_with_no_secret_no_signature_is_right():
    commands, sign = live(None)

    with pytest.raises(BadInput, match="not set"):
        admit(commands, **sign("resume", key=""))


@pytest.mark.parametrize("first", [{}, {"retained": True}, {"now": NOW - 61}])
def test_a_signed_command_cannot_be_sent_again_whether_or_not_it_was_obeyed(first):
    commands, sign = live()
    fields = sign("resume")
    with suppress(BadInput):
        admit(commands, **first, **fields)
    restarted, _ = live()

    for daemon in (commands, restarted):
        with pytest.raises(BadInput, match="wrong or used"):
            admit(daemon, **fields)


def test_a_flood_does_not_shut_out_a_signed_command():
    commands, sign = live()
    for number in range(MAX_ALIVE):
        admit(commands, verb="pause", time=NOW + number / 100)

    assert admit(commands, **sign("flatten")).verb == "flatten"


@pytest.mark.parametrize("fields", [{"secret": "short"}, {"secret": SECRET, "password": SECRET}])
def test_a_secret_that_is_short_or_known_to_the_broker_is_refused(fields):
    with pytest.raises(ValidationError, match="secret"):
        MqttSettings(**fields)
