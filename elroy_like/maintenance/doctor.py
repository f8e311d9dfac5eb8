"""Checking a vault and its surroundings, and repairing what is safe to repair. Models are tried only on request."""

import json
import os
import shlex
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from elroy_like import clock, config, model_cache, text
from elroy_like.config import Settings
from elroy_like.errors import ElroyError, ModelError, explain
from elroy_like.index.database import DamagedError
from elroy_like.index.watcher import Watcher
from elroy_like.maintenance import last_run, timers
from elroy_like.models import converting, interface
from elroy_like.models.converting import size_in_words
from elroy_like.models.interface import Question, ToolSpec
from elroy_like.models.learning import Said, Stretch
from elroy_like.report import Reporter
from elroy_like.vault import changes, writing
from elroy_like.vault.git.repository import PURGE_CUT_OFF, Busy, Git, GitError, RepositoryError
from elroy_like.vault.notes import CONFLICT_MARK, CONFLICTED, MARKERS
from elroy_like.vault.vault import SUFFIXES, Vault
from elroy_like.workspace import Workspace, is_lost

_MIN_FREE_BYTES = 50_000_000
_OTHERS_MODE = 0o077  # the permissions of all but the owner
_LEFTOVER_SECONDS = 60
_CLOCK_SLACK_SECONDS = 600
_FSCK = ("fsck", "--no-dangling", "--no-progress")
# For each operation that git may be in the middle of: the command that finishes it, and the one that gives it up.
_WAYS_OUT = {
    Busy.MERGE: ("commit", "merge --abort"),
    Busy.REBASE: ("rebase --continue", "rebase --abort"),
    Busy.CHERRY_PICK: ("commit", "cherry-pick --abort"),
    Busy.REVERT: ("commit", "revert --abort"),
}
Confirm = Callable[[str], bool]
_TEXT = {"type": "string"}
_ARGUMENTS = {"name": _TEXT, "entries": {"type": "array", "items": _TEXT}}
_TOOL = ToolSpec(
    "add_to_list", "Put entries on a named list.", {"type": "object", "properties": _ARGUMENTS, "required": ["name"]}
)


@dataclass(frozen=True)
class Diagnosis:
    check: str
    state: Literal["problem", "repaired", "note"]  # a note only informs
    message: str


class _NoticeCollector(Reporter):
    def __init__(self) -> None:
        self.notices: list[str] = []

    def notice(self, text: str) -> None:
        self.notices.append(text)


def examine(vault_flag: Path | None, confirm: Confirm) -> list[Diagnosis]:
    """Run every check. `confirm` is asked before any repair that could harm. A check that fails is a finding too."""
    try:
        settings = config.load(vault=vault_flag)
    except (ElroyError, OSError) as error:
        return [Diagnosis("settings", "problem", explain(error))]
    vault = Vault(settings.vault)
    if not any((vault.root / name).exists() for name in ("elroy.toml", ".elroy")):
        step = "If you moved it: elroy-like config vault PATH. To make one: elroy-like init"
        return [
            Diagnosis("vault", "problem" if is_lost(settings) else "note", f"There is no vault at {vault.root}. {step}")
        ]
    with closing(vault):
        found = _attempt("disk", partial(_disk, vault)) + _attempt("vault", partial(_git_and_manifest, vault))
    if any(finding.check == "vault" and finding.state == "problem" for finding in found):
        return found
    with closing(Workspace(settings, _NoticeCollector())) as space:
        checks: dict[str, Callable[[], Iterator[Diagnosis]]] = {
            "git": partial(_git_state, space.vault, confirm),
            "history": partial(_history, space.vault),
            "leftovers": partial(_leftovers, space.vault),
            "index": partial(_index, space),
            "files": partial(_files, space),
            "watching": partial(_watching, space.vault),
            "timers": _timers,
            "models": partial(_models, settings),
            "clock": partial(_clock, space.vault),
        }
        return found + [finding for name, check in checks.items() for finding in _attempt(name, check)]


def _attempt(name: str, check: Callable[[], Iterator[Diagnosis]]) -> list[Diagnosis]:
    found: list[Diagnosis] = []
    try:
        found.extend(check())
    except RepositoryError as error:
        found.append(Diagnosis(name, "problem", f"{error.cause}. See docs/troubleshooting.md, A damaged repository."))
    except (ElroyError, OSError) as error:
        found.append(Diagnosis(name, "problem", explain(error)))
    return found


