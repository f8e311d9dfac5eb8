"""Connecting a coding agent: adding our hooks to its settings, taking them out again, and finding notes to share."""

import copy
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elroy_like import config, files
from elroy_like.agents.hook import EVENTS, RECALL_EVENTS, flags_for
from elroy_like.errors import ElroyError
from elroy_like.memory import projects, store
from elroy_like.memory.checks import similar
from elroy_like.text import redaction
from elroy_like.vault import changes
from elroy_like.vault.notes import Note
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

_EXAMPLES = (
    "I prefer short answers.",
    "I like small commits, with tests.",
    "I write code in this language and style.",
    "I use this editor, shell and these tools.",
    "Explain the change before you make it.",
)
_ALIKE = 0.33  # the cosine with the nearest of those
_MOST = 8
# For each program: the variable that moves its folder, that folder, and the file.
_SETTINGS_FILES = {
    "claude-code": ("CLAUDE_CONFIG_DIR", ".claude", "settings.json"),
    "codex": ("CODEX_HOME", ".codex", "hooks.json"),
}
_TIMEOUT_SECONDS = 10
_OUR_COMMAND = re.compile(r"elroy[-_]like['\"]?\s(?:.*\s)?hook(?:\s+--\S+)*\s*$", re.DOTALL)


@dataclass(frozen=True)
class ConnectPlan:
    """A change to an agent's settings file."""

    place: Path
    before: bytes | None  # None where there is no file
    after: bytes | None
    command: str = ""
    events: tuple[str, ...] = ()


