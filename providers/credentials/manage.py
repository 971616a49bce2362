"""Adding, renaming, ordering, resetting and removing keys."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal

from .. import urls
from ..catalog import sellers
from ..directory import CUSTOM, Provider
from ..errors import DeckError
from ..home import auth, env
from ..home.config import KEY_PATHS
from ..home.data_edits import ABSENT
from ..secrets import Secret, clean_key, usable_key
from ..shapes import Json, as_text
from ..switching.change import Change, commit, draft
from . import bridge, cooldown, keyring_index, logins, reverts, rows, vault
from .credential import CONFIG, DOTENV, FILE, KEYRING, OWN_LOGIN, SHELL, Credential
from .pools import STRATEGIES

if TYPE_CHECKING:
    from ..deck import Deck

Store = Literal["keyring", "file"]
_LONGEST_KEY = 8192
_ASSIGNMENT = re.compile(r"(?i)^(export\s+)?\w*(api_?key|_key|_token)(_\d+)?\s*[=:]\s*(?=[^=])")


def find_key(deck: Deck, provider: Provider, reference: str) -> Credential:
    """By id or label. Never by position, which another program may change at any time."""
    if deck.auth.error:
        raise deck.auth.error
    keys = deck.pools.keys(provider)
    by_id = [key for key in keys if key.id == reference]
    found = by_id or [key for key in keys if key.label == reference]
    if len(found) != 1:
        choices = ", ".join(f"{key.id} ({key.label})" for key in keys) or "none"
        raise DeckError(f"Name one key of {provider.name} by its id. It has: {choices}.")
    return found[0]


def checked_key(deck: Deck, provider: Provider, pasted: str) -> Secret:
    text = clean_key(_ASSIGNMENT.sub("", clean_key(pasted)))
    if re.search(r"…|\.\.\.|\*\*|•", text):
        raise DeckError("That is a masked key. Paste the whole one.")
    if len(text) > _LONGEST_KEY or not re.fullmatch(r"[!-~]*", text):
        raise DeckError("That is not one key: it is too long, or holds spaces or odd characters.")
    if not (secret := usable_key(text)):
        raise DeckError("That is not a key: it is empty or a placeholder.")
    for key in deck.pools.keys(provider):
        if key.fingerprint == secret.fingerprint and not key.shadowed:
            raise DeckError(f"{provider.name} already has this key, as {key.label} in {key.place}.")
    return secret


def key_address(deck: Deck, provider: Provider, key: str = "") -> str:
    """The address that a new key will be bound to."""
    name, profile = provider.name, provider.profile
    if not provider.takes_keys:
        how = f"Use `modeldeck keys login {name}`." if provider.signs_in else profile.description
        raise DeckError(profile.retired or f"{name} takes no pasted key. {how}")
    if provider.entry:
        return provider.entry.base_url
    if provider.origin == "catalogue":
        return sellers.endpoint(deck.catalog.sellers[name], None, deck.env.values)[0]
    url = deck.pools.configured_url(provider) or profile.default_url(deck.around, key)
    if not urls.is_http(url):
        raise DeckError(f"{name} has no address yet. {profile.description}")
    return url


def add(
    deck: Deck, provider: Provider, pasted: str, label: str = "", store: Store | None = None
) -> str:
    """Returns where the key went, and why. With no `store`, the keyring if it really works."""
    with keyring_index.locked(deck):
        deck = deck.current()
        if deck.auth.error:
            raise deck.auth.error
        secret = checked_key(deck, provider, pasted)
        url = key_address(deck, provider, secret.reveal())
        others = deck.pools.keys(provider)
        label = _checked_label(label.strip() or _free_label(others), others)
        row = rows.new_row(os.urandom(3).hex(), label, "manual", url)
        row["access_token"] = secret.reveal()
        place = f"in {FILE}, readable only by you"
        if store != "file":
            try:
                row = _into_keyring(deck, provider, secret, row)
                place = "in the OS keyring"
            except (vault.KeyringUnavailable, bridge.BridgeFailed) as error:
                if store == "keyring":
                    raise DeckError(f"The key was not stored: {error}.") from None
                place += f", because {error}"
        _insert(deck, provider, row, secret)
    deck.listings.forget_refusal(url)
    stored = f"Stored {label} {secret.masked} for {urls.display(url)} {place}."
    return " ".join([stored, *_catches(deck, provider)])


def _catches(deck: Deck, provider: Provider) -> Iterator[str]:
    """What a user who has just added a key would not expect."""
    if deck.auth.rows(provider.pool)[1]:
        yield "This profile now has its own pool, and no longer uses the root home's keys."
    if only := deck.pools.overruling_key(provider):
        yield f"While {only.variable} is set, Hermes uses only that key."
        yield "`modeldeck keys secure` mends that."
    if deck.pools.lacks_pool(provider):
        yield "Beside a custom_providers list Hermes ignores this pool."
        yield "`modeldeck doctor` mends that."


def _into_keyring(deck: Deck, provider: Provider, secret: Secret, row: Json) -> Json:
    kept = keyring_index.describe(deck, provider, secret, row["label"], row["base_url"])
    keyring_index.keep(deck, kept, secret)
    try:
        bridge.install(deck.reread())
        bridge.verify(deck.reread(), [kept])
    except DeckError as error:
        keyring_index.forget(deck, kept.source)
        bridge.remove_if_unused(deck.reread())
        raise bridge.BridgeFailed(str(error).rstrip(".")) from None
    del row["access_token"]
    return row | {"source": kept.source, "secret_fingerprint": secret.fingerprint}


def _insert(deck: Deck, provider: Provider, row: Json, secret: Secret) -> None:
    """After the keys that were added by hand, and ahead of the discovered ones."""
    keys = [key for key in deck.pools.keys(provider) if not key.inherited]
    by_hand = {key.source for key in keys if key.store == KEYRING or key.added_by_hand} | {"manual"}
    with auth.editing(deck.home.auth) as store:
        pool = rows.pool_in(store, provider.pool)
        rows.ensure_all(pool, keys)
        if row["source"] != "manual":
            pool[:] = [old for old in pool if old.get("source") != row["source"]]
        added = (at for at, old in enumerate(pool, 1) if as_text(old.get("source")) in by_hand)
        pool.insert(max(added, default=0), row)
        rows.renumber(pool)
        same = (name for name, value in deck.env.values.items() if value == secret.reveal())
        for source in (row["source"], *(f"env:{name}" for name in same)):
            rows.suppress(store, provider.pool, source, on=False)
    reverts.expect(deck, provider.pool, "order", "", None)


def _checked_label(label: str, others: Iterable[Credential]) -> str:
    label = label.strip()
    if not label or len(label) > 80 or not label.isprintable():
        raise DeckError("A label is 1 to 80 printable characters.")
    if any(key.label == label for key in others):
        raise DeckError(f"Another key is called {label} already.")
    return label


def _free_label(others: Iterable[Credential]) -> str:
    taken = {key.label for key in others}
    labels = (f"key-{number}" for number in range(1, len(taken) + 2))
    return next(label for label in labels if label not in taken)


def rename(deck: Deck, key: Credential, label: str) -> None:
    pool = deck.pools.keys(deck.directory.require(key.provider))
    label = _checked_label(label, (other for other in pool if other.id != key.id))
    with rows.editing_row(deck, key) as row:
        row["label"] = label
    reverts.expect(deck, key.pool, "label", key.id, label)


def move(deck: Deck, provider: Provider, key: Credential, position: int) -> None:
    """`position` counts from 1, among the pool's keys."""
    if not rows.has_row_in_hermes(key):
        raise DeckError(f"The key {key.label} has no place in Hermes's pool.")
    with auth.editing(rows.store_of(deck, key.pool)) as store:
        pool = rows.pool_in(store, key.pool)
        rows.ensure_all(pool, deck.pools.keys(provider))
        pool.remove(row := rows.ensure(pool, key))
        pool.insert(max(0, position - 1), row)
        rows.renumber(pool)
    order = " ".join(str(row.get("id")) for row in pool)
    rotates = deck.pools.strategy(provider) == "round_robin"  # Hermes reorders those as it goes
    reverts.expect(deck, key.pool, "order", "", None if rotates else order)


