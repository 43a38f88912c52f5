import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tribunal.adapters.history import verdicts
from tribunal.adapters.history.verdicts import TimedVerdict, read_verdicts
from tribunal.domain.analysis.verdict import Action, Verdict
from tribunal.domain.errors import BadInput
from tribunal.domain.market.instrument import Side
from tribunal.domain.time import HOUR

TIME = 1740837600000
LONG = Verdict(Side.LONG, Action.ENTER, 0.6, 2, 3)


def line(**changes):
    usual = {"time": "2025-03-01T14:00:00Z", "side": "long", "probability": 0.6}
    return json.dumps(usual | {"stop_atr": 2, "target_atr": 3} | changes)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("verdicts") / "verdicts.jsonl"

    def read(*lines, zone="UTC"):
        path.write_text("\r\n".join(lines), errors="surrogatepass")
        return read_verdicts(path, zone)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + line(),
        line(time="2025-03-01 19:30:00+0530"),
        line(time="2025-03-01 14:00"),
        line(time=TIME),
        line(time=TIME / 1000),
        line(side=" LONG", probability="0.6", action=None, invalidation=None),
    ],
)
def test_a_verdict_may_be_spelt_in_many_ways(read, text):
    assert read(text) == [TimedVerdict(TIME, "", LONG)]


def test_verdicts_are_sorted_and_repeats_dropped(read):
    later = line(time="2025-03-01 17:00", symbol="ETH", side="short", action="hold", invalidation=9)

    assert read(later, "", line(), line(), zone="+02:00") == [
        TimedVerdict(TIME, "", LONG),
        TimedVerdict(TIME + HOUR, "ETH", Verdict(Side.SHORT, Action.HOLD, 0.6, 2, 3, 9)),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (line(probability=60), "<= 1.0 - at `probability`"),
        (line(stop_atr=0), "stop_atr"),
        (line(target_atr="inf"), "target_atr"),
        (line(probability="nan"), "probability"),
        (line(side="up"), "'up' is not one of long, short"),
        (line(acton="hold"), "unknown field `acton`"),
        (line(time="soon"), "'soon' is not a time"),
        (line(side="short"), "a different verdict for 2025-03-01T14:00:00Z"),
        (line()[:-5], "truncated"),
        (line(analyst="a\nb"), "cannot name an analyst"),
        ("[" * 100_000, "Expected `object`"),
    ],
    ids=lambda text: text[:30],
)
def test_a_faulty_line_is_named(read, text, cause):
    with pytest.raises(BadInput, match=f"line 3: .*{cause}"):
        read(line(), "", text)


def test_an_empty_or_endless_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(verdicts, "MAX_VERDICTS", 2)
    with pytest.raises(BadInput, match="empty"):
        read(" ", "")
    with pytest.raises(BadInput, match="limit of 2 lines"):
        read(*[line()] * 4)


@given(
    st.sampled_from(["time", "side", "probability"]),
    st.text("long0123456789-:TZ. \x1b٣") | st.floats() | st.integers(),
)
def test_any_value_gives_a_verdict_or_a_message(read, key, value):
    try:
        (timed_verdict,) = read(line(**{key: value}))
    except BadInput as refusal:
        message = str(refusal)
    else:
        message = ""
        assert 0 <= timed_verdict.verdict.probability <= 1
    assert message.isprintable()


def test_a_call_to_tighten_keeps_its_new_stop_and_needs_one(read, tmp_path):
    timed_verdicts = read(line(action="tighten", new_stop=99.5))
    verdicts.write_verdicts(timed_verdicts, tmp_path / "again.jsonl")

    assert read_verdicts(tmp_path / "again.jsonl")[0].verdict.new_stop == 99.5
    for half in line(action="tighten"), line(new_stop=99.5):
        with pytest.raises(BadInput, match=r"line 1: .* go together"):
            read(half)
