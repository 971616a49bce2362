"""Every provider a home can name: its own entries, then profiles, then the catalogue's."""

from __future__ import annotations

import dataclasses
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from . import urls
from .catalog import sellers
from .errors import DeckError
from .home.config import Entry, is_off
from .profile import ProviderProfile
from .registry import BUNDLED, bundled
from .shapes import as_dict
from .text import slug

if TYPE_CHECKING:
    from .deck import Deck

CUSTOM = "custom"  # Hermes's provider for an endpoint that has no name
MOA = "moa"

Origin = Literal["bundled", "plugin", "override", "config", "local", "catalogue"]


class Provider(Struct, frozen=True):
    name: str  # canonical: what is written to config.yaml
    profile: ProviderProfile
    origin: Origin
    pool: str
    catalog_id: str = ""
    entry: Entry | None = None

    @property
    def built_in(self) -> bool:
        return self.origin in ("bundled", "plugin", "override")

    def expects_key(self, url: str) -> bool:
        declared = self.entry and (self.entry.key_env or self.entry.settings.get("api_key"))
        hosted = self.catalog_id and not urls.is_local(url)
        return bool(declared or hosted) or not self.profile.key_optional

    @property
    def takes_keys(self) -> bool:
        """Whether pasted keys can form its pool."""
        return bool(self.entry or (self.profile.key_vars and self.profile.auth_type == "api_key"))

    @property
    def signs_in(self) -> bool:
        return bool(self.profile.hermes_login or self.profile.login)

    @property
    def resells(self) -> bool:
        return self.origin == "catalogue" or self.profile.aggregator


