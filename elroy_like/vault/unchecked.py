"""The user's messages that are not yet known to be free of passwords and of what is off the record.

While a conversation has such a message, it is not committed. Each has an empty file in `.elroy/unchecked/`.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from elroy_like.vault.vault import Vault

FOLDER = "unchecked"


def add(vault: Vault, conversation: str, local_id: str) -> None:
    """Call it before the message is written, so that no kill leaves the one without the other."""
    (vault.state / FOLDER).mkdir(parents=True, exist_ok=True)
    (vault.state / FOLDER / f"{conversation}#{local_id}").touch()


def remove(vault: Vault, ids: Iterable[str]) -> None:
    for key in ids:
        with suppress(FileNotFoundError):
            (vault.state / FOLDER / key).unlink()


def ids(vault: Vault) -> set[str]:
    return {place.name for place in (vault.state / FOLDER).glob("*#*")}


def among(vault: Vault, paths: Iterable[str]) -> list[str]:
    """The paths, of these, of the conversations that have such a message."""
    waiting = {key.rpartition("#")[0] for key in ids(vault)}
    return [path for path in paths if PurePosixPath(path).stem in waiting]
