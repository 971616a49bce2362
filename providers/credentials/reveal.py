"""Gets the text of a key at the moment it is needed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import DeckError
from ..secrets import Secret
from ..state import Folder
from . import vault
from .credential import OWN_LOGIN, Credential

if TYPE_CHECKING:
    from ..deck import Deck

_fetched: dict[str, Secret] = {}  # by fingerprint, so a replaced key is never served from here


def at_hand(key: Credential) -> str | None:
    """The key, if getting it needs neither the keyring nor the network."""
    secret = key.secret or _fetched.get(key.fingerprint)
    return secret and secret.reveal()


def reveal(deck: Deck, key: Credential) -> str:
    """May block on the keyring or on a token refresh."""
    if key.store == OWN_LOGIN:
        from .logins import access_token

        return access_token(deck, key)
    if text := at_hand(key):
        return text
    _fetched[key.fingerprint] = from_keyring(deck.state, key.source, key.label)
    return _fetched[key.fingerprint].reveal()


def from_keyring(state: Folder, source: str, label: str) -> Secret:
    try:
        text = vault.read(state, source)
    except vault.KeyringUnavailable as error:
        raise DeckError(f"The key {label} cannot be read: {error}.") from None
    if not text:
        raise DeckError(f"The key {label} is no longer in the keyring. Remove it and add it again.")
    return Secret(text)
