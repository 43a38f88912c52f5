import json
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from adapters.mqtt.commands import MAX_ALIVE, Commands
from domain.errors import BadInput

NOW = 1_750_000_000

values = st.sampled_from(["pause", "close", NOW, NOW * 1000]) | st.text() | st.floats() | st.none()
objects = st.dictionaries(st.sampled_from(["verb", "time", "subject", "origin"]), values)


def admit(commands, now=NOW, **fields):
    return commands.admit(json.dumps(fields).encode(), False, now * 1000)


@given(st.binary() | objects.map(lambda fields: json.dumps(fields).encode()))
@example(b"[" * 2000)
@example(b'{"verb": "close", "time": 1750000000, "subject": "\xff"}')
@example(b'{"verb": "pause", "time": 1750000000}')
def test_any_payload_is_either_refused_or_a_fresh_command_from_mqtt(payload):
    with suppress(BadInput):
        instruction = Commands().admit(payload, False, NOW * 1000)

        assert instruction.origin == "mqtt"
        assert abs(json.loads(payload)["time"] - NOW) <= 60


@pytest.mark.parametrize(
    "fields",
    [{"verb": "pause"}, {"verb": "pause", "time": NOW + 61}, {"verb": "approve", "time": NOW}],
)
def test_a_command_that_could_never_expire_or_names_nothing_is_refused(fields):
    with pytest.raises(BadInput):
        admit(Commands(), **fields)


def test_a_flood_is_cut_off_until_it_has_expired():
    commands = Commands()
    for number in range(MAX_ALIVE):
        admit(commands, verb="pause", time=NOW + number / 100)

    with pytest.raises(BadInput, match="More than"):
        admit(commands, verb="resume", time=NOW)
    assert admit(commands, NOW + 61, verb="resume", time=NOW + 61).verb == "resume"
