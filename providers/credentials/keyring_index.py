"""The list of keys that are in the keyring, each under the variable that Hermes gets it as."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from .. import files
from ..directory import Provider
from ..secrets import Secret
from ..text import first_free
from . import vault
from .sources import Kept, KeptList

if TYPE_CHECKING:
    from ..deck import Deck


def locked(deck: Deck) -> AbstractContextManager[None]:
    """Held while a key is added or moved, so that two never take the same variable."""
    return files.locked(deck.state.path / "keys.lock", wait=60)


def listed(deck: Deck) -> list[Kept]:
    """Raises if the list is damaged, so that no key in the keyring is written over."""
    return (deck.state.load("keyring", KeptList) or KeptList()).items


def usual_variable(provider: Provider) -> str:
    name = provider.entry.key_env if provider.entry else provider.profile.main_key_var
    return _identifier(name) if name else own_variable(provider.name.removeprefix("custom:"))


def own_variable(name: str) -> str:
    """Prefixed, because Hermes sends `<HOST>_API_KEY` to any host of that name."""
    return _identifier(f"MODELDECK_{name}_API_KEY")


def _identifier(name: str) -> str:
    return re.sub(r"\W", "_", f"KEY_{name}" if name[0].isdigit() else name, flags=re.ASCII).upper()


def free_variable(deck: Deck, usual: str, also_taken: Collection[str] = ()) -> str:
    """`usual`, or the first numbered one after it: the names that later Hermes versions rotate."""
    taken = {*deck.env.values, *also_taken, *(kept.variable for kept in listed(deck))}
    return first_free(usual, "_", taken.__contains__)


def describe(
    deck: Deck,
    provider: Provider,
    secret: Secret,
    label: str,
    url: str,
    also_taken: Collection[str] = (),
) -> Kept:
    usual = usual_variable(provider)
    variable = free_variable(deck, usual, also_taken)
    kept = Kept.of(secret, provider.pool, f"env:{variable}", label, url)
    # Hermes hides only a provider's declared variables from the agent's shell, so the rest are
    # handed straight to its pool. So is one that would stop the rotation.
    declared = variable == usual and not variable.startswith("MODELDECK_")
    kept.exported = declared and not provider.profile.key_var_beats_pool
    return kept


def keep(deck: Deck, kept: Kept, secret: Secret) -> None:
    vault.write(deck.state, kept.source, secret)
    with deck.state.editing("keyring", KeptList) as index:
        index.items = [*(item for item in index.items if item.source != kept.source), kept]


def forget(deck: Deck, source: str) -> None:
    vault.read(deck.state, source)  # if the keyring is locked, stop while the key is still listed
    with deck.state.editing("keyring", KeptList) as index:
        index.items = [item for item in index.items if item.source != source]
    vault.delete(deck.state, source)
