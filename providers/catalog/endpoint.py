"""Asks an endpoint which models it serves, and with what windows."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from msgspec import Struct, field

from .. import net, urls
from ..errors import NetworkError
from ..hermes_rules import MINIMUM_WINDOW
from ..profile import ApiMode, ProviderProfile
from ..shapes import Json, as_count, as_dict, as_dicts, as_list, as_text, dig, is_list

_MOST_PAGES = 20
_SERVERS = {"llamacpp": "llama.cpp", "vllm": "vLLM"}  # by the `owned_by` that each writes
_HERMES_WINDOW_FIELDS = frozenset(
    """context_length context_window context_size max_context_length
    max_position_embeddings max_model_len max_input_tokens max_sequence_length
    max_seq_len n_ctx_train n_ctx ctx_size""".split()
)
# In order of trust: the window in force comes before the one the model was trained with.
_WINDOW_FIELDS = """max_model_len n_ctx context_length context_window
    max_context_window_tokens context_size ctx_size max_input_tokens
    inputtokenlimit max_context_length max_sequence_length max_seq_len
    max_position_embeddings n_ctx_train""".split()


class LiveModel(Struct, omit_defaults=True):
    context: int | None = None  # in force
    trained: int | None = None
    input_cap: int | None = None
    assumed: int | None = None  # what Hermes reads from the same replies

    @property
    def too_small(self) -> bool:
        return self.context is not None and self.context < MINIMUM_WINDOW


class Listing(Struct, omit_defaults=True):
    models: dict[str, LiveModel] = field(default_factory=dict[str, LiveModel])
    server: str = ""  # "Ollama", "LM Studio", "llama.cpp" or "vLLM"
    error: str = ""
    status: int = 200
    at: float = field(default_factory=time.time)


class Endpoint(NamedTuple):
    profile: ProviderProfile
    base_url: str
    key: str = ""
    timeout: float = 4.0
    api_mode: ApiMode | None = None
    headers: dict[str, str] | None = None
    trust: net.Trust = True

    @property
    def mode(self) -> ApiMode:
        return self.api_mode or self.profile.api_mode

    @property
    def models_url(self) -> str:
        if urls.origin(self.profile.models_url) == urls.origin(self.base_url):
            return self.profile.models_url
        if self.mode == "anthropic_messages":
            return urls.join(self.base_url, "/v1/models?limit=1000")
        return urls.join(self.base_url, "/models")

    def fetch(self, url: str, body: Json | None = None) -> net.Reply:
        headers = {**self.profile.default_headers, **(self.headers or {})}
        if self.key:
            headers |= self.profile.auth_headers(self.key, self.mode, self.base_url)
        if self.mode == "anthropic_messages":
            headers["anthropic-version"] = "2023-06-01"
        return net.fetch(url, headers=headers, json=body, timeout=self.timeout, trust=self.trust)

    def ask(self, path: str, body: Json | None = None) -> Json:
        """A JSON object from a path beside `/v1`, or nothing."""
        try:
            reply = self.fetch(urls.join(urls.without_v1(self.base_url), path), body)
        except NetworkError:
            return {}
        return as_dict(reply.json()) if reply.status == 200 else {}


def ask_models(endpoint: Endpoint) -> Listing:
    """Never raises: a failure is a listing with an `error`."""
    rows: list[Json] = []
    url = first = endpoint.models_url
    try:
        for _ in range(_MOST_PAGES):
            reply = endpoint.fetch(url)
            if reply.status == 404 and url == first and "/v1" not in urls.path(first):
                reply = endpoint.fetch(first := urls.join(endpoint.base_url, "/v1/models"))
            if reply.status != 200:
                return Listing(error=f"the model list answered {reply.status}", status=reply.status)
            page = reply.json()
            found = next(filter(is_list, (dig(page, "data"), dig(page, "models"), page)), None)
            if found is None and dig(page, "object") != "list":
                return Listing(error="the model list is not in a known shape")
            rows += as_dicts(found)
            if not (cursor := _next_page(as_dict(page))):
                break
            url = f"{first}{'&' if '?' in first else '?'}{cursor}"
    except NetworkError as error:
        return Listing(error=str(error), status=0)
    return _listing(rows)


def _next_page(page: Json) -> str:
    if page.get("has_more") is True and (last := as_text(page.get("last_id"))):
        return f"after_id={quote(last)}"
    token = as_text(page.get("nextPageToken"))
    return f"pageToken={quote(token)}" if token else ""


def _listing(rows: list[Json]) -> Listing:
    listing = Listing()
    for row in rows:
        name = as_text(row.get("id") or row.get("slug") or row.get("name")).removeprefix("models/")
        if name:
            listing.models[name] = _live_model(row)
    for row in rows:  # a LoRA adapter runs in its parent's window
        model, parent = (listing.models.get(as_text(row.get(key))) for key in ("id", "parent"))
        if model and parent and not model.context:
            model.context = parent.context
    owners = (as_text(row.get("owned_by")) for row in rows)
    listing.server = next(filter(None, map(_SERVERS.get, owners)), "")
    return listing


def _live_model(row: Json) -> LiveModel:
    numbers: dict[str, int] = {}
    for name, value in _fields(row, depth=3):
        if (number := as_count(value)) and 1024 <= number <= 10_000_000:
            numbers.setdefault(name.lower(), number)
    return LiveModel(
        context=next((numbers[name] for name in _WINDOW_FIELDS if name in numbers), None),
        trained=numbers.get("n_ctx_train"),
        input_cap=numbers.get("max_prompt_tokens"),
        assumed=next((n for name, n in numbers.items() if name in _HERMES_WINDOW_FIELDS), None),
    )


def _fields(value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """Name and value pairs, outermost first."""
    yield from as_dict(value).items()
    for child in (*as_dict(value).values(), *as_list(value)) if depth else ():
        if type(child) in (dict, list):
            yield from _fields(child, depth - 1)
