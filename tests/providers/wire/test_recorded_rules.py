"""Error classes and request quirks against Hermes 0.19.0's answers, and the providers' traps."""

import json
import time

import httpx
import pytest
from msgspec.structs import replace

from modeldeck.providers import get_provider_profile
from modeldeck.providers.route import Choice
from modeldeck.providers.switching.resolve import resolve
from modeldeck.providers.wire import chat_completions
from modeldeck.providers.wire.call import Call
from modeldeck.providers.wire.classify import classify_exception, classify_reply
from support import recorded

# By status and message: our kind, where it is not Hermes's.
ERROR_DIFFERENCES = {
    # A 403 seldom means a bad key, so it has a kind that does not bench one.
    (403, "Something went wrong while handling this"): "forbidden",
    (403, "Region not supported"): "forbidden",
    (403, "You do not have an active Grok subscription"): "forbidden",
    (401, "Token has been revoked"): "auth_permanent",
    # Waiting does not refill an empty account.
    (429, "You exceeded your current quota, check your plan"): "billing",
    (429, "Insufficient balance, please recharge"): "billing",
    # Compressing the chat cannot cure an output cap.
    (400, "max_tokens must be at most 8192"): "output_limit",
    (400, "API key not valid. Please pass a valid API key."): "auth",
    (422, "maximum context length exceeded"): "context_overflow",
    (None, "Rate limit exceeded"): "rate_limit",
    # Hermes guesses an overflow from the number of messages, and throws history away on a guess.
    (400, "Error"): "format_error",
}


def classify(status, body, headers=None, provider=""):
    content = body.encode() if isinstance(body, str) else json.dumps(body).encode()
    return classify_reply(status, headers or {}, content, get_provider_profile(provider))


@pytest.mark.parametrize(
    "case", recorded("errors")["cases"], ids=lambda case: str(list(case["in"].values()))[:70]
)
def test_recorded_errors(case):
    given = case["in"]
    if "exception" in given:
        assert (
            classify_exception(getattr(httpx, given["exception"])(given["message"])).kind
            == case["reason"]
        )
        return
    error = classify(given["status"], given["body"], provider=given.get("provider", ""))
    theirs = case.get("reason_if_whole_body", case["reason"])
    assert error.kind == ERROR_DIFFERENCES.get(
        (given["status"], given["body"]["error"]["message"]), theirs
    )
    if error.kind == case["reason"] and error.kind != "image_too_large":
        assert ("compress" in error.steps, "bench" in error.steps) == (
            case["compress"],
            case["rotate"],
        )


def said(message, **fields):
    return {"error": {"message": message, **fields}}


GEMINI_QUOTA = "You exceeded your current quota, please check your plan and billing details."


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, said("no", code="credit_balance_exhausted"), "billing"),
        (429, said("no", code="project_spend_limit_exceeded"), "billing"),
        (429, said("no", code="organization_usage_limit_exceeded"), "billing"),
        (429, said("Request too large for gpt-5 on tokens per min"), "payload_too_large"),
        (429, said("no", details={"error_code": "enforced_spend_limit_reached"}), "billing"),
        (400, said("You have reached your specified API usage limits."), "billing"),
        (
            200,
            {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}},
            "overloaded",
        ),
        (402, said("wait", metadata={"limit_source": "openrouter_in_flight_budget"}), "rate_limit"),
        (403, said("no", metadata={"limit_source": "openrouter_key_limit"}), "billing"),
        (403, said("Your input was flagged by moderation"), "provider_policy_blocked"),
        (200, said("Provider disconnected", code=502), "server_error"),
        (400, [said("bad", details=[{"reason": "API_KEY_INVALID"}])], "auth"),
        (400, said("User location is not supported", status="FAILED_PRECONDITION"), "forbidden"),
        (429, said(GEMINI_QUOTA, status="RESOURCE_EXHAUSTED"), "rate_limit"),
        (
            429,
            said("Your prepayment credits are depleted.", status="RESOURCE_EXHAUSTED"),
            "billing",
        ),
        (402, said("Prepay is empty", status="RESOURCE_EXHAUSTED"), "billing"),
        (
            400,
            {"code": "Client specified an invalid argument", "error": "Incorrect API key provided"},
            "auth",
        ),
        (429, {"error": "Your team has used all available credits"}, "billing"),
        (403, {"code": "personal-team-blocked:spending-limit", "error": "no"}, "billing"),
        (401, "Authentication Fails (governor)", "auth"),
        (402, said("no", code="quota_exceeded"), "billing"),
        (429, said("limit", type="usage_limit_reached"), "rate_limit"),
        (429, said("limit", code="subscription_sharing_usage_limit_exceeded"), "rate_limit"),
        (429, said("no", type="usage_not_included"), "billing"),
        (400, said("no", code="cyber_policy"), "provider_policy_blocked"),
        (429, {"message": "Too many tokens, please wait before trying again."}, "rate_limit"),
        (400, said("no", code="Arrearage"), "billing"),
        (403, said("no", code="AllocationQuota.FreeTierOnly"), "billing"),
        (200, {"base_resp": {"status_code": 1008, "status_msg": "no"}}, "billing"),
        (200, {"base_resp": {"status_code": 1004, "status_msg": "no"}}, "auth"),
        (429, said("no", type="exceeded_current_quota_error"), "billing"),
        (429, said("no", type="engine_overloaded_error"), "overloaded"),
        (
            400,
            said("The thinking block is bound to a different conversation"),
            "thinking_signature",
        ),
        (502, "<html>Bad gateway</html>", "server_error"),
    ],
)
def test_traps(status, body, kind):
    assert classify(status, body).kind == kind