def _disk(vault: Vault) -> Iterator[Diagnosis]:
    if (free := shutil.disk_usage(vault.root).free) < _MIN_FREE_BYTES:
        yield Diagnosis("disk", "problem", f"The disk is full: {free // 10**6} MB are left. Free some space.")
    places = [vault.root, *(vault.root / name for name in (".git", ".git/objects", ".elroy", *SUFFIXES))]
    if read_only := [place for place in places if place.exists() and not os.access(place, os.W_OK)]:
        step = f"Remount it writable, or run: chmod -R u+w {shlex.quote(str(read_only[0]))}"
        yield Diagnosis("disk", "problem", f"{read_only[0]} is read-only, so nothing can be saved there. {step}")
    elif vault.root.stat().st_mode & _OTHERS_MODE:
        with suppress(OSError):  # some file systems have no modes
            vault.root.chmod(0o700)
        if not vault.root.stat().st_mode & _OTHERS_MODE:
            yield Diagnosis("disk", "repaired", "Other users could open the vault. Now only you can.")


def _git_and_manifest(vault: Vault) -> Iterator[Diagnosis]:
    vault.git.require()
    if (vault.root / "elroy.toml").exists():
        vault.read_manifest()
    for link in (vault.root / name for name in SUFFIXES if (vault.root / name).is_symlink()):
        folder = shlex.quote(str(link.resolve()))
        step = f"Put the folder itself in the link's place, or remove the link and run: elroy-like import {folder}"
        yield Diagnosis("links", "problem", f"{link} is a link, so its notes cannot be changed or synced. {step}")
    if made := vault.open():
        yield Diagnosis("vault", "repaired", made)
    if outer := next((folder for folder in vault.root.parents if (folder / ".git").exists()), None):
        advice = "We never touch that one; list the vault in its .gitignore, so that it is not published with it."
        yield Diagnosis("vault", "note", f"The vault is inside another git repository, {outer}. {advice}")


def _git_state(vault: Vault, confirm: Confirm) -> Iterator[Diagnosis]:
    git, command = vault.git, f"git -C {shlex.quote(str(vault.root))}"
    git.busy()  # waits a moment, so that a running git's lock is not taken for a stale one
    for lock in sorted(git.folder.rglob("*.lock")):
        name = f".git/{lock.relative_to(git.folder)}"
        # An editor that was opened by `git commit` holds the lock for as long as it likes.
        if confirm(f"{name} blocks commits. If no other git program is running, delete it?"):
            lock.unlink(missing_ok=True)
            yield Diagnosis("git", "repaired", f"Deleted the stale {name}.")
        else:
            step = "If no other git program is running, delete it with: elroy-like doctor --yes"
            yield Diagnosis("git", "problem", f"{name} blocks commits. {step}")
    busy = None if (git.folder / "index.lock").exists() else git.busy()
    if_refused = ""
    if any((vault.state / "uncommitted").glob("*.json")):
        if_refused = f" If git objects to a changed file, copy it elsewhere and run `{command} restore FILE`."
    if busy in _WAYS_OUT:
        finish, abort = _WAYS_OUT[busy]
        step = f"Finish it with `{command} {finish}`, or give it up with `{command} {abort}`."
        yield Diagnosis("git", "problem", f"Changes are saved but not committed, since {busy}. {step}{if_refused}")
    elif busy is Busy.DETACHED:
        latest = ("--count=1", "--sort=-committerdate")
        branch = git.run("for-each-ref", *latest, "--format=%(refname:short)", "refs/heads")
        step = f"Go back with `{command} switch {shlex.quote(branch.strip() or 'main')}`.{if_refused}"
        yield Diagnosis(
            "git", "problem", f"Changes are saved but not committed: HEAD is detached, on no branch. {step}"
        )
    if git.purge_was_cut_off():
        yield Diagnosis("git", "problem", f"{PURGE_CUT_OFF} If it was sync --adopt-remote, run that again.")
    elsewhere = git.run("config", "--local", "core.worktree", check=False).strip()
    if elsewhere and (git.folder / elsewhere).resolve() != vault.root:
        git.run("config", "--local", "--unset", "core.worktree")
        yield Diagnosis("git", "repaired", f"The vault was moved, and git still looked for it at {elsewhere}.")