def plan_adding(program: str, vault: Path, recall_only: bool, sees_all: bool) -> ConnectPlan:
    """Plan to add our hooks. Any of ours that are there already are replaced."""
    place, before = _read(program)
    words = [sys.executable, "-P", "-m", "elroy_like", "--vault", str(vault), "hook"]
    command = shlex.join([*words, *flags_for(recall_only, sees_all)])
    events = RECALL_EVENTS if recall_only else EVENTS
    current = _parse(place, before)
    ours = {"hooks": [{"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}]}
    settings = _without_ours(current)
    for event in events:
        settings.setdefault("hooks", {}).setdefault(event, []).append(ours)
    is_there = sorted(_our_commands(current)) == sorted(_our_commands(settings))
    return ConnectPlan(place, before, before if is_there else _serialised(settings, before), command, events)


def plan_removal(program: str) -> ConnectPlan:
    """Plan to take our hooks out, giving back the file's earlier bytes if nothing else has changed since."""
    place, before = _read(program)
    current = _parse(place, before)
    if (settings := _without_ours(current)) == current:
        return ConnectPlan(place, before, before)
    if _backup_of(place).is_file():
        original = _backup_of(place).read_bytes()
        if _without_empty_events(_parse(_backup_of(place), original)) == _without_empty_events(settings):
            return ConnectPlan(place, before, original)
    return ConnectPlan(place, before, _serialised(settings, before) if settings else None)


def apply(plan: ConnectPlan) -> None:
    """Write the planned file. If removing the hooks would not give back the same bytes, a backup is kept."""
    place, backup = plan.place, _backup_of(plan.place)
    if _bytes_of(place) != plan.before:
        raise changes.conflict(str(place))
    settings = _parse(place, plan.before)
    if plan.events and plan.before is not None and _without_ours(settings) == settings:
        restored = _without_ours(_parse(place, plan.after))
        if not restored or _serialised(restored, plan.after) != plan.before:
            shutil.copy(place, backup)
    if plan.after is None:
        place.resolve().unlink(missing_ok=True)
    else:
        files.write_atomically(place.resolve(), plan.after)
    if not plan.events:
        backup.unlink(missing_ok=True)


def leave_out(folders: Sequence[Path]) -> list[Path]:
    """Add folders to those in which nothing that an agent is told is stored, and return their whole paths."""
    places = [folder.expanduser().resolve() for folder in folders]
    if unusable := next((place for place in places if not place.is_dir() or os.pathsep in str(place)), None):
        raise ElroyError(f"{unusable} is not a folder, or has a {os.pathsep} in its path. Nothing was changed.")
    known = projects.unrecorded_folders(config.load())
    config.save("unrecorded_folders", os.pathsep.join(dict.fromkeys([*known, *map(str, places)])))
    return places


def prepare_for_hooks(space: Workspace) -> None:
    """Download the search models, index the vault and compile the rules for secrets now, since a hook has no time."""
    redaction.scanner()
    space.vectors.refresh()
    _ = space.models.embedder, space.models.reranker


def _read(program: str) -> tuple[Path, bytes | None]:
    variable, folder, name = _SETTINGS_FILES[program]
    place = Path(os.getenv(variable) or Path.home() / folder).expanduser() / name
    return place, _bytes_of(place)


def _bytes_of(place: Path) -> bytes | None:
    return place.read_bytes() if place.exists() else None


def _backup_of(place: Path) -> Path:
    return place.with_name(f"{place.name}.before-elroy-like")


def _parse(place: Path, data: bytes | None) -> dict[str, Any]:
    step = "Nothing was changed. Correct the file and try again."
    try:
        settings = json.loads(files.decode(data or b"", "strict").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise ElroyError(f"{place} is not JSON in UTF-8 ({error}). {step}") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in EVENTS):
        raise ElroyError(f"{place} should hold an object whose `hooks` gives a list for each event. {step}")
    return dict(settings)


def _handlers(group: object) -> list[Any]:
    return group["hooks"] if isinstance(group, dict) and isinstance(group.get("hooks"), list) else []


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and bool(_OUR_COMMAND.search(str(handler.get("command"))))


def _our_commands(settings: dict[str, Any]) -> list[tuple[str, str]]:
    """Each of our hooks, with its event."""
    groups = [(event, group) for event in EVENTS for group in settings.get("hooks", {}).get(event, [])]
    return [(event, hook["command"]) for event, group in groups for hook in _handlers(group) if _is_ours(hook)]


def _without_ours(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings without our hooks. A group, an event or `hooks` goes too if nothing else is left in it."""
    left = copy.deepcopy(settings)
    for event in dict(_our_commands(settings)):
        groups = left["hooks"][event]
        for group in [group for group in groups if any(map(_is_ours, _handlers(group)))]:
            group["hooks"] = [handler for handler in group["hooks"] if not _is_ours(handler)]
            if not group["hooks"]:
                groups.remove(group)
        if not groups:
            del left["hooks"][event]
        if not left["hooks"]:
            del left["hooks"]
    return left


def _without_empty_events(settings: dict[str, Any]) -> dict[str, Any]:
    return settings | {"hooks": {event: groups for event, groups in settings.get("hooks", {}).items() if groups}}


def _serialised(settings: dict[str, Any], like: bytes | None) -> bytes:
    """The settings as JSON, with the indentation, line ends and encoding of the file `like`."""
    old = files.decode(like or b"\n")
    indent = indented[1] if (indented := re.search(r'\n([ \t]+)"', old)) else "  "
    is_escaped = old.isascii() and "\\u" in old
    content = json.dumps(settings, indent=indent, ensure_ascii=is_escaped) + ("\n" if old.endswith("\n") else "")
    return changes.encode_like(like or b"", content)


def likely_notes(space: Workspace) -> list[Note]:
    """Standing instructions and the like, among the private notes of no project. The user decides on each."""
    short = [note for note in store.live(space) if similar.is_comparable(note) and not similar.is_long(note)]
    notes = [note for note in short if not (note.projects or note.is_shared)]
    ids, vectors = space.vectors.of_items([note.id for note in notes])
    if not ids:
        return []
    cosines = dict(zip(ids, (vectors @ space.models.embedder.embed(list(_EXAMPLES)).T).max(axis=1), strict=True))
    likely = [note for note in notes if note.get("type").lower() == "instruction" or cosines.get(note.id, 0) >= _ALIKE]
    return sorted(likely, key=lambda note: -cosines.get(note.id, 0))[:_MOST]


def share(space: Workspace, note: Note) -> Receipt:
    plan = changes.revise(space.vault.root, note, space.now(), {"shared": True})
    return store.save(space, "update", "Share", plan).receipt
