"""One open vault with its settings, index and models: what every operation works on."""

import copy
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from elroy_like import clock, environment
from elroy_like.config import Settings
from elroy_like.errors import ElroyError
from elroy_like.index.catalogue import Catalogue
from elroy_like.models.registry import ModelRegistry
from elroy_like.report import Reporter
from elroy_like.vault import writing
from elroy_like.vault.changes import Change
from elroy_like.vault.git import checkout
from elroy_like.vault.git.repository import PURGE_CUT_OFF
from elroy_like.vault.vault import Vault
from elroy_like.vault.writing import Receipt

if TYPE_CHECKING:
    from elroy_like.index.vectors import VectorIndex


P = ParamSpec("P")
T = TypeVar("T")


class Workspace:
    def __init__(self, settings: Settings, reporter: Reporter | None = None, patience: float = -1) -> None:
        environment.prepare()
        self.reporter = reporter or Reporter()
        self.vault = Vault(settings.vault, patience)
        self.is_new = self.vault.open()
        if checkout.was_interrupted(self.vault):
            with suppress(ElroyError, OSError), self.vault.lock():  # The next write says what is wrong.
                checkout.roll_back_interrupted(self.vault)
        if self.vault.git.purge_was_cut_off():
            self.reporter.notice(PURGE_CUT_OFF)
        self.catalogue = Catalogue(self.vault, self.reporter)
        self.models = ModelRegistry(settings, self.reporter, lambda: self.vault.state)
        self._vectors: VectorIndex | None = None
        self._loading = threading.Lock()

    @property
    def settings(self) -> Settings:
        return self.models.settings

    @property
    def vectors(self) -> "VectorIndex":
        """The vector index. It is loaded on first use, because that imports NumPy and onnxruntime."""
        with self._loading:
            from elroy_like.index.vectors import VectorIndex

            self._vectors = self._vectors or VectorIndex(self.vault, self.catalogue, self.models, self.reporter)
            return self._vectors

    def for_another_reader(self) -> "Workspace":
        """The same vault and models, with a catalogue of its own, which can be narrowed and names no damaged file."""
        other = copy.copy(self)
        other.catalogue, other._vectors = Catalogue(self.vault, Reporter()), None
        return other

    def now(self) -> datetime:
        return clock.now(self.settings.zone)

    def today(self) -> date:
        return self.now().date()

    def apply(self, change: Change) -> Receipt:
        receipt = writing.apply(self.vault, change)
        if receipt.deferred:
            self.reporter.notice(
                f"Saved, but not committed yet: {receipt.deferred.rstrip('.')}. The commit follows with a later change."
            )
        return receipt

    def close(self) -> None:
        if self._vectors:
            self._vectors.close()
        self.vault.close()


def with_one_scan(operation: Callable[Concatenate[Workspace, P], T]) -> Callable[Concatenate[Workspace, P], T]:
    """Decorate an operation that reads the catalogue many times, so that the files are scanned only once."""

    @wraps(operation)
    def scanning_once(space: Workspace, /, *arguments: P.args, **options: P.kwargs) -> T:
        with space.catalogue.one_scan():
            return operation(space, *arguments, **options)

    return scanning_once