def _replace_git_index(git: Git) -> None:
    """Make git's index anew. If the repository is damaged without it too, this raises and the index stays."""
    index, aside = git.folder / "index", git.folder / ".index.elroy-tmp"
    with suppress(FileNotFoundError):
        index.replace(aside)  # Newer versions of fsck read it even if GIT_INDEX_FILE names another.
    try:
        git.run(*_FSCK)
        git.run("read-tree", "HEAD")
    except BaseException:
        with suppress(FileNotFoundError):
            aside.replace(index)
        raise
    aside.unlink(missing_ok=True)


def _history(vault: Vault) -> Iterator[Diagnosis]:
    git = vault.git
    if not os.access(git.folder, os.W_OK) or (git.folder / "index.lock").exists() or git.busy():
        return
    with vault.lock():
        try:
            git.run(*_FSCK)
        except GitError:
            _replace_git_index(git)
            yield Diagnosis(
                "history", "repaired", "Git's own index was damaged, and was made anew from the last commit."
            )
        for entry in (vault.state / "uncommitted").glob("*.json"):
            try:
                json.loads(entry.read_bytes())
            except ValueError:
                entry.unlink()
                yield Diagnosis("history", "repaired", "A waiting commit's message was damaged. Its files are kept.")
        if made := writing.commit_deferred(vault):
            yield Diagnosis("history", "repaired", f"Made the commits that were waiting for git: {made}.")
    for place, cause in writing.untracked(vault).items():
        yield Diagnosis("history", "problem", writing.describe_untracked(place, cause))


def _leftovers(vault: Vault) -> Iterator[Diagnosis]:
    if not os.access(vault.root, os.W_OK):
        return
    with vault.lock():
        found = [path for path in vault.root.rglob(".*.elroy-tmp") if path.is_file()]
        old = [path for path in found if time.time() - path.lstat().st_mtime > _LEFTOVER_SECONDS]
        for path in old:
            path.unlink()
    if old:
        yield Diagnosis("leftovers", "repaired", f"Deleted the temporary files of interrupted writes: {len(old)}.")


def _index(space: Workspace) -> Iterator[Diagnosis]:
    database = space.catalogue.database
    try:
        with database.open() as connection:
            is_whole = connection.execute("PRAGMA quick_check").fetchone()[0] == "ok"
    except DamagedError:
        is_whole = False
    if not is_whole:
        database.delete()
        space.catalogue.refresh()
        yield Diagnosis("index", "repaired", "The index was damaged, and was rebuilt from the files.")
    if converting.folder_for(space.models.embedder_name).exists():
        space.models.may_download = False
        space.vectors.refresh()


def _files(space: Workspace) -> Iterator[Diagnosis]:
    for path, problem in space.catalogue.problems().items():
        state: Literal["note", "problem"] = "note" if changes.is_lost_line(path, problem) else "problem"
        yield Diagnosis("files", state, changes.describe_problem(path, problem))
    notes = space.catalogue.notes()
    ids = {note.id for note in notes}
    for note in notes:
        if not note.problem and MARKERS.search(note.body) and "```" not in note.body:
            yield Diagnosis("files", "problem", changes.describe_problem(note.path, CONFLICTED))
        elif CONFLICT_MARK.search(note.path) and note.status in ("active", "open") and not note.get("updated_at"):
            step = "If the first is still there, keep one of the two. Otherwise rename this one."
            yield Diagnosis("files", "note", f"{note.path} is a conflict's second version. {step}")
        elif note.get("id") != note.id and note.get("id") in ids:
            yield Diagnosis("files", "note", f"{note.path} has another note's id, so it goes by {note.id}.")
    if pending := sum(note.status == "pending" for note in notes):
        yield Diagnosis("files", "note", f"Memories that wait for you: {pending}. Settle them with: elroy-like review")
    if outside := space.vault.outside_notes():
        listed = text.shorten(", ".join(str(path.relative_to(space.vault.root)) for path in outside[:20]), 100)
        yield Diagnosis("files", "note", f"These are outside memories/, agenda/ and documents/, and not read: {listed}")
    if misnamed := space.vault.misnamed_notes():
        listed = text.shorten(", ".join(str(path.relative_to(space.vault.root)) for path in misnamed[:20]), 100)
        yield Diagnosis("files", "note", f"These are not read, since their names do not end in .md: {listed}")
    for job, problem in last_run.failures(space.vault):
        yield Diagnosis(job.name, "problem", problem)


