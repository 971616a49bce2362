"""Keys: cleaning a paste, naming one without showing it, and keeping it out of all output."""

import hashlib
import re
from bisect import bisect_left

_PLACEHOLDERS = {"changeme", "dummy", "example", "none", "null", "placeholder", "no-key-required"}
_WRAPPING = " \t\r\n\u00a0\"'`\u2018\u2019\u201c\u201d"
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u2060\ufeff"))
# Shorter values, such as the "ollama" that local servers are given, occur in ordinary text.
SHORTEST_DISTINCT = 10

# Each key's mask, grouped by how keys begin, so that a text is not searched once for every key.
_seen: dict[str, dict[str, str]] = {}


class Secret:
    """A key that prints masked. Once made, its value is redacted wherever it turns up."""

    __slots__ = ("_value",)

    def __init__(self, value: str) -> None:
        self._value = value
        if len(value) >= SHORTEST_DISTINCT:
            _seen.setdefault(value[:4], {})[value] = self.masked

    def reveal(self) -> str:
        return self._value

    @property
    def fingerprint(self) -> str:
        """The form Hermes stores for keys that live outside auth.json."""
        digest = hashlib.sha256(self._value.encode(errors="replace")).hexdigest()
        return f"sha256:{digest[:16]}"

    @property
    def masked(self) -> str:
        return "…" + (self._value[-4:] if len(self._value) >= 12 else "")

    def __repr__(self) -> str:
        return self.masked

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and other._value == self._value

    def __hash__(self) -> int:
        return hash(self._value)


def redact(text: str) -> str:
    if len(text) >= SHORTEST_DISTINCT:
        # Copied, since another thread may meet a new key meanwhile.
        likely = (key for start in list(_seen) if start in text for key in list(_seen[start]))
        # Longest first, so that a key which starts with another is masked whole.
        for key in sorted((key for key in likely if key in text), key=len, reverse=True):
            text = text.replace(key, _seen[key[:4]][key])
    return text


class StreamRedactor:
    """Redacts text that arrives in pieces, holding back what may be the start of a key."""

    def __init__(self) -> None:
        self._keys = sorted(key for group in list(_seen.values()) for key in list(group))
        self._starts = {key[0] for key in self._keys}
        self._held = ""

    def feed(self, piece: str) -> str:
        text = redact(self._held + piece)
        word_start = max(text.rfind(" "), text.rfind("\n")) + 1
        starts = (at for at in range(word_start, len(text)) if text[at] in self._starts)
        cut = next((at for at in starts if self._begins_a_key(text[at : at + 8192])), len(text))
        self._held = text[cut:]
        return text[:cut]

    def rest(self) -> str:
        held, self._held = self._held, ""
        return held

    def _begins_a_key(self, text: str) -> bool:
        at = bisect_left(self._keys, text)
        return at < len(self._keys) and self._keys[at].startswith(text)


def clean_key(pasted: str) -> str:
    """A key without the quotes, blanks and `Bearer` that come along with a paste."""
    bare = pasted.translate(_INVISIBLE).strip(_WRAPPING)
    return re.sub(r"(?i)^(authorization:\s*)?bearer\s+", "", bare).strip(_WRAPPING)


def usable_key(text: str) -> Secret | None:
    """The key in `text`, unless it is a placeholder or a reference to an unset variable."""
    key = clean_key(text)
    if len(key) < 4 or key.lower() in _PLACEHOLDERS or re.match(r"(?i)your.api.key|\$\{", key):
        return None
    return Secret(key)


def names_a_secret(name: str) -> bool:
    """Whether a setting, header or variable with this name would hold a key."""
    return bool(re.search(r"(?i)(key|token|secret|password|authorization)(_\d+)?$", name))
