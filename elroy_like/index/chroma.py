"""Chroma, the nearest-neighbour index. It is given ids and vectors only, since it never really deletes text.

The caller holds the index lock, and keeps a fingerprint of the store, taken after its last use. A store that no
longer matches was cut off mid-write or damaged. It is replaced unopened, because opening it can crash the process.
"""

import shutil
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock
from urllib.parse import urlsplit
from weakref import WeakSet

import httpx
from pydantic_settings import DotEnvSettingsSource

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.models.encoders.loading import Vectors

with mock.patch.object(DotEnvSettingsSource, "_read_env_files", return_value={}):  # or the import reads ./.env
    import chromadb
    from chromadb.api import fastapi
    from chromadb.config import Settings
Settings.model_config["env_file"] = None

_BATCH = 2000
SERVER_SECONDS = 15
# A low threshold keeps short the log that each opening replays.
_CONFIGURATION: Any = {"hnsw": {"space": "ip", "ef_construction": 64, "ef_search": 200, "sync_threshold": 100}}

_stores: "WeakSet[Store]" = WeakSet()


def _client_with_timeout(**options: Any) -> httpx.Client:
    """Stands in for `httpx.Client` while Chroma makes its client, which has no time-out and connects at once."""
    options["timeout"] = SERVER_SECONDS
    return httpx.Client(**options)


class Store:
    def __init__(self, folder: Path, url: str | None) -> None:
        self._folder = folder
        self._url = url
        # On a shared server, each clone of each vault has a collection of its own.
        self._name = "elroy-like-" + files.digest(f"{socket.gethostname()} {folder}") if url else "passages"
        self._client: Any = None
        self._collection: Any = None
        self._fingerprint = ""
        _stores.add(self)

    def take_fingerprint(self) -> str:
        """Take and return the store's fingerprint, which changes whenever the store does."""
        self._fingerprint = self._read_fingerprint()
        return self._fingerprint

    def check_fingerprint(self, fingerprint: str) -> bool:
        """Whether the store still matches. If another process wrote, drop our handle, which would lose vectors."""
        found = self._read_fingerprint()
        if found != self._fingerprint and not self._url:
            self.close()
        return bool(fingerprint) and found == fingerprint

    def reset(self) -> None:
        self.drop()
        with self._as_user_error():
            self._collection = self._connect().create_collection(
                self._name, configuration=_CONFIGURATION, embedding_function=None
            )

    def drop(self) -> None:
        if self._url:
            with self._as_user_error(), suppress(chromadb.errors.NotFoundError):
                self._connect().delete_collection(self._name)
        self.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def add(self, ids: Sequence[int], vectors: Vectors) -> None:
        with self._as_user_error():
            for start in range(0, len(ids), _BATCH):
                self._open().upsert([str(n) for n in ids[start : start + _BATCH]], vectors[start : start + _BATCH])

    def remove(self, ids: Sequence[int]) -> None:
        with self._as_user_error():
            for start in range(0, len(ids), _BATCH):
                self._open().delete([str(n) for n in ids[start : start + _BATCH]])

    def nearest(self, queries: Vectors, count: int) -> list[list[int]]:
        with self._as_user_error():
            found = self._open().query(queries, n_results=count, include=[])
        return [[int(n) for n in ids] for ids in found["ids"]]

    def close(self) -> None:
        """Close all of this process's clients of the folder. They share one engine, which reloads only then."""
        for store in [store for store in _stores if store._folder == self._folder]:
            client, store._client, store._collection = store._client, None, None
            if client:
                client.close()

    def _read_fingerprint(self) -> str:
        if not self._url:
            stats = [(path.name, path.stat()) for path in sorted(self._folder.rglob("*")) if path.is_file()]
            return files.digest(str([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats]))
        self._collection = None
        with self._as_user_error(), suppress(chromadb.errors.NotFoundError):
            return f"{self._url} {self._open().id} {self._open().count()}"
        return "missing"

    def _connect(self) -> Any:
        if not self._client:
            settings = Settings(anonymized_telemetry=False)
            if self._url:
                address = urlsplit(self._url)
                secure = address.scheme == "https"
                port = address.port or (443 if secure else 80)
                with mock.patch.object(fastapi, "httpx", SimpleNamespace(**vars(httpx))) as stand_in:
                    stand_in.Client = _client_with_timeout
                    self._client = chromadb.HttpClient(self._url, port, secure, settings=settings)
            else:
                self._client = chromadb.PersistentClient(self._folder, settings)
        return self._client

    def _open(self) -> Any:
        if self._collection is None:
            self._collection = self._connect().get_collection(self._name, embedding_function=None)
        return self._collection

    @contextmanager
    def _as_user_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # its Rust core and its HTTP client raise many kinds
            self.close()
            step = f"Check that a server runs at {self._url}." if self._url else "Run: elroy-like reindex"
            raise ElroyError(f"The vector index failed ({text.shorten(str(error), 100)}). {step}") from error
