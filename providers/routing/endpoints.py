"""Adding, editing and removing the endpoints under `providers`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from .. import urls
from ..directory import Provider
from ..errors import DeckError
from ..findings import Edit
from ..home.config import Entry
from ..home.data_edits import ABSENT
from ..shapes import present
from ..switching.change import Change, draft
from ..switching.config_edits import entry_path
from ..switching.consequences import no_pool
from ..text import slug
from . import slots
from .edits import checked_name, loses_key

if TYPE_CHECKING:
    from ..deck import Deck


def checked_url(typed: str) -> str:
    url = urls.tidy(typed)
    plain = re.fullmatch(r"[!-~]+", url) and urls.without_secrets(url) == url
    if not plain or not urls.is_http(url):
        raise DeckError("Give an http or https address, with no key or password in it.")
    if re.fullmatch(r"[\w-]+", typed.strip()) and not urls.is_loopback(url):
        raise DeckError("That is a word, not an address. If it is a host, put http:// before it.")
    return url


def save_endpoint(
    deck: Deck, name: str, url: str, api_mode: str | None, key_env: str | None
) -> Change:
    """An edit keeps the entry's layout and spelling. None leaves a field as it is."""
    if key_env and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", key_env):
        raise DeckError("The key variable is a name such as LAB_API_KEY, not the key itself.")
    provider = deck.directory.find(name)
    if provider and provider.entry:
        return _edited(deck, provider, provider.entry, url, api_mode, key_env)
    if provider and provider.built_in and provider.name == slug(name):
        raise DeckError(f"{name} is a built-in provider. Choose another name.")
    fields = present(base_url=checked_url(url), api_mode=api_mode, key_env=key_env)
    edit = ("providers", checked_name(name)), fields
    warnings = [no_pool(deck, name)] if deck.pools.legacy_list_hides_pools else []
    return draft(deck, f"endpoint {name}", [edit], warnings=warnings)


def _edited(
    deck: Deck, provider: Provider, entry: Entry, url: str, mode: str | None, key_env: str | None
) -> Change:
    as_shown = url == urls.without_secrets(entry.base_url)
    url = entry.base_url if as_shown else checked_url(url)
    edits: list[Edit] = [
        (entry_path(deck.config, entry, field), value or ABSENT)
        for field, value in {"base_url": url, "api_mode": mode, "key_env": key_env}.items()
        if value not in (None, getattr(entry, field))
    ]
    blockers: list[str] = []
    if urls.origin(url) != urls.origin(entry.base_url) and deck.pools.keys(provider):
        blockers.append(
            f"{provider.name} has keys for {urls.display(entry.base_url)}, and Hermes would send "
            "them to the new address. Remove them first, or use a new name."
        )
    return draft(deck, f"endpoint {provider.name}", edits, blockers=blockers)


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
    title = f"removal of the endpoint {name}"
    warnings = loses_key(deck, entry.path, edits)
    return draft(deck, title, edits, warnings=warnings, blockers=blockers)
