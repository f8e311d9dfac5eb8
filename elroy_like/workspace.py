"""One open vault with its settings, index and models: what every operation works on."""

import copy
import os
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date, datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

import platformdirs

from elroy_like import clock, config, environment, files, region
from elroy_like.config import Settings
from elroy_like.errors import ElroyError
from elroy_like.index.catalogue import Catalogue
from elroy_like.models.registry import ModelRegistry
from elroy_like.report import Reporter
from elroy_like.vault import forgotten, writing
from elroy_like.vault.changes import Change
from elroy_like.vault.git import checkout
from elroy_like.vault.git.repository import PURGE_CUT_OFF
from elroy_like.vault.vault import SUFFIXES, Vault
from elroy_like.vault.writing import Receipt

if TYPE_CHECKING:
    from elroy_like.index.vectors import VectorIndex


P = ParamSpec("P")
T = TypeVar("T")


class _Operation(threading.local):
    run: str | None = None


class Workspace:
    def __init__(self, settings: Settings, reporter: Reporter | None = None, patience: float = -1) -> None:
        environment.prepare()
        self.reporter = reporter or Reporter()
        self.vault = Vault(settings.vault, patience)
        self.made = self.vault.open()  # a report of what had to be made, if anything
        if checkout.was_interrupted(self.vault):
            with suppress(ElroyError, OSError), self.vault.lock():  # The next write says what is wrong.
                checkout.roll_back_interrupted(self.vault)
        with suppress(ElroyError, OSError):  # Until that can be done, the catalogue hides what is listed.
            forgotten.keep_in_step(self.vault, only_after_changes=True)
        if self.vault.git.purge_was_cut_off():
            self.reporter.notice(PURGE_CUT_OFF)
        self.catalogue = Catalogue(self.vault, self.reporter)
        self.models = ModelRegistry(settings, self.reporter, lambda: self.vault.state)
        models = self.models
        region.use(lambda: models.settings.home_country)
        self._vectors: VectorIndex | None = None
        self._loading = threading.Lock()
        self._operation = _Operation()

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

    @contextmanager
    def one_operation(self) -> Iterator[None]:
        """Make this thread's changes one operation, which one `undo` takes back."""
        self._operation.run = secrets.token_hex(4)
        try:
            yield
        finally:
            self._operation.run = None

    def apply(self, change: Change) -> Receipt:
        receipt = writing.apply(self.vault, replace(change, run=self._operation.run or change.run))
        if receipt.deferred:
            self.reporter.notice(
                f"Saved, but not committed yet: {receipt.deferred.rstrip('.')}. The commit follows with a later change."
            )
        return receipt

    def close(self) -> None:
        if self._vectors:
            self._vectors.close()
        self.vault.close()


def open_own(settings: Settings, reporter: Reporter | None = None, patience: float = -1) -> Workspace:
    """Open the user's vault. One is made only for a user who never had any, since its place may be mistyped."""
    require_vault(settings)
    space = Workspace(settings, reporter, patience)
    note_that_there_is_a_vault()
    return space


def require_vault(settings: Settings) -> None:
    if is_lost(settings):
        raise ElroyError(
            f"There is no vault at {settings.vault}. If you moved it, give its place: elroy-like config vault PATH. "
            "To make a new one there: elroy-like init"
        )


def is_lost(settings: Settings) -> bool:
    """Whether nothing of a vault is at the settings' place, though this user has had one."""
    if any(os.path.lexists(settings.vault / name) for name in ("elroy.toml", ".elroy", *SUFFIXES)):
        return False
    usual = (config.load().vault, Path(config.DEFAULT_VAULT).expanduser())
    return _vault_mark().exists() or any((place / "elroy.toml").exists() for place in usual)


def note_that_there_is_a_vault() -> None:
    with suppress(OSError):  # A home that cannot be written only loses this guard.
        if not _vault_mark().exists():
            files.write_atomically(_vault_mark(), b"")


def _vault_mark() -> Path:
    return platformdirs.user_state_path("elroy-like") / "has-a-vault"


def with_one_scan(operation: Callable[Concatenate[Workspace, P], T]) -> Callable[Concatenate[Workspace, P], T]:
    """Decorate an operation that reads the catalogue many times, so that the files are scanned only once."""

    @wraps(operation)
    def scanning_once(space: Workspace, /, *arguments: P.args, **options: P.kwargs) -> T:
        with space.catalogue.one_scan():
            return operation(space, *arguments, **options)

    return scanning_once
