"""Each provider's pool: auth.json's rows joined with the keys they stand for."""

from __future__ import annotations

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
from .credential import FILE, HERMES_LOGIN, OWN_LOGIN, Credential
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
            return not provider.expects_key(entry.base_url)
        keyless = provider.profile.key_optional and provider.name in self.configured
        return keyless or bool(provider.profile.ambient_auth(self._deck.around))

    def first_with_a_key(self) -> Provider | None:
        """Hermes's choice when the config names no provider: keys first, then a login."""
        own, env = self._deck.directory.own, self._deck.env.values
        if self.keys(own["openrouter"]) or usable_key(env.get("OPENAI_API_KEY", "")):
            return own["openrouter"]
        candidates = [p for p in own.values() if p.built_in and not p.profile.login]
        keyed = (
            p for p in candidates if any(usable_key(env.get(v, "")) for v in p.profile.key_vars)
        )
        return next(keyed, None) or own.get(as_text(self._deck.auth.own.get("active_provider")))

    def overruling_key(self, provider: Provider) -> Credential | None:
        """The variable's key, where Hermes sends it whatever the pool has chosen."""
        if not (provider.profile.key_var_beats_pool and self._deck.hermes.present):
            return None
        variables = {key.variable: key for key in self.keys(provider) if key.secret}
        return next(
            (variables[name] for name in provider.profile.key_vars if name in variables), None
        )

    def lacks_pool(self, provider: Provider) -> bool:
        """Hermes 0.19 forgets the pools of `providers` entries beside a `custom_providers` list."""
        return bool(
            provider.entry
            and not provider.entry.legacy
            and is_list(self._deck.config.get("custom_providers"))
            and not self._deck.hermes.rules.pools_by_entry_key
        )

    @cached_property
    def _used_pools(self) -> set[str]:
        return self._deck.auth.pool_names | {kept.pool for kept in self.kept}

    @cached_property
    def _used_variables(self) -> set[str]:
        return {*self._deck.env.values, *(kept.variable for kept in self.kept)}

    def _assemble(self, provider: Provider) -> tuple[Credential, ...]:
        untouched = provider.pool not in self._used_pools and self._used_variables.isdisjoint(
            provider.profile.env_vars
        )
        if provider.origin == "catalogue" and untouched:  # nearly all of them
            return ()
        found: dict[str, Found] = {}
        for each in sources.discover(self._deck, provider):
            if (winner := found.get(each.source)) and winner.secret:
                each = replace(
                    each, source=f"hidden:{each.source}", shadowed=f"{winner.store} sets it too"
                )
            found.setdefault(each.source, each)
        rows, inherited = self._deck.auth.rows(provider.pool)
        suppressed = self._deck.auth.suppressed(provider.pool)
        sole = sum(row.get("last_status") != "dead" for row in rows) == 1
        keys = [
            self._join(provider, row, found.pop(as_text(row.get("source")), None), inherited, sole)
            for row in rows
        ]
        unlisted = [each for each in found.values() if each.source not in suppressed]
        keys += [self._join(provider, {}, each, False, sole) for each in unlisted]
        if self.lacks_pool(provider):
            keys.sort(key=lambda key: (not key.variable, key.store == FILE))
        elif provider.entry:
            keys.sort(
                key=lambda key: bool(key.variable and key.secret)
            )  # `key_env` is the last resort
        return tuple(_without_repeats(keys))

    def _join(
        self, provider: Provider, row: Json, found: Found | None, inherited: bool, sole: bool
    ) -> Credential:
        source = as_text(row.get("source")) or (found.source if found else "manual")
        if found is None:
            token = as_text(row.get("agent_key") or row.get("access_token"))
            store = HERMES_LOGIN if row.get("auth_type") == "oauth" else FILE
            url = as_text(row.get("inference_base_url") or row.get("base_url"))
            found = Found(
                source, source, store, usable_key(token), None, url, sources.expiry(row, token)
            )
        secret, kept = found.secret, found.kept
        fingerprint = secret.fingerprint if secret else kept.fingerprint if kept else ""
        if found.store == OWN_LOGIN:  # Hermes never sees these, so their state is ours too
            row = as_dict((self._deck.state.peek("cooldowns", dict[str, Json]) or {}).get(source))
        replaced = bool(fingerprint) and row.get("secret_fingerprint") not in (None, fingerprint)
        state = {} if replaced else row
        endpoint = found.endpoint.rstrip("/") or self._own_url(provider, found)
        return Credential(
            provider=provider.name,
            pool=provider.pool,
            id=as_text(row.get("id"))
            or short_hash(provider.pool, source, fingerprint * (source == "manual"))[:6],
            label=as_text(row.get("label")) or found.label,
            source=source,
            store=found.store if fingerprint else "nowhere",
            endpoint=endpoint,
            secret=secret,
            masked=secret.masked if secret else kept.masked if kept else "",
            fingerprint=fingerprint,
            dead=state.get("last_status") == "dead",
            cooling_until=self._cooling_until(state, sole),
            model_cooldowns={
                model: until
                for model, value in as_dict(state.get("model_cooldowns")).items()
                if (until := timestamp(value))
            },
            cause=" ".join(filter(None, (as_text(state.get("last_error_code")), _reason(state)))),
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


def _reason(row: Json) -> str:
    said = (
        row.get("last_error_reason") or row.get("failure_reason") or row.get("last_error_message")
    )
    return redact(as_text(said))[:80]  # redacted first: half a key would no longer be recognised


def _bound_elsewhere(provider: Provider, endpoint: str) -> str:
    if provider.entry and urls.origin(endpoint) != urls.origin(provider.entry.base_url):
        return f"added for {urls.display(endpoint)}, not for this address"
    return ""


def _without_repeats(keys: list[Credential]) -> list[Credential]:
    """One key in two places is tried once."""
    first: dict[str, Credential] = {}
    for at, key in enumerate(keys):
        if (
            key.fingerprint
            and not key.shadowed
            and first.setdefault(key.fingerprint, key) is not key
        ):
            keys[at] = replace(key, shadowed=f"the same key as {first[key.fingerprint].label}")
    return keys
