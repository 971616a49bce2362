"""Reads a failure's kind from the provider and the body. The status alone misleads too often."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping

import msgspec

from ..credentials.cooldown import TERMINAL_REASONS
from ..home.auth import timestamp
from ..profile import ProviderProfile
from ..secrets import redact
from ..shapes import Json, as_count, as_dict, as_number, as_text, dig, from_json, to_json
from .errors import Kind, ProviderError

_STREAM = 0  # stands for "no status": an error event inside a 200
_ANY = None
_BAD_REQUEST = (400, 422, _STREAM)
_OVERFLOW = (
    r"context.(length|window|size|limit)|prompt is too long|input (token length )?(is )?too long"
    r"|input token count|maximum prompt length|prompt token count of|range of input length"
    r"|exceeded model token limit|max_model_len|超过最大长度"
)

# The first rule whose statuses and pattern both match decides. Order is the point: rate limits
# and output caps go before overflow, and narrow wordings before the broad ones that contain them.
_RULES: tuple[tuple[tuple[int, ...] | None, str, Kind], ...] = (
    ((401, 400, _STREAM), "|".join(TERMINAL_REASONS), "auth_permanent"),
    ((401,), "", "auth"),
    (
        (400, 403, _STREAM),
        r"api.key.(not valid|invalid)|(invalid|incorrect).api.key|unauthorized"
        r"|authentication_error|no connected db",
        "auth",
    ),
    (
        _ANY,
        r"moderation|guardrail|content_filter|cyber_policy|data_inspection_failed|data policy",
        "provider_policy_blocked",
    ),
    ((429,), r"provider returned error", "upstream_rate_limit"),
    ((429, 413), r"request too large", "payload_too_large"),
    ((402,), r"openrouter_in_flight_budget|resets at|try again", "rate_limit"),
    ((402,), "", "billing"),
    ((429,), r"limit: 0\b", "billing"),
    (
        (429,),
        r"quotafailure|retryinfo|^(?!.*prepay).*resource_exhausted"
        r"|usage_limit_(reached|exceeded)(?<!organization_usage_limit_exceeded)",
        "rate_limit",
    ),
    (
        _ANY,
        r"insufficient.(quota|balance|credit)|credit.balance|spend(ing)?.limit|usage_limit_exceeded"
        r"|exceeded_current_quota|used all available credits|arrearage|key.limit|prepay"
        r"|usage_not_included"
        r"|plan does not include|free.?tier|specified (workspace )?api usage limits",
        "billing",
    ),
    (_ANY, r"overloaded|modelnotready", "overloaded"),
    ((429,), "", "rate_limit"),
    (_BAD_REQUEST, r"rate.limit|too many (requests|tokens)|throttl|usage.limit", "rate_limit"),
    (
        (400, 422, 500, 502),
        r"(unknown|unsupported|unrecognized) (parameter|request argument)",
        "format_error",
    ),
    (
        _BAD_REQUEST,
        r"thinking.*(signature|different conversation)|signature.*thinking|thought.?signature",
        "thinking_signature",
    ),
    (_BAD_REQUEST, r"invalid_encrypted_content", "invalid_encrypted_content"),
    (_BAD_REQUEST, r"error parsing grammar", "llama_cpp_grammar_pattern"),
    ((400, 413), r"image.*(exceeds|too large)", "image_too_large"),
    (_BAD_REQUEST, r"tool message content must be a string", "multimodal_tool_content_unsupported"),
    ((413,), "", "payload_too_large"),
    (
        _BAD_REQUEST,
        r"^(?!.*context (length|limit)).*max_(completion_|output_)?tokens",
        "output_limit",
    ),
    (_ANY, _OVERFLOW, "context_overflow"),
    (_ANY, r"empty response", "server_error"),
    (
        (*_BAD_REQUEST, 404),
        r"model_not_found|not_found_error|no endpoints found|(invalid|unknown) model"
        r"|model.{0,80}(not found|not exist)",
        "model_not_found",
    ),
    ((400,), r"failed_precondition", "forbidden"),
    ((_STREAM,), r"api_error|server_error|internal", "server_error"),
    ((_STREAM,), r"invalid_request|validation", "format_error"),
)
_BY_STATUS: dict[int, Kind] = {
    _STREAM: "unknown",
    403: "forbidden",
    404: "unknown",
    408: "timeout",
    424: "server_error",
    503: "overloaded",
    529: "overloaded",
}
_MINIMAX_STATUS = {1002: 429, 1004: 401, 1008: 402, 2056: 429}
_NAMED_LIMITS = (
    r'"n_ctx":\s*(\d+)',
    r" > (\d+)",
    r"\[1, (\d+)\]",
    r"(?:maximum (?:context|prompt) length|limit|allowed|context size|at most)\D{0,24}?(\d{3,9})",
)


def classify_reply(
    status: int | None,
    headers: Mapping[str, str],
    body: bytes,
    profile: ProviderProfile | None = None,
) -> ProviderError:
    text = redact(body[:65_536].decode(errors="replace"))
    if (decoded := from_json(text)) is not None:
        text = to_json(decoded)  # so that escapes cannot hide a wording
    document = as_dict(dig(decoded, 0) or decoded)
    error = as_dict(document.get("error")) or as_dict(document.get("base_resp")) or document
    status = _stated_status(error) if status in (None, 200) else status
    said = f"{text} {headers.get('x-amzn-errortype', '')}".lower()
    kind = _kind(status or _STREAM, said)
    if kind == "billing" and status == 429 and profile and profile.quota_means_rate:
        kind = "rate_limit"

    message = _message(document, error, text) or kind.replace("_", " ")
    final = headers.get("x-should-retry") == "false"
    heading = status or "in the stream"
    failure = ProviderError(kind, f"{heading}: {message}", status=status, code=kind, final=final)
    if kind == "auth_permanent":
        failure.code = next(reason for reason in TERMINAL_REASONS if reason in said)
    if kind in ("rate_limit", "billing", "overloaded"):
        failure.retry_at = _retry_at(headers, error, said)
    if kind in ("context_overflow", "output_limit"):
        failure.limit = _named_limit(said)
    by_provider = kind == "rate_limit" and profile and profile.limits_per_model
    failure.per_model = bool(by_provider or re.search("perday|freetieronly|limit: 0", said))
    return failure


def _stated_status(error: Json) -> int | None:
    """The status that an error inside a 200 gives itself."""
    code = as_count(error.get("code")) or 0
    if 400 <= code < 600:
        return code
    return _MINIMAX_STATUS.get(as_count(error.get("status_code")) or 0)


def _message(document: Json, error: Json, text: str) -> str:
    if not document:
        return "" if text.lstrip().startswith("<") else text  # a proxy's HTML page says nothing
    inner = error.get("message") or error.get("status_msg")
    return as_text(inner or document.get("error") or document.get("detail"))


def _named_limit(said: str) -> int | None:
    said = re.sub(r"(?<=\d),(?=\d{3})", "", said)
    found = next(filter(None, (re.search(pattern, said) for pattern in _NAMED_LIMITS)), None)
    return found and as_count(found[1])


def classify_event(event: Json) -> ProviderError:
    return classify_reply(None, {}, msgspec.json.encode(event))


def classify_exception(error: Exception) -> ProviderError:
    cause = str(error) or type(error).__name__
    untrusted = "CERTIFICATE_VERIFY_FAILED" in cause
    return ProviderError("ssl_cert_verification" if untrusted else "timeout", cause)


def _kind(status: int, said: str) -> Kind:
    for statuses, pattern, kind in _RULES:
        if (statuses is None or status in statuses) and re.search(pattern, said[:8192]):
            return kind
    return _BY_STATUS.get(status) or ("server_error" if status >= 500 else "format_error")


def _retry_at(headers: Mapping[str, str], error: Json, said: str) -> float | None:
    now = time.time()
    if "perday" in said:  # the short delay in the same reply does not apply to a daily quota
        return _next_pacific_midnight()
    if (milliseconds := as_number(headers.get("retry-after-ms"))) is not None:
        return now + milliseconds / 1000
    if stated := headers.get("retry-after"):
        return now + seconds if (seconds := as_number(stated)) is not None else _http_date(stated)
    if delay := re.search(r'"retrydelay":"([\d.]+)s"', said):
        return now + (as_number(delay[1]) or 0)
    upstream = dig(error, "metadata", "headers", "X-RateLimit-Reset")
    for value in (error.get("resets_at"), headers.get("x-ratelimit-reset"), upstream):
        if moment := timestamp(value):
            return moment if moment > 1e9 else now + moment
    # Of several buckets, only an empty one says when to come back.
    resets = (
        _reset_time(headers.get(name.replace("remaining", "reset"), ""), now)
        for name, value in headers.items()
        if "ratelimit" in name and "remaining" in name and value == "0"
    )
    return max(filter(None, resets), default=None)


def _reset_time(value: str, now: float) -> float | None:
    units = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "": 1}
    if re.fullmatch(r"(\d+(\.\d+)?(ms|s|m|h))+|\d{1,6}(\.\d+)?", value):
        parts = re.findall(r"([\d.]+)([a-z]*)", value)
        return now + sum(float(number) * units[unit] for number, unit in parts)
    return timestamp(value)


def _http_date(value: str) -> float | None:
    from email.utils import parsedate_to_datetime

    try:
        return parsedate_to_datetime(value).timestamp()
    except ValueError:
        return None


def _next_pacific_midnight() -> float:
    # Standard time all year: in summer the key rests an hour longer than it must.
    day, behind_utc = 86_400, 8 * 3600
    return (time.time() - behind_utc) // day * day + day + behind_utc
