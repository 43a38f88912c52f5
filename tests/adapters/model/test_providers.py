"""Whole debates, through the real client, against each provider's loopback server."""

import pytest

from tests.support import providers
from tests.support.debates import analyse
from tests.support.model_server import USAGE, HttpStatus, completion, images, verdict_form
from tests.support.providers import has

HOSTED = [
    ("openai", "gpt-6.1-terra", providers.OpenAI),
    ("azure", "gpt-6.1-terra", providers.Azure),
    ("anthropic", "claude-sonnet-5-5", providers.Anthropic),
    ("gemini", "gemini-3.8-flash", providers.Gemini),
    ("openrouter", "anthropic/claude-sonnet-4.6", providers.OpenRouter),
    ("deepseek", "deepseek-flash", providers.DeepSeek),
    ("xai", "grok-4.20", providers.ProviderServer),
    ("qwen", "qwen3-vl-plus", providers.Qwen),
]
LOCAL = [
    (kind, "qwen3-vl", providers.Local) for kind in ("vllm", "ollama", "llama.cpp", "lmstudio")
]


@pytest.mark.parametrize(("provider", "name", "kind"), HOSTED + LOCAL)
async def test_a_default_debate_is_accepted_with_its_chart_schema_and_tool(provider, name, kind):
    with kind() as server:
        model = {"name": name, "provider": provider}
        analysis = await analyse(server, model=model, protocol="adversarial", chart=True)

    assert (analysis.error, server.refused) == ("", [])
    assert analysis.signal.answered_by == f"{name}-1"
    assert "btc_4h_rsi_14" in {fact.name for fact in analysis.transcript.facts}
    assert all("iVBOR" in str(request) for request in server.requests)
    usage = analysis.transcript.calls[-1].usage
    assert (usage.input_tokens, usage.output_tokens) == (6000, 300)
    assert (usage.cost > 0) == (kind not in (providers.Local, providers.Qwen))
    if kind not in (providers.Local, providers.Qwen, providers.DeepSeek):
        assert has(server.requests[-1], "json_schema")


@pytest.mark.parametrize(("patient", "tier"), [(False, None), (True, "flex")])
async def test_openai_gets_room_to_reason_and_its_cheaper_tier_for_patient_work(patient, tier):
    with providers.OpenAI() as server:
        model = {"name": "gpt-6.1-terra", "provider": "openai", "patient": patient}
        await analyse(server, model=model)

    request = server.requests[0]
    assert (request["max_output_tokens"], request.get("service_tier")) == (25_000, tier)


async def costs(server, **model):
    analysis = await analyse(server, model=model)
    assert analysis.verdict
    return [call.usage.cost for call in analysis.transcript.calls]


@pytest.mark.parametrize(("provider", "name", "kind"), HOSTED[:6])
async def test_patient_work_is_booked_at_half_where_there_is_a_flex_tier(provider, name, kind):
    with kind() as server:
        usual = await costs(server, name=name, provider=provider)
        patient = await costs(server, name=name, provider=provider, patient=True)

    assert usual[0] / patient[0] == (1 if provider in ("anthropic", "deepseek") else 2)
    assert not server.refused


@pytest.mark.parametrize(
    ("refusal", "tiers"),
    [
        (HttpStatus(400, "Unsupported service_tier: flex"), ["flex", None, None]),
        (HttpStatus(429, "Resource unavailable"), ["flex", None, "flex"]),
    ],
)
async def test_a_refused_flex_call_is_made_and_booked_at_the_usual_price(refusal, tiers):
    with providers.OpenAI() as server:
        server.flex_refusals = [refusal]
        first, second = await costs(server, name="gpt-6.1-terra", provider="openai", patient=True)

    assert [request.get("service_tier") for request in server.requests] == tiers
    assert first / second == (2 if tiers[-1] else 1)


@pytest.mark.parametrize(
    ("status", "cause", "note"),
    [
        (400, "registry.ollama.ai/library/seer does not support tools", "no tools"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice to be set', "no tools"),
        (404, "No endpoints found that support image input", "no images"),
        (500, "image input is not supported", "no images"),
        (400, "unknown variant `image_url`, expected `text`", "no images"),
    ],
)
async def test_a_model_without_tools_or_sight_is_asked_without_and_says_so(
    server, status, cause, note
):
    server.script = [HttpStatus(status, cause)]

    analysis = await analyse(server, chart=True, judgements=2)

    assert analysis.verdict
    assert sum(note in each for each in analysis.transcript.notes) == 1
    sent = [("tools" in request, bool(images(request))) for request in server.requests[1:]]
    assert sent == [(note != "no tools", note != "no images")] * 2


async def test_a_refusal_that_comes_again_without_the_feature_is_a_failure(server):
    server.script = [HttpStatus(400, "It does not support tools")] * 2

    assert "does not support tools" in (await analyse(server)).error


async def test_a_reply_cut_off_at_the_cap_is_not_paid_for_twice(server):
    server.script = [completion("", "length")]

    analysis = await analyse(server)

    assert len(server.requests) == 1
    assert "cut off at 8,000 tokens" in analysis.error


@pytest.mark.parametrize(("provider", "name", "kind"), [HOSTED[0], HOSTED[2]])
async def test_a_model_that_reasons_up_to_the_cap_is_asked_once_and_billed(provider, name, kind):
    class Ponderer(kind):
        def reply(self, request, calling):
            answer = super().reply(request, True)
            if provider == "openai":
                del answer.content["output"][1]
                reason = {"reason": "max_output_tokens"}
                answer.content |= {"status": "incomplete", "incomplete_details": reason}
            else:
                del answer.content["content"][1]
                answer.content["stop_reason"] = "max_tokens"
            return answer

    with Ponderer() as server:
        analysis = await analyse(server, model={"name": name, "provider": provider})

    [call] = analysis.transcript.calls
    assert "cut off at 25,000 tokens" in analysis.error
    assert (call.usage.output_tokens, call.usage.cached_tokens) == (300, 4000)


@pytest.mark.parametrize("provider", ["lmstudio", None])
async def test_a_prompt_that_a_local_server_cut_short_is_an_error(server, provider):
    def without_the_briefing(request):
        answer = completion(verdict_form(request), usage=USAGE | {"prompt_tokens": 900})
        answer.content["system_fingerprint"] = None if provider else "fp_ollama"
        return answer

    server.script = [without_the_briefing]

    analysis = await analyse(server, model={"provider": provider})

    assert analysis.verdict is None
    assert "cut the prompt short: it read 900 tokens" in analysis.error


@pytest.mark.parametrize("patient", [False, True])
async def test_only_patient_work_waits_long_when_told_to(server, monkeypatch, patient):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr("tribunal.strategies.debate.model_caller.sleep", sleep)
    server.script = [HttpStatus(429, headers={"Retry-After": "120"})] * 4

    analysis = await analyse(server, model={"patient": patient})

    assert (bool(analysis.verdict), waits) == (patient, [120] * 4 * patient)


async def test_patient_work_does_not_wait_long_for_a_broken_server(server):
    server.script = [HttpStatus(500)] * 8

    analysis = await analyse(server, model={"patient": True})

    assert (analysis.verdict, len(server.requests)) == (None, 3)
