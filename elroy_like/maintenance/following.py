"""Keeping calendars and folders imported. Their addresses can be secrets, so they are kept beside the settings."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from elroy_like import config, files, text
from elroy_like.errors import ElroyError, explain
from elroy_like.maintenance import last_run
from elroy_like.sources import importing
from elroy_like.sources.storing import Summary
from elroy_like.workspace import Workspace

_CALENDARS_EVERY = timedelta(hours=1)
_SCHEMES = {"webcal": "https", "webcals": "https", "http": "http", "https": "https"}
_LONGEST_SHOWN_NAME = 24  # of a calendar's file. A longer one may be its secret.


@dataclass(frozen=True)
class Source:
    address: str  # a URL, or a whole path

    @property
    def id(self) -> str:
        return "f" + files.digest(self.address)[:9]

    @property
    def is_url(self) -> bool:
        return not self.address.startswith("/")

    @property
    def is_calendar(self) -> bool:
        return self.is_url or Path(self.address).is_file()

    @property
    def shown(self) -> str:
        """The address, without the parts of a URL that may be its secret."""
        if not self.is_url:
            return self.address
        parts = urlsplit(self.address)
        name = parts.path.rpartition("/")[2]
        is_plain = name.endswith(".ics") and len(name) <= _LONGEST_SHOWN_NAME
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/…{f'/{name}' if is_plain else ''}"


def source_of(typed: str) -> Source:
    scheme, separator, rest = typed.strip().partition("://")
    if not separator:
        return Source(str(Path(typed).expanduser().resolve()))
    with suppress(ValueError):
        if scheme.lower() in _SCHEMES and urlsplit(address := f"{_SCHEMES[scheme.lower()]}://{rest}").hostname:
            return Source(address)
    raise ElroyError("That is no calendar's address. Give one that starts with https:// or webcal://, or a path.")


def followed(space: Workspace) -> list[Source]:
    return list(map(Source, _stored().get(str(space.vault.root), ())))


def follow(space: Workspace, source: Source) -> Summary:
    """Import a source now, and from now on. One that cannot be read is not followed."""
    summary = _bring_in(space, source, "import")
    _store(space, [*followed(space), source])
    _set_problem(space, source, None)
    return summary


def stop(space: Workspace, wanted: str) -> Source:
    """Stop following the source with this id or address. What came from it stays."""
    sources = followed(space)
    found = [each for each in sources if wanted in (each.id, each.shown)] or [
        each for each in sources if each == source_of(wanted)
    ]
    if len(found) != 1:
        raise ElroyError("No single followed source has that id or address. List them with: elroy-like follow")
    _store(space, [each for each in sources if each != found[0]])
    _set_problem(space, found[0], None)
    return found[0]


def refresh(space: Workspace, only_calendars: bool = False) -> list[Summary]:
    """Import each source again. One that fails changes nothing, and the next chat and `doctor` tell of it."""
    summaries = []
    for source in (each for each in followed(space) if each.is_calendar or not only_calendars):
        try:
            summaries.append(_bring_in(space, source, "follow"))
            _set_problem(space, source, None)
        except ElroyError as error:
            if _set_problem(space, source, explain(error)) or not only_calendars:
                space.reporter.notice(explain(error))
    return summaries


def refresh_calendars_if_due(space: Workspace) -> None:
    last = last_run.read(space.vault, last_run.FOLLOWING)
    if followed(space) and (not last.at or abs(space.now() - last.at) >= _CALENDARS_EVERY):
        last_run.write(space.vault, last.model_copy(update={"at": space.now()}), last_run.FOLLOWING)
        refresh(space, only_calendars=True)


def problem_of(space: Workspace, source: Source) -> str | None:
    """Why the source's last import failed, if it did."""
    return next((each for each in last_run.read(space.vault, last_run.FOLLOWING).problems if source.id in each), None)


def _bring_in(space: Workspace, source: Source, operation: str) -> Summary:
    try:
        if not source.is_calendar:
            return importing.run(space, Path(source.address), operation=operation, followed=source.id)
        return importing.followed_calendar(
            space, source.address if source.is_url else Path(source.address), source.id, operation
        )
    except (ElroyError, OSError) as error:
        cause = text.shorten(explain(error), 300).rstrip(".")
        raise ElroyError(f"Nothing was changed for {source.shown} ({source.id}): {cause}.") from None


def _set_problem(space: Workspace, source: Source, problem: str | None) -> bool:
    """The record is inside the vault's folder, so it names a URL by its id alone. Returns whether that is news."""
    others = [each for each in last_run.read(space.vault, last_run.FOLLOWING).problems if source.id not in each]
    own = [problem.replace(source.shown, "a calendar") if source.is_url else problem] if problem else []
    return last_run.set_problems(space.vault, last_run.FOLLOWING, sorted([*others, *own]))


def _place() -> Path:
    return config.settings_path().with_name("followed.json")


def _stored() -> dict[str, list[str]]:
    """The addresses, by the path of the vault that follows them."""
    try:
        stored = json.loads(files.decode(_place().read_bytes())) if _place().exists() else {}
        return {
            vault: [address for address in addresses if isinstance(address, str)] for vault, addresses in stored.items()
        }
    except (ValueError, AttributeError, TypeError):
        raise ElroyError(f"{_place()} is damaged. Correct it, or delete it and follow your sources again.") from None


def _store(space: Workspace, sources: list[Source]) -> None:
    stored = _stored() | {str(space.vault.root): list(dict.fromkeys(source.address for source in sources))}
    files.write_atomically(_place(), json.dumps(stored, indent=2).encode(), is_private=True)
