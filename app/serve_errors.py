"""Failures in OpenAI's shape, worded so that agents react as they should."""

from __future__ import annotations

import math
import time

from aiohttp import web

from ..providers.errors import DeckError
from ..providers.route import Route
from ..providers.session.agent_requests import BadRequest
from ..providers.shapes import Json
from ..providers.text import one_line
from ..providers.wire.errors import Kind, ProviderError

# A provider's 401 is not the agent's: it would conclude that its own token is wrong.
_STATUSES: dict[Kind, int] = {
    "auth": 502,
    "auth_permanent": 502,
    "billing": 402,
    "rate_limit": 429,
    "upstream_rate_limit": 429,
    "overloaded": 503,
    "unavailable": 503,
    "timeout": 504,
    "context_overflow": 400,
    "payload_too_large": 413,
    "format_error": 400,
    "provider_policy_blocked": 400,
}


def _body(status: int, message: str, code: str) -> Json:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"message": one_line(message), "type": kind, "param": None, "code": code}}


def refusal(status: int, message: str, code: str) -> web.Response:
    return web.json_response(_body(status, message, code), status=status)


def _status(error: DeckError) -> int:
    if not isinstance(error, ProviderError):
        return 400 if isinstance(error, BadRequest) else 503
    if error.kind == "unavailable" and error.retry_at:
        return 429
    return _STATUSES.get(error.kind) or (
        error.status if error.status and error.status >= 400 else 502
    )


def error_body(error: DeckError, route: Route | None) -> Json:
    if not isinstance(error, ProviderError):
        return _body(
            _status(error),
            str(error),
            "invalid_request" if isinstance(error, BadRequest) else "no_route",
        )
    if error.kind == "context_overflow" and route:
        limit = error.limit or route.window.prompt_limit
        message = (
            f"This model's maximum context length is {limit} tokens. "
            "Please reduce the length of the messages."
        )
        return _body(400, message, "context_length_exceeded")
    return _body(_status(error), f"{route.name}: {error}" if route else str(error), error.kind)


def error_response(error: DeckError, route: Route | None) -> web.Response:
    back = error.retry_at if isinstance(error, ProviderError) else None
    headers = {"Retry-After": str(max(1, math.ceil(back - time.time())))} if back else None
    return web.json_response(error_body(error, route), status=_status(error), headers=headers)