def test_the_provider_decides_what_a_spent_quota_means():
    body = said("no", code="insufficient_quota")
    assert [classify(429, body, provider=name).kind for name in ("alibaba", "openai")] == [
        "rate_limit",
        "billing",
    ]


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        (
            said(
                "This endpoint's maximum context length is 131,072 tokens. "
                "However, you requested 140000 (max_tokens 9)"
            ),
            131_072,
        ),
        (said("prompt is too long: 210000 tokens > 200000 maximum"), 200_000),
        (
            said(
                "The input token count (1200000) exceeds the maximum number of tokens allowed "
                "(1048576)."
            ),
            1_048_576,
        ),
        (
            said("This model's maximum prompt length is 256000 but the request contains 300000"),
            256_000,
        ),
        (said("prompt token count of 130000 exceeds the limit of 128000"), 128_000),
        (said("Range of input length should be [1, 129024]"), 129_024),
        (said("request (9031 tokens) exceeds the available context size", n_ctx=8192), 8192),
        (
            said("input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000"),
            200_000,
        ),
        (said("Input is too long for requested model."), None),
        (said("context window exceeds limit"), None),
    ],
)
def test_overflow_names_the_true_window(body, limit):
    error = classify(400, body)
    assert (error.kind, error.limit) == ("context_overflow", limit)


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after-ms": "1500", "retry-after": "9"}, {}, 1.5),
        ({"retry-after": "20.5"}, {}, 20.5),
        ({}, said("no", details=[{"retryDelay": "34s"}]), 34),
        (
            {
                "x-ratelimit-remaining-tokens": "0",
                "x-ratelimit-reset-tokens": "6m0s",
                "x-ratelimit-reset-requests": "1h",
            },
            {},
            360,
        ),
    ],
)
def test_the_providers_reset_time(headers, body, seconds):
    assert classify(429, body, headers).retry_at == pytest.approx(time.time() + seconds, abs=2)


def test_a_daily_quota_outranks_the_short_delay_and_is_per_model():
    error = classify(
        429,
        said(GEMINI_QUOTA, details=[{"quotaId": "RequestsPerDayPerModel"}, {"retryDelay": "3s"}]),
    )
    assert error.per_model and error.retry_at % 86_400 == 8 * 3600


@pytest.mark.parametrize(
    "case",
    recorded("request_quirks")["cases"],
    ids=lambda case: str(list(case["in"].values()))[:110],
)
def test_request_quirks(home, case):
    given = case["in"]
    home.configure(provider_routing=given.get("provider_preferences"))
    deck, reasoning = home.deck, given["reasoning_config"] or {}
    route = resolve(deck, Choice(given["provider"], given["model"]))
    facts = replace(
        route.facts,
        reasoning=given["supports_reasoning"],
        temperature=True,
        output=None,
        efforts=(),
    )
    route = replace(route, model=given["model"], base_url=given["base_url"], facts=facts)
    request = {
        "messages": [{"role": "system", "content": "s"}, {"role": "user", "content": "u"}],
        "reasoning": reasoning,
    }
    request |= {name: given[name] for name in ("temperature", "max_tokens") if name in given}
    request |= given.get("request_overrides", {}).get("extra_body", {})
    _, body, headers = chat_completions.build(
        Call(
            route,
            None,
            request,
            deck.around,
            given.get("session_id", ""),
            given.get("ollama_num_ctx"),
        )
    )

    expected = case["extra_body"] | case["top_level"]
    expected.pop("tags", None)  # Nous's tags identify Hermes itself
    if given["provider"] == "custom" and "max_tokens" not in given:
        # Hermes asks for 65,536 output tokens even from a window of 65,536.
        expected = {name: value for name, value in expected.items() if not name.startswith("max_")}
    assert headers == expected.pop("extra_headers", {})
    assert body.pop("messages") == case.get("messages", request["messages"])
    assert (
        body
        == {"model": given["model"], "stream": True, "stream_options": {"include_usage": True}}
        | expected
    )
