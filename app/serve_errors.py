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


_REFUSALS = {
    "forbidden_origin": (403, "This endpoint answers only programs on this machine."),
    "invalid_api_key": (401, "Wrong or missing token. `modeldeck serve --print-token` prints it."),
    "request_too_large": (413, "The request is larger than the limit of 64 MB."),
    "unknown_url": (404, "There is only POST /v1/chat/completions and GET /v1/models."),
}


def _body(status: int, message: str, code: str) -> Json:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"message": one_line(message), "type": kind, "param": None, "code": code}}


def refusal(code: str, status: int | None = None) -> web.Response:
    usual, message = _REFUSALS[code]
    return web.json_response(_body(usual, message, code), status=status or usual)


def _status(error: DeckError) -> int:
    if not isinstance(error, ProviderError):
        return 400 if isinstance(error, BadRequest) else 503
    if error.kind == "unavailable" and error.retry_at:
        return 429
    theirs = error.status or 0
    return _STATUSES.get(error.kind, theirs if theirs >= 400 else 502)


def error_body(error: DeckError, route: Route | None) -> Json:
    if not isinstance(error, ProviderError):
        code = "invalid_request" if isinstance(error, BadRequest) else "no_route"
        return _body(_status(error), str(error), code)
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
