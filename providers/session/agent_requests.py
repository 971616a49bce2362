"""What a request from an outside agent needs before it goes to the runtime."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Struct

from ..errors import DeckError
from ..route import Route
from ..shapes import Json, as_dicts, dig
from ..wire import history
from ..wire.errors import ProviderError

if TYPE_CHECKING:
    from ..deck import Deck

_REMEMBERED_TURNS = 512
_ESTIMATE_MARGIN = 1.25  # four characters a token can overshoot by this much


class BadRequest(DeckError):
    pass


class _Function(Struct):
    name: str


class _ToolCall(Struct):
    id: str
    function: _Function


class _Part(Struct):
    type: str
    text: str = ""


class _Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[_Part] | None = None
    tool_calls: list[_ToolCall] | None = None
    tool_call_id: str | None = None


class _Request(Struct):
    """Only the fields that modeldeck reads. The rest are the upstream's to judge."""

    messages: list[_Message]
    tools: list[dict[str, Any]] | None = None
    stream: bool | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    n: Literal[1] | None = None


def checked(raw: bytes) -> Json:
    try:
        body = msgspec.json.decode(raw)
        request = msgspec.convert(body, _Request)
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"Not a chat-completions request: {error}") from None
    if not request.messages:
        raise BadRequest("`messages` must not be empty.")
    if any(message.role == "tool" and not message.tool_call_id for message in request.messages):
        raise BadRequest("Each tool message needs a `tool_call_id`.")
    return body


def require_fit(deck: Deck, route: Route, body: Json, size_in_bytes: int) -> None:
    """Refuse what clearly overflows. Ollama would cut it silently."""
    limit = route.window.prompt_limit
    if size_in_bytes // 4 > limit and not route.window.guess:
        listing = deck.listings.known(route.base_url)
        margin = 1 if listing and listing.server == "Ollama" else _ESTIMATE_MARGIN
        if history.estimate_tokens(body["messages"], body.get("tools")) > limit * margin:
            raise ProviderError("context_overflow", "the prompt does not fit", limit=limit)


class Signatures:
    """Agents drop fields they do not know, so signed reasoning is kept here for the tool loop."""

    def __init__(self) -> None:
        self._by_call: dict[str, Json] = {}

    def remember(self, message: Json) -> None:
        if calls := as_dicts(message.get("tool_calls")):
            signed = (*history.REASONING_FIELDS, "_issuer")
            kept = {name: message[name] for name in signed if name in message}
            extras = {
                call["id"]: {"extra_content": call["extra_content"]}
                for call in calls
                if "extra_content" in call
            }
            self._by_call[_key(message)] = {"fields": kept, "extras": extras}
            if len(self._by_call) > _REMEMBERED_TURNS:
                del self._by_call[next(iter(self._by_call))]

    def restore(self, messages: list[Json]) -> list[Json]:
        return [self._restored(each) if each.get("tool_calls") else each for each in messages]

    def _restored(self, message: Json) -> Json:
        if not (known := self._by_call.get(_key(message))):
            return message
        calls = [call | known["extras"].get(call["id"], {}) for call in message["tool_calls"]]
        return message | known["fields"] | {"tool_calls": calls}


def _key(message: Json) -> str:
    # Some servers number their calls from zero, so the id alone could be another chat's.
    call, name, arguments = next(history.calls_of(message))
    return f"{dig(call, 'id')} {name} {hash(msgspec.json.encode(arguments, order='sorted'))}"