class Directory:
    def __init__(self, deck: Deck) -> None:
        self._deck = deck
        self._registry = deck.registry
        self._custom = bundled().profiles[CUSTOM]

    def find(self, typed: str) -> Provider | None:
        name = slug(typed)
        if provider := self.own.get(name) or self._entry_aliases.get(name):
            return provider
        if profile := self._registry.get(name):
            return self.own[profile.name]
        by_catalog_id = (p for p in self.own.values() if p.built_in and p.catalog_id == name)
        return next(by_catalog_id, None) or self._from_catalog(name)

    def require(self, typed: str) -> Provider:
        if provider := self.find(typed):
            return provider
        from difflib import get_close_matches

        near = get_close_matches(slug(typed), [provider.name for provider in self.everything()])
        hint = f"Did you mean {', '.join(near)}?" if near else "`modeldeck providers` lists them."
        raise DeckError(f"No provider is called {typed!r}. {hint}")

    def everything(self) -> list[Provider]:
        return [*self.own.values(), *self._catalog_only]

    def at(self, url: str) -> Provider | None:
        """The entry with this address, else the built-in provider on this host."""
        for provider in self.own.values():
            if provider.entry and urls.without_v1(provider.entry.base_url) == urls.without_v1(url):
                return provider
        return self.vendor_at(url)

    def vendor_at(self, url: str) -> Provider | None:
        host = urls.host(url)
        if not host or urls.is_local(url):
            return None
        hosted = [p for p in self.own.values() if p.built_in and p.profile.get_hostname() == host]
        exact = (provider for provider in hosted if provider.profile.base_url == url)
        return next(exact, hosted[0] if hosted else None)

    def disabled(self, provider: Provider) -> bool:
        return is_off(as_dict(self._deck.config.get("providers", provider.name)).get("enabled"))

    def hermes_knows(self, provider: Provider) -> bool:
        if provider.origin == "bundled":
            return provider.name not in self._deck.hermes.rules.unknown_providers
        return provider.origin not in ("catalogue", "local")

    @cached_property
    def own(self) -> dict[str, Provider]:
        """All but the catalogue's, which most commands never need to load."""
        profiles = self._registry.profiles
        providers = {name: self._from_profile(profile) for name, profile in profiles.items()}
        for entry in self._deck.config.entries:
            # Hermes never lets an entry take a name that it has built in.
            taken = providers.get(entry.name)
            name = entry.name
            if taken and self.hermes_knows(taken):
                name = f"custom:{entry.name.removeprefix('custom:')}"
            if name not in providers or not providers[name].entry:
                providers[name] = self._from_entry(name, entry)
        served = {urls.origin(p.profile.base_url) for p in providers.values() if p.entry}
        for url, listing in self._deck.listings.found_locally.items():
            name = f"{slug(listing.server).replace('.', '')}-local"
            if urls.origin(url) not in served and name not in providers:
                profile = self._endpoint_profile(name, f"{listing.server} on this machine", url)
                providers[name] = Provider(name, profile, "local", f"custom:{name}")
        return providers

    @cached_property
    def _entry_aliases(self) -> dict[str, Provider]:
        aliases: dict[str, Provider] = {}
        for provider in self.own.values():
            if entry := provider.entry:
                for name in (entry.name.removeprefix("custom:"), slug(entry.title)):
                    aliases.setdefault(name, provider)
                    aliases.setdefault(f"custom:{name}", provider)
        return aliases

    @cached_property
    def _catalog_only(self) -> list[Provider]:
        covered = {p.catalog_id for p in self.own.values() if p.built_in} | self.own.keys()
        names = (name for name in self._deck.catalog.sellers if name not in covered)
        return [provider for name in names if (provider := self._from_catalog(name))]

    def _from_profile(self, profile: ProviderProfile) -> Provider:
        original = bundled().profiles.get(profile.name)
        origin: Origin = "bundled"
        if self._registry.origins[profile.name] != BUNDLED:
            origin = "override" if original else "plugin"
        catalog_id = profile.models_dev_id or (original.models_dev_id if original else "")
        if origin == "plugin":
            catalog_id = catalog_id or profile.name
        provider = Provider(profile.name, profile, origin, profile.name, catalog_id)
        if self.hermes_knows(provider):
            return provider
        # Its keys must be where Hermes will look once the provider has an entry.
        return Provider(profile.name, profile, origin, f"custom:{profile.name}", catalog_id)

    def _from_entry(self, name: str, entry: Entry) -> Provider:
        pool = f"custom:{slug(entry.title)}"
        by_key = self._deck.hermes.rules.pools_by_entry_key and not entry.legacy
        in_use = self._deck.auth.pool_names
        if by_key and name == entry.name and (name in in_use or pool not in in_use):
            pool = name
        stands_for = self._registry.profiles.get(name)
        if stands_for and urls.origin(stands_for.base_url) == urls.origin(entry.base_url):
            return Provider(name, stands_for, "config", pool, stands_for.models_dev_id, entry)
        profile = self._endpoint_profile(name, entry.title, entry.base_url)
        return Provider(name, profile, "config", pool, self._seller_at(entry), entry)

    def _endpoint_profile(self, name: str, label: str, url: str) -> ProviderProfile:
        return dataclasses.replace(
            self._custom, name=name, aliases=(), display_name=label, base_url=url, env_vars=()
        )

    def _seller_at(self, entry: Entry) -> str:
        """The catalogue's id for the service behind an entry, if it has one."""
        catalog = self._deck.catalog
        base = urls.without_v1(entry.base_url)
        # An entry that modeldeck added is named after its seller, perhaps with a suffix.
        for name in (entry.name, entry.name.rpartition("-")[0]):
            if seller := catalog.sellers.get(name):
                addresses = {sellers.address(seller), *(m.api for m in catalog.models(name))}
                if any("${" in url or urls.host(url) == urls.host(base) for url in addresses):
                    return name
        if urls.is_loopback(base):
            return ""  # many unrelated servers share the usual ports
        known = [(name, sellers.address(seller)) for name, seller in catalog.sellers.items()]
        known += [(each.models_dev_id, each.base_url) for each in self._registry.profiles.values()]
        return next((name for name, url in known if urls.without_v1(url) == base), "")

    def _from_catalog(self, name: str) -> Provider | None:
        seller = self._deck.catalog.sellers.get(name)
        if seller is None:
            return None
        profile = sellers.profile_for(name, seller)
        return Provider(name, profile, "catalogue", f"custom:{name}", name)
