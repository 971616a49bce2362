"""Each provider's pool: auth.json's rows joined with the keys they stand for."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from .. import urls
from ..directory import CUSTOM, MOA, Provider
from ..home.auth import timestamp
from ..secrets import redact, usable_key
from ..shapes import Json, as_count, as_dict, as_text, is_list
from ..state import short_hash
from . import sources
from .cooldown import default_cooldown
from .credential import FILE, OWN_LOGIN, Credential
from .sources import Found, Kept, KeptList

if TYPE_CHECKING:
    from ..deck import Deck

STRATEGIES = ("fill_first", "round_robin", "random", "least_used")


class Pools:
    def __init__(self, deck: Deck) -> None:
        self._deck = deck
        self._keys: dict[str, tuple[Credential, ...]] = {}

    def keys(self, provider: Provider) -> tuple[Credential, ...]:
        """In the order they are tried."""
        if provider.name not in self._keys:
            self._keys[provider.name] = self._assemble(provider)
        return self._keys[provider.name]

    def with_keys(self) -> list[Provider]:
        return [provider for provider in self._deck.directory.everything() if self.keys(provider)]

    def every_key(self) -> list[Credential]:
        return [key for provider in self.with_keys() for key in self.keys(provider)]

    def strategy(self, provider: Provider) -> str:
        chosen = as_text(self._deck.config.get("credential_pool_strategies", provider.pool)).lower()
        return chosen if chosen in STRATEGIES else STRATEGIES[0]

    def in_turn(self, provider: Provider) -> tuple[Credential, ...]:
        """The pool with the key that is next at the front, as far as that can be known."""
        keys = self.keys(provider)
        if self.strategy(provider) == "least_used":
            return tuple(sorted(keys, key=lambda key: key.uses))
        return keys

    def next_key(self, provider: Provider) -> Credential | None:
        return next((key for key in self.in_turn(provider) if key.ready()), None)

    def is_next(self, key: Credential) -> bool:
        return key == self.next_key(self._deck.directory.require(key.provider))

    def configured_url(self, provider: Provider) -> str:
        """`model.base_url`, if it is set for this provider and Hermes honours it."""
        url, main = self._deck.config.model.base_url, None
        if url and provider.built_in and provider.profile.accepts_url(url):
            main = self._deck.global_provider
        return url if main and main.name == provider.name else ""

    def address(self, provider: Provider) -> str:
        """Where this provider's requests go in this home."""
        if provider.entry:
            return provider.entry.base_url
        key = self.next_key(provider)
        own = key.endpoint if key else provider.profile.default_url(self._deck.around)
        return redirected(provider, own, self.configured_url(provider))

    @cached_property
    def kept(self) -> list[Kept]:
        lists = (self._deck.state.peek(name, KeptList) for name in ("keyring", "logins"))
        return [kept for each in lists if each for kept in each.items]

    @cached_property
    def configured(self) -> dict[str, Provider]:
        """The providers that this home has set up, whether or not a key is ready."""
        main = self._deck.global_provider
        return {
            provider.name: provider
            for provider in self._deck.directory.everything()
            if provider.origin in ("config", "local")
            or (main and main.name == provider.name)
            or any(not key.shadowed for key in self.keys(provider))
            or provider.profile.ambient_auth(self._deck.around)
            or (provider.name == MOA and self._deck.models_named_on(provider))
        }

    @property
    def ready(self) -> set[str]:
        return {name for name, provider in self.configured.items() if self.is_ready(provider)}

    def is_ready(self, provider: Provider) -> bool:
        if provider.profile.retired or self._deck.directory.disabled(provider):
            return False
        if keys := [key for key in self.keys(provider) if not key.shadowed]:
            return any(key.ready() for key in keys)
        if entry := provider.entry:
            return not (provider.expects_key(entry.base_url) or self.turned_away(provider))
        keyless = provider.profile.key_optional and provider.name in self.configured
        return keyless or bool(provider.profile.ambient_auth(self._deck.around))

    def turned_away(self, provider: Provider) -> bool:
        """An entry with no key, whose server has asked for one."""
        entry = provider.entry
        if entry is None or entry.settings.get("key_cmd") or self.keys(provider):
            return False
        return self._deck.listings.wants_key(entry.base_url)

    def first_with_a_key(self) -> Provider | None:
        """Hermes's choice when the config names no provider: keys first, then a login."""
        own, env = self._deck.directory.own, self._deck.env.values
        if self.keys(own["openrouter"]) or usable_key(env.get("OPENAI_API_KEY", "")):
            return own["openrouter"]
        for provider in own.values():
            keys = (usable_key(env.get(name, "")) for name in provider.profile.key_vars)
            if provider.built_in and not provider.profile.login and any(keys):
                return provider
        return own.get(as_text(self._deck.auth.own.get("active_provider")))

    def overruling_key(self, provider: Provider) -> Credential | None:
        """The variable's key, where Hermes sends it whatever the pool has chosen."""
        if not (provider.profile.key_var_beats_pool and self._deck.hermes.present):
            return None
        by_variable = {key.variable: key for key in self.keys(provider) if key.secret}
        return next(filter(None, map(by_variable.get, provider.profile.key_vars)), None)

    @property
    def legacy_list_hides_pools(self) -> bool:
        """Hermes 0.19 forgets the pools of `providers` entries beside a `custom_providers` list."""
        has_list = is_list(self._deck.config.get("custom_providers"))
        return has_list and not self._deck.hermes.rules.pools_by_entry_key

    def lacks_pool(self, provider: Provider) -> bool:
        return bool(provider.entry and not provider.entry.legacy and self.legacy_list_hides_pools)

    @cached_property
    def _used_pools(self) -> set[str]:
        return self._deck.auth.pool_names | {kept.pool for kept in self.kept}

    @cached_property
    def _used_variables(self) -> set[str]:
        return {*self._deck.env.values, *(kept.variable for kept in self.kept)}

    def _assemble(self, provider: Provider) -> tuple[Credential, ...]:
        if provider.origin == "catalogue" and not self._mentioned(provider):  # nearly all of them
            return ()
        found: dict[str, Found] = {}
        for each in sources.discover(self._deck, provider):
            if (winner := found.get(each.source)) and winner.secret:
                why = f"{winner.store} sets it too"
                each = replace(each, source=f"hidden:{each.source}", shadowed=why)
            found.setdefault(each.source, each)
        rows, inherited = self._deck.auth.rows(provider.pool)
        suppressed = self._deck.auth.suppressed(provider.pool)
        sole = sum(row.get("last_status") != "dead" for row in rows) == 1
        keys: list[Credential] = []
        for row in rows:
            held = found.pop(as_text(row.get("source")), None) or sources.in_row(row)
            keys.append(self._join(provider, row, held, inherited, sole))
        unlisted = [each for each in found.values() if each.source not in suppressed]
        keys += [self._join(provider, {}, each, False, sole) for each in unlisted]
        if self.lacks_pool(provider):
            keys.sort(key=lambda key: (not key.variable, key.store == FILE))
        elif provider.entry:  # its `key_env` is the last resort
            keys.sort(key=lambda key: bool(key.variable and key.secret))
        return tuple(_without_repeats(keys))

    def _mentioned(self, provider: Provider) -> bool:
        variables = provider.profile.env_vars
        return provider.pool in self._used_pools or not self._used_variables.isdisjoint(variables)

    def _join(
        self, provider: Provider, row: Json, found: Found, inherited: bool, sole: bool
    ) -> Credential:
        source, held = found.source, found.secret or found.kept
        fingerprint = held.fingerprint if held else ""
        if found.store == OWN_LOGIN:  # Hermes never sees these, so their state is ours too
            row = as_dict((self._deck.state.peek("cooldowns", dict[str, Json]) or {}).get(source))
        replaced = bool(fingerprint) and row.get("secret_fingerprint") not in (None, fingerprint)
        state = {} if replaced else row
        endpoint = found.endpoint.rstrip("/") or self._own_url(provider, found)
        derived_id = short_hash(provider.pool, source, fingerprint if source == "manual" else "")
        cooldowns = as_dict(state.get("model_cooldowns")).items()
        return Credential(
            provider=provider.name,
            pool=provider.pool,
            id=as_text(row.get("id")) or derived_id[:6],
            label=as_text(row.get("label")) or found.label,
            source=source,
            store=found.store if held else "nowhere",
            endpoint=endpoint,
            secret=found.secret,
            masked=held.masked if held else "",
            fingerprint=fingerprint,
            dead=state.get("last_status") == "dead",
            cooling_until=self._cooling_until(state, sole),
            model_cooldowns={model: end for model, at in cooldowns if (end := timestamp(at))},
            cause=_cause(state),
            uses=as_count(row.get("request_count")) or 0,
            expires_at=found.expires_at,
            shadowed=found.shadowed or _bound_elsewhere(provider, endpoint),
            inherited=inherited,
            stale_cooldown=replaced and row.get("last_status") in ("exhausted", "dead"),
        )

    def _own_url(self, provider: Provider, found: Found) -> str:
        if provider.entry:
            return provider.entry.base_url
        key = found.secret.reveal() if found.secret else ""
        return provider.profile.default_url(self._deck.around, key).rstrip("/")

    def _cooling_until(self, row: Json, sole: bool) -> float | None:
        if row.get("last_status") != "exhausted":
            return None
        wait = default_cooldown(
            as_count(row.get("last_error_code")),
            as_text(row.get("failure_reason")),
            sole=sole and self._deck.hermes.rules.short_sole_key_cooldown,
        )
        since = timestamp(row.get("last_status_at"))
        return timestamp(row.get("last_error_reset_at")) or (since and since + wait)


def redirected(provider: Provider, endpoint: str, configured: str) -> str:
    """The user's `base_url` replaces the vendor's usual address, not one a key was added for."""
    usual = provider.name == CUSTOM or endpoint in ("", provider.profile.base_url)
    return (configured if configured and usual else endpoint).rstrip("/")


def _bound_elsewhere(provider: Provider, endpoint: str) -> str:
    if provider.entry and urls.origin(endpoint) != urls.origin(provider.entry.base_url):
        return f"added for {urls.display(endpoint)}, not for this address"
    return ""


def _cause(row: Json) -> str:
    fields = ("last_error_reason", "failure_reason", "last_error_message")
    said = as_text(next(filter(None, map(row.get, fields)), ""))
    # Redacted before it is cut: half a key would no longer be recognised.
    return f"{as_text(row.get('last_error_code'))} {redact(said)[:80]}".strip()


def _without_repeats(keys: list[Credential]) -> Iterator[Credential]:
    """One key in two places is tried once."""
    seen: dict[str, Credential] = {}
    for key in keys:
        counts = key.fingerprint and not key.shadowed
        first = seen.setdefault(key.fingerprint, key) if counts else key
        yield key if first is key else replace(key, shadowed=f"the same key as {first.label}")
