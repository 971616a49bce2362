"""Each provider's models: the catalogue's, merged with its live list and the config's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING

from msgspec.structs import replace

from .endpoint import Listing, LiveModel
from .model import Model, by_id, noise_reason

if TYPE_CHECKING:
    from ..deck import Deck
    from ..directory import Provider
    from .query import ModelIndex, Query


class Shelf:
    def __init__(self, deck: Deck, latest: dict[bool, ModelIndex]) -> None:
        """`latest` outlives the deck: most changes to a home leave the list of models as it was."""
        self._deck, self._latest = deck, latest
        self._models: dict[str, list[Model]] = {}
        self._indexes: dict[bool, ModelIndex] = {}

    def listing(self, provider: Provider) -> Listing | None:
        if provider.origin == "catalogue":
            return None
        return self._deck.listings.known(self._deck.pools.address(provider))

    def models(self, provider: Provider) -> list[Model]:
        if provider.name not in self._models:
            self._models[provider.name] = self._merge(provider)
        return self._models[provider.name]

    def find(self, provider: Provider, model_id: str) -> Model | None:
        return by_id(self.models(provider), model_id)

    @cached_property
    def providers(self) -> list[Provider]:
        """Those worth listing. A login's copy of a vendor's models shows only once it is set up."""
        listed: list[Provider] = []
        sellers: set[str] = set()
        for provider in self._deck.directory.everything():
            repeats = provider.catalog_id in sellers or provider.profile.retired
            if not repeats or provider.name in self._deck.pools.configured:
                listed.append(provider)
            if provider.catalog_id and provider.origin != "config":
                sellers.add(provider.catalog_id)
        return listed

    def index(self, *, hidden: bool) -> ModelIndex:
        """The user's own providers, then vendors, then resellers; in each, the newest models."""
        from .query import ModelIndex

        if hidden not in self._indexes:
            own, vendors, resellers = groups = list[Model](), list[Model](), list[Model]()
            for provider in self.providers:
                others = resellers if provider.resells else vendors
                group = own if provider.name in self._deck.pools.configured else others
                group += [model for model in self.models(provider) if hidden or not model.hidden]
            rows: list[Model] = []
            for group in groups:
                rows += sorted(group, key=attrgetter("released"), reverse=True)
            if hidden not in self._latest or self._latest[hidden].rows != rows:
                self._latest[hidden] = ModelIndex(rows)
            self._indexes[hidden] = self._latest[hidden]
        return self._indexes[hidden]

    def search(self, query: Query, *, hidden: bool = False) -> Sequence[Model]:
        found = (self._deck.directory.find(name) for name in query.providers)
        names = (*query.providers, *(provider.name for provider in found if provider))
        ready = self._deck.pools.ready if query.ready else ()
        return self.index(hidden=hidden).search(replace(query, providers=names), ready)

    def _merge(self, provider: Provider) -> list[Model]:
        known = self._deck.catalog.models(provider.catalog_id)
        if provider.origin == "catalogue":
            return known
        listing = self.listing(provider)
        profile = provider.profile
        live = listing.models if listing else {}
        models = {m.id: _as_served(m, provider, live.get(m.id)) for m in known}
        declared = provider.entry.models if provider.entry else {}
        for model_id in (*(live or ([] if known else profile.fallback_models)), *declared):
            if model_id not in models:
                unlisted = Model(provider.name, model_id, hidden=noise_reason(model_id))
                models[model_id] = _as_served(unlisted, provider, live.get(model_id))
            if window := declared.get(model_id):
                models[model_id] = replace(models[model_id], context=window)
        for model_id in self._deck.models_named_on(provider):
            named = models.get(model_id) or Model(provider.name, model_id)
            models[model_id] = replace(named, hidden="")
        return list(models.values())


def _as_served(model: Model, provider: Provider, live: LiveModel | None) -> Model:
    dead = provider.profile.dead_models and re.search(provider.profile.dead_models, model.id)
    return replace(
        model,
        provider=provider.name,
        context=(live and live.context) or model.context,
        hidden=model.hidden or ("retired, or too limited for an agent" if dead else ""),
    )