def reset(deck: Deck, provider: Provider, key: Credential) -> str:
    if key.dead and key.secret and key.store != FILE and not key.variable:
        raise DeckError(f"{key.label} was revoked, which waiting does not cure. Sign in again.")
    with rows.editing_row(deck, key) as row:
        cooldown.clear(row)
    reverts.expect(deck, key.pool, "reset", key.id, key.label)
    if any(now.id == key.id and now.retry_at() for now in deck.reread().pools.keys(provider)):
        raise DeckError(f"A running Hermes has already put the cooldown of {key.label} back.")
    if deck.hermes.present and not deck.hermes.rules.honours_cooldown_reset:
        return f"{key.label} is ready. A running Hermes of this version may put the cooldown back."
    return f"{key.label} is ready."


def removal_effect(key: Credential) -> str:
    """What removing the key would do, for the user to confirm."""
    if key.source.startswith(("file:", "shell:")):
        raise DeckError(f"{key.label} belongs to {key.store}, which modeldeck only reads.")
    if key.store == SHELL:
        return f"Stop using {key.label} {key.masked}. It stays set in your shell."
    if key.store == CONFIG or key.in_config:
        return f"Take {key.label} {key.masked} out of config.yaml."
    return f"Delete {key.label} {key.masked} from {key.place}. This cannot be undone."


def remove(deck: Deck, provider: Provider, key: Credential) -> None:
    removal_effect(key)
    if key.store == OWN_LOGIN:
        logins.forget(deck, key.source)
    elif key.store == KEYRING:
        keyring_index.forget(deck, key.source.removeprefix("hidden:"))
        bridge.remove_if_unused(deck.reread())
    elif key.store == DOTENV and key.variable:
        env.write(deck.home, {key.variable: None})
    elif key.in_config and key.masked:
        entry = provider.entry if key.source != "model_config" else None
        edits = [(path, ABSENT) for path in (entry.paths("api_key") if entry else KEY_PATHS)]
        commit(deck, draft(deck, f"removal of the key {key.label}", edits))
    if rows.has_row_in_hermes(key) and provider.name != CUSTOM:
        _remove_row(deck, key)


def _remove_row(deck: Deck, key: Credential) -> None:
    with auth.editing(rows.store_of(deck, key.pool)) as store:
        pool = rows.pool_in(store, key.pool)
        if row := rows.find(pool, key):
            pool.remove(row)
        if not (key.added_by_hand or key.in_config or key.store == KEYRING):
            rows.suppress(store, key.pool, key.source, on=True)  # or Hermes would find it again
    reverts.expect(deck, key.pool, "removal", key.id, key.label if key.added_by_hand else None)


def plan_strategy(deck: Deck, provider: Provider, strategy: str) -> Change:
    if strategy not in STRATEGIES:
        raise DeckError(f"The strategy is one of {', '.join(STRATEGIES)}.")
    edit = (("credential_pool_strategies", provider.pool), strategy)
    return draft(deck, f"{strategy} for the keys of {provider.name}", [edit])