def _timers() -> Iterator[Diagnosis]:
    for problem in timers.stranded():
        yield Diagnosis("timers", "problem", problem)


def _watching(vault: Vault) -> Iterator[Diagnosis]:
    collector, started = _NoticeCollector(), threading.Event()
    watcher = Watcher(vault.root, started.set, collector)
    watcher.start()
    started.wait(10)
    watcher.stop(10)
    for notice in collector.notices:
        step = "On Linux, raise fs.inotify.max_user_watches and max_user_instances with sysctl."
        yield Diagnosis("watching", "note", f"{notice} {step}")


def _models(settings: Settings) -> Iterator[Diagnosis]:
    from elroy_like.models import hub

    chat_models = dict.fromkeys((settings.chat_model, settings.fast_or_chat_model))
    local = [name.removeprefix("local/") for name in chat_models if config.is_embedded(name)]
    for name in (settings.embedder, *local):
        is_converted, known = converting.folder_for(name).exists(), converting.sizes_of(name)
        if not is_converted and not hub.find(name):
            size, disk = (f" ({size_in_words(known.download)})", f" {known.disk_in_words()}") if known else ("", "")
            cause = f"{name} is not downloaded yet{size}, so its first use needs the network."
            yield Diagnosis("models", "note", cause + disk)
        elif is_converted and known and (folder := model_cache.hub_folder(name, model_cache.hub_cache())).exists():
            cause = f"{name} runs from its converted copy ({size_in_words(known.converted)})."
            step = f"Unless another program uses its download, delete it to free up to {size_in_words(known.download)}"
            yield Diagnosis("models", "note", f"{cause} {step}: {folder}")


def _clock(vault: Vault) -> Iterator[Diagnosis]:
    stamps = vault.git.run("log", "-20", "--format=%ct", check=False).split()
    ahead = max(map(int, stamps), default=0) - clock.now().timestamp()
    if ahead > _CLOCK_SLACK_SECONDS:
        cause = f"The clock is {ahead / 3600:,.1f} hours behind a recent commit, so it has jumped or was wrong then."
        yield Diagnosis("clock", "note", f"{cause} Check the system's time: reminders and expiry go by it.")


def examine_models(space: Workspace) -> Iterator[Diagnosis]:
    """Try each thing that the models must do, and yield a finding for each."""
    models = space.models

    def answers() -> None:
        reply, _ = interface.collect_reply(models.chat.stream(interface.request("chat", "Say hello.")))
        if not reply:
            raise ModelError("Its reply was empty. Choose another model.")

    def calls_tools() -> None:
        request = interface.request("chat", "Put tea on my shopping list.", tools=[_TOOL])
        _, calls = interface.collect_reply(models.chat.stream(request))
        if _TOOL.name not in [call.name for call in calls]:
            raise ModelError("It cannot act for you. For llama.cpp, add --jinja; otherwise choose another model.")

    def learns() -> None:
        if not models.fast.learn(Stretch([Said("m1", "user", "I love green tea.", is_new=True)])).proposals:
            raise ModelError("It cannot learn. Set fast_model to another model.")

    def filters() -> None:
        models.fast.judge("filter", [Question("Note: I like tea.")], "Message: What should I drink?", urgent=True)

    name, fast = space.settings.chat_model, space.settings.fast_or_chat_model
    first = _tried(name, "answer", answers)
    yield first
    if first.state != "problem":
        yield _tried(name, "call tools", calls_tools)
    if first.state != "problem" or fast != name:
        yield _tried(fast, "learn", learns)
        yield _tried(fast, "filter what is recalled", filters)


def _tried(name: str, ability: str, attempt: Callable[[], None]) -> Diagnosis:
    started = time.monotonic()
    try:
        attempt()
    except ElroyError as error:
        return Diagnosis("model", "problem", f"{name} did not {ability}. {explain(error)}")
    return Diagnosis("model", "note", f"{name} can {ability} ({time.monotonic() - started:.1f} s).")
