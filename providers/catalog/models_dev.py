"""Turns models.dev's `api.json` into the compact index that modeldeck loads at start."""

from __future__ import annotations

import msgspec
from msgspec import Raw, Struct

from ..errors import DeckError
from ..shapes import Json, as_count, as_dict, as_dicts, as_list, as_number, as_text, dig, from_json
from .model import Model, Rates, noise_reason

INDEX_FORMAT = 1


class Seller(Struct, frozen=True, array_like=True):
    """A provider as the catalogue describes it. Its models are decoded when first needed."""

    name: str
    env: tuple[str, ...]
    npm: str
    api: str
    doc: str
    models: bytes  # MessagePack


class Index(Struct):
    sellers: dict[str, Seller]
    fetched_at: float
    format: int = INDEX_FORMAT


def compile_index(document: bytes, fetched_at: float) -> Index:
    """An odd row or provider is skipped; a document with no models at all is an error."""
    try:
        providers = msgspec.json.decode(document.removeprefix(b"\xef\xbb\xbf"), type=dict[str, Raw])
    except (ValueError, RecursionError):
        raise DeckError("that is not a models.dev catalogue") from None
    sellers = {name: seller for name, raw in providers.items() if (seller := _seller(name, raw))}
    if not sellers:
        raise DeckError("that catalogue holds no models")
    return Index(sellers, fetched_at)


def _seller(seller_id: str, raw: Raw) -> Seller | None:
    provider = as_dict(from_json(raw))
    rows = as_dict(provider.get("models")).items()
    models = [_model(seller_id, model_id, row) for model_id, row in rows if as_dict(row)]
    models.sort(key=lambda model: model.released, reverse=True)
    if not models:
        return None
    doc = as_text(provider.get("doc"))
    return Seller(
        name=as_text(provider.get("name")),
        env=tuple(filter(None, map(as_text, as_list(provider.get("env"))))),
        npm=as_text(provider.get("npm")),
        api=as_text(provider.get("api")),
        doc="" if "/package/" in doc else doc,  # an SDK's page is no help in getting a key
        models=msgspec.msgpack.encode(models),
    )


def _model(seller_id: str, model_id: str, row: Json) -> Model:
    limit = as_dict(row.get("limit"))
    override = as_dict(row.get("provider"))
    inputs = as_list(dig(row, "modalities", "input"))
    context = as_count(limit.get("context"))
    input_cap = as_count(limit.get("input"))
    options = as_dicts(row.get("reasoning_options"))
    return Model(
        provider=seller_id,
        id=model_id,
        name=as_text(row.get("name")),
        context=context,
        output=as_count(limit.get("output")),
        rates=_rates(as_dict(row.get("cost"))),
        tools=row.get("tool_call") is True,
        vision="image" in inputs if inputs else row.get("attachment") is True,
        reasoning=row.get("reasoning") is True,
        open_weights=row.get("open_weights") is True,
        released=as_text(row.get("release_date")),
        canonical=as_text(row.get("canonical_model_id")),
        efforts=tuple(as_text(level) for each in options for level in as_list(each.get("values"))),
        temperature=row.get("temperature") is not False,
        hidden=_why_hidden(model_id, row),
        deprecated=row.get("status") == "deprecated",
        input_cap=input_cap if input_cap and context and input_cap < context else None,
        npm=as_text(override.get("npm")),
        api=as_text(override.get("api")),
        shape=as_text(override.get("shape")),
    )


def _rates(cost: Json) -> tuple[Rates, ...]:
    tiers: list[Rates] = []
    for tier in (cost, *as_dicts(cost.get("tiers"))):
        names = ("input", "output", "cache_read", "cache_write")
        paid_in, paid_out, read, written = (as_number(tier.get(name)) for name in names)
        above = as_count(dig(tier, "tier", "size")) or 0
        if paid_in is None or paid_out is None or min(paid_in, paid_out) < 0:
            break
        tiers.append(Rates(paid_in, paid_out, read, written, above))
    return tuple(sorted(tiers, key=lambda rates: rates.above))


def _why_hidden(model_id: str, row: Json) -> str:
    outputs = as_list(dig(row, "modalities", "output"))
    if reason := noise_reason(model_id):
        return reason
    if outputs and "text" not in outputs:
        return "no text output"
    if row.get("tool_call") is not True:
        return "no tool calling"
    return "deprecated" if row.get("status") == "deprecated" else ""
