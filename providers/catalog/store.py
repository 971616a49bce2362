"""The models.dev catalogue: from memory, then disk at any age, then the bundled snapshot."""

from __future__ import annotations

import os
import time
import zlib
from pathlib import Path

import msgspec

from .. import files, net, trace, urls
from ..errors import DeckError
from ..state import Folder, short_hash
from ..text import age
from .model import Model, by_id
from .models_dev import INDEX_FORMAT, Index, Seller, compile_index

MODELS_DEV = "https://models.dev/api.json"
SNAPSHOT = Path(__file__).with_name("snapshot.msgpack")
LIMIT = 128 * files.MEGABYTE
FRESH_SECONDS = 3600
BACK_OFF_SECONDS = 300
_GZIP = 31  # zlib's code for a gzip wrapper


class Catalog:
    def __init__(self, index: Index, source: str, problem: str = "") -> None:
        self.sellers: dict[str, Seller] = index.sellers
        self.source, self.fetched_at, self.problem = source, index.fetched_at, problem
        self._models: dict[str, list[Model]] = {}

    @property
    def description(self) -> str:
        return f"{self.source}, {age(self.fetched_at)} old"

    def models(self, seller_id: str) -> list[Model]:
        """Newest first."""
        if seller_id not in self._models:
            seller = self.sellers.get(seller_id)
            try:
                rows = msgspec.msgpack.decode(seller.models, type=list[Model]) if seller else []
            except ValueError:
                rows = []
            self._models[seller_id] = rows
        return self._models[seller_id]

    def find(self, seller_id: str, model_id: str) -> Model | None:
        return by_id(self.models(seller_id), model_id, (":cloud", "-cloud"))  # as Ollama lists them


class _Attempt(msgspec.Struct):
    etag: str = ""
    checked_at: float = 0
    failed_at: float = 0


class CatalogStore:
    def __init__(self, cache: Folder, hermes_copy: Path) -> None:
        self._cache, self._hermes_copy = cache, hermes_copy
        self._location = os.environ.get("MODELDECK_CATALOG", "").strip() or MODELS_DEV
        self._remote = urls.is_http(self._location)
        self._name = f"catalogue-{short_hash(self._location)}"
        self._current: Catalog | None = None

    @property
    def current(self) -> Catalog:
        if self._current is None:
            self._current = self._load()
            trace.step(f"catalogue: {self._current.description}")
        return self._current

    @property
    def due(self) -> bool:
        attempt, now = self._attempt(), time.time()
        return (
            net.reachable(self._location)
            and now - attempt.checked_at > FRESH_SECONDS
            and now - attempt.failed_at > BACK_OFF_SECONDS
        )

    def refresh(self) -> Catalog:
        """Fetch a newer copy. On any failure this raises, and the copy in use stays."""
        if not self._remote:
            self._current = self._local_file()
            return self._current
        attempt, held = self._attempt(), self._downloaded()
        try:
            headers = {"If-None-Match": attempt.etag} if held and attempt.etag else {}
            reply = net.fetch(self._location, headers=headers, timeout=30, limit=LIMIT)
            if reply.status == 304 and held:
                index = Index(held.sellers, time.time())
            elif reply.status == 200:
                index = compile_index(reply.body, time.time())
                attempt.etag = reply.headers.get("etag", "")
                self._require_whole(index, held)
            else:
                raise DeckError(f"{urls.host(self._location)} answered {reply.status}")
        except DeckError as error:
            attempt.failed_at = time.time()
            self._cache.keep(f"{self._name}-attempt", attempt)
            raise DeckError(f"The catalogue was not refreshed: {error}.") from None
        self._cache.keep(self._name, index)
        self._cache.keep(f"{self._name}-attempt", _Attempt(attempt.etag, time.time()))
        self._current = Catalog(index, urls.host(self._location))
        return self._current

    def _require_whole(self, index: Index, held: Index | None) -> None:
        if held and len(index.sellers) * 4 < len(held.sellers):
            raise DeckError(f"it lists {len(index.sellers)} providers, not {len(held.sellers)}")

    def _attempt(self) -> _Attempt:
        return self._cache.peek(f"{self._name}-attempt", _Attempt) or _Attempt()

    def _downloaded(self) -> Index | None:
        index = self._cache.peek(self._name, Index)
        return index if index and index.format == INDEX_FORMAT else None

    def _load(self) -> Catalog:
        problem, held = "", self._downloaded()
        try:
            if not self._remote:
                return self._local_file()
            theirs = self._location == MODELS_DEV and files.stamp(self._hermes_copy)
            if theirs and (not held or theirs[0] / 1e9 > held.fetched_at):
                return self._from_file(self._hermes_copy, "Hermes's models.dev copy")
        except DeckError as error:
            problem = str(error)
        if held:
            return Catalog(held, urls.host(self._location), problem)
        index = msgspec.msgpack.decode(SNAPSHOT.read_bytes(), type=Index)
        return Catalog(index, "models.dev snapshot", problem)

    def _local_file(self) -> Catalog:
        return self._from_file(Path(self._location).expanduser(), "catalogue file")

    def _from_file(self, path: Path, source: str) -> Catalog:
        """Compiling takes far longer than loading, so the index is kept until the file changes."""
        name = f"compiled-{short_hash(path.absolute())}"
        stamp = [INDEX_FORMAT, *(files.stamp(path) or ())]
        kept = self._cache.peek(name, tuple[list[int], Index])
        if kept and kept[0] == stamp:
            return Catalog(kept[1], source)
        index = index_file(path)
        self._cache.keep(name, (stamp, index))
        return Catalog(index, source)


def index_file(path: Path) -> Index:
    document = files.read_bytes(path, LIMIT)
    try:
        if document is None:
            raise DeckError("no such file")
        if path.suffix == ".gz":
            document = zlib.decompressobj(_GZIP).decompress(document, LIMIT)
        return compile_index(document, path.stat().st_mtime)
    except (DeckError, zlib.error) as error:
        raise DeckError(f"{path}: {error}") from None
