"""Adding, editing and removing the endpoints under `providers`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from .. import urls
from ..errors import DeckError
from ..findings import Edit
from ..home.data_edits import ABSENT
from ..shapes import is_list, present
from ..switching.change import Change, draft
from ..switching.config_edits import entry_path
from ..text import slug
from . import slots
from .edits import checked_name, loses_key

if TYPE_CHECKING:
    from ..deck import Deck


def checked_url(typed: str) -> str:
    url = urls.tidy(typed)
    if (
        not urls.is_http(url)
        or urls.without_secrets(url) != url
        or not re.fullmatch(r"[!-~]+", url)
    ):
        raise DeckError("Give an http or https address, with no key or password in it.")
    return url


def save_endpoint(
    deck: Deck, name: str, typed_url: str, api_mode: str | None, key_env: str | None
) -> Change:
    """An edit keeps the entry's layout and spelling. None leaves a field as it is."""
    provider, title = deck.directory.find(name), f"endpoint {name}"
    old_url = provider.entry.base_url if provider and provider.entry else ""
    url = (
        old_url
        if old_url and typed_url == urls.without_secrets(old_url)
        else checked_url(typed_url)
    )
    if key_env and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", key_env):
        raise DeckError("The key variable is a name such as LAB_API_KEY, not the key itself.")
    if provider is None or provider.entry is None:
        if provider and provider.built_in and provider.name == slug(name):
            raise DeckError(f"{name} is a built-in provider. Choose another name.")
        rules = deck.hermes.rules
        mixed = is_list(deck.config.get("custom_providers")) and not rules.pools_by_entry_key
        warnings = [
            f"Beside a custom_providers list, Hermes {rules.name} gives {name} no key pool."
        ] * mixed
        fields = present(base_url=url, api_mode=api_mode, key_env=key_env)
        return draft(deck, title, [(("providers", checked_name(name)), fields)], warnings=warnings)
    entry = provider.entry
    fields = (
        ("base_url", url, entry.base_url),
        ("api_mode", api_mode, entry.api_mode),
        ("key_env", key_env, entry.key_env),
    )
    edits: list[Edit] = [
        (entry_path(deck.config, entry, field), new or ABSENT)
        for field, new, old in fields
        if new not in (None, old)
    ]
    moves_keys = urls.origin(url) != urls.origin(entry.base_url) and bool(deck.pools.keys(provider))
    blocker = (
        f"{provider.name} has keys for {urls.display(entry.base_url)}, and Hermes would send them "
        "to the new address. Remove them first, or use a new name."
    )
    return draft(deck, title, edits, blockers=[blocker] * moves_keys)


def remove_endpoint(deck: Deck, name: str) -> Change:
    entry = deck.directory.require(name).entry
    if entry is None:
        raise DeckError(f"{name} is not an endpoint in config.yaml.")
    users = [
        slot.role
        for slot in slots.all_slots(deck)
        if slot.route.provider.entry == entry and not slot.auto
    ]
    edits: list[Edit] = [(entry.path, ABSENT)]
    blockers = [f"{name} is still used by: {', '.join(users)}."] if users else []
    return draft(
        deck,
        f"removal of the endpoint {name}",
        edits,
        warnings=loses_key(deck, entry.path, edits),
        blockers=blockers,
    )
