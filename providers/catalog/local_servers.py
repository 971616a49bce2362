"""Tells Ollama, LM Studio, llama.cpp and vLLM apart, and finds the window each has in force.

Servers are known by the shape of their replies: ports vary, and LM Studio answers 200 to anything.
No request here loads a model.
"""

from __future__ import annotations

import re
from urllib.parse import quote

from ..shapes import Json, as_count, as_dict, as_dicts, as_text, dig
from .endpoint import Endpoint, Listing, LiveModel

USUAL_PORTS = (11434, 1234, 8080, 8000)

HOW_TO_RAISE = {
    "Ollama": "start Ollama with OLLAMA_CONTEXT_LENGTH=65536, or put num_ctx in a Modelfile",
    "LM Studio": "load the model again with a larger context length",
    "llama.cpp": "start llama-server with a larger -c, which its -np slots share",
    "vLLM": "start vLLM with a larger --max-model-len",
}


def inspect(endpoint: Endpoint, listing: Listing, model: str) -> None:
    """Add to `listing` what only the server's own API tells."""
    if listing.server == "llama.cpp":
        _llama_cpp(endpoint, listing, model)
    elif not listing.server and not _ollama(endpoint, listing, model):
        _lm_studio(endpoint, listing)


def served_as(listing: Listing, model: str) -> LiveModel | None:
    """The listed model that answers to this id."""
    if listing.server == "llama.cpp" and len(listing.models) == 1:
        return next(iter(listing.models.values()))  # it accepts any name
    return listing.models.get(model) or listing.models.get(f"{model}:latest")


def _llama_cpp(endpoint: Endpoint, listing: Listing, model: str) -> None:
    # In router mode a bare /props describes the router, and asking about a model would load it.
    routed = f"?model={quote(model, safe='')}&autoload=false" if len(listing.models) > 1 else ""
    props = endpoint.ask(f"/props{routed}")
    in_force = as_count(dig(props, "default_generation_settings", "n_ctx"))
    if in_force and (live := served_as(listing, model)):
        live.context = live.assumed = in_force


def _ollama(endpoint: Endpoint, listing: Listing, model: str) -> bool:
    tags = endpoint.ask("/api/tags")
    if "models" not in tags:
        return False
    listing.server, listing.error = "Ollama", ""
    for row in as_dicts(tags["models"]):
        live = listing.models.setdefault(as_text(row.get("name")), LiveModel())
        live.trained = as_count(dig(row, "details", "context_length"))
    for row in as_dicts(endpoint.ask("/api/ps").get("models")):
        live = listing.models.setdefault(as_text(row.get("name")), LiveModel())
        live.context = as_count(row.get("context_length"))
    for name in [model] if model else list(listing.models)[:32]:
        if shown := endpoint.ask("/api/show", {"model": name}):
            live = served_as(listing, name) or listing.models.setdefault(name, LiveModel())
            _read_show(shown, live)
    return True


def _read_show(shown: Json, live: LiveModel) -> None:
    info = as_dict(shown.get("model_info"))
    lengths = (value for name, value in info.items() if name.endswith(".context_length"))
    live.trained = as_count(next(lengths, None)) or live.trained
    # /v1 requests reload the model at the Modelfile's window, whatever is loaded now.
    if declared := re.search(r"^\s*num_ctx\s+(\d{1,9})", as_text(shown.get("parameters")), re.M):
        live.context = min(int(declared[1]), live.trained or int(declared[1]))
    live.assumed = live.trained or live.context


def _lm_studio(endpoint: Endpoint, listing: Listing) -> None:
    def listed(path: str, field: str, telltale: str) -> list[Json]:
        return [row for row in as_dicts(endpoint.ask(path).get(field)) if telltale in row]

    rows = listed("/api/v1/models", "models", "key") or listed("/api/v0/models", "data", "state")
    for row in rows:
        listing.server, listing.error = "LM Studio", ""
        loaded = dig(row, "loaded_instances", 0, "config", "context_length")
        in_force = as_count(loaded or row.get("loaded_context_length"))
        listing.models[as_text(row.get("key") or row.get("id"))] = LiveModel(
            context=in_force, trained=as_count(row.get("max_context_length")), assumed=in_force
        )
