"""Telling which project a folder is, and which names in the vault stand for it.

A project's id is its repository's origin, such as `github.com/north/api`, or else its path. A note may also have a bare
name, such as `api`. That belongs to the first repository of the name that is seen, as `projects.jsonl` records.
"""

import json
import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from elroy_like import files, text
from elroy_like.config import Settings
from elroy_like.errors import ElroyError
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.notes import name_key
from elroy_like.vault.vault import PROJECTS
from elroy_like.workspace import Workspace

_URL = re.compile(r"\w[\w+]*://(?:[^/]*@)?([^/:]+)(?::\d*)?/+(.+)|(?:[^/@]*@)?([^/:]{2,}):(?!//)/*(.+)")
# What GitHub, Azure DevOps and Bitbucket put into only one form of a repository's URL.
_OF_ONE_FORM = re.compile(r"^(?:ssh|www|altssh)\.|/(?:v3|_git|scm)(?=/.)")
_MOST_LOCAL_CLONES = 4  # in a chain of origins


@dataclass(frozen=True)
class Project:
    id: str
    checkout: str | None = None  # the name of the repository's folder, or None for a plain folder

    @property
    def name(self) -> str:
        return short_name(self.id)


def short_name(project: str) -> str:
    return project.rpartition("/")[2] or project


def of_folder(folder: str | Path, clones: int = _MOST_LOCAL_CLONES) -> Project:
    """The project of the repository that holds a folder, or of the folder itself."""
    place = Path(os.path.realpath(folder))
    # Some people keep their settings in a repository at the top of their home. It is not the project of all below it.
    tops = [top for top in (place, *place.parents) if top == place or top != Path.home()]
    top = next((top for top in tops if os.path.exists(top / ".git")), None)
    if not top:
        return Project(_storable(place.as_posix()))
    if not (top / ".git").is_dir():  # A work tree goes by the repository that it belongs to.
        shared = (top / _git(top, "rev-parse", "--git-common-dir")).resolve()
        if (top / _git(top, "rev-parse", "--git-dir")).resolve() != shared:
            top = shared.parent if shared.name.startswith(".") else shared
    checkout, origin = _storable(top.name.removesuffix(".git")), _git(top, "remote", "get-url", "origin")
    if remote := id_of_url(origin):
        return Project(remote, checkout)
    source = (top / origin.removeprefix("file://").removesuffix("/.git")).resolve()
    if origin and clones and os.path.exists(source / ".git"):
        return Project(of_folder(source, clones - 1).id, checkout)
    return Project(_storable(source.as_posix().removesuffix(".git")), checkout)


def id_of_url(url: str) -> str | None:
    """The id that all forms of a remote repository's URL share. It never holds the user name or token in the URL."""
    if not (match := _URL.fullmatch(url.strip())):
        return None
    whole = "/".join(filter(None, match.groups())).lower()
    return _storable(_OF_ONE_FORM.sub("", whole.rstrip("/").removesuffix(".git")))


def unrecorded_folders(settings: Settings) -> list[str]:
    """The folders that the user has left out, as the setting spells them."""
    return [folder for folder in (settings.unrecorded_folders or "").split(os.pathsep) if folder]


def is_recorded(settings: Settings, folder: str) -> bool:
    """Whether what is said to an agent in this folder may be stored."""
    left_out = unrecorded_folders(settings)
    place = Path(os.path.realpath(folder))
    return not (folder and any(place.is_relative_to(os.path.realpath(os.path.expanduser(top))) for top in left_out))


def names_of(space: Workspace, project: Project, claims: bool = True) -> list[str]:
    """All that stands for the project in the vault. What is stored for it from now on gets the first.

    With `claims`, a repository takes the bare names that fit it, if they are in use and no other has taken them.
    """
    owner = files.digest(name_key(project.id))[:16]
    names = {name_key(project.checkout), name_key(project.name)} if project.checkout else set()
    if claims and (free := names - _owners(space).keys()):
        with suppress(ElroyError, OSError):  # A vault that cannot be written gives the name to none.
            _claim(space, free & space.catalogue.project_ids(), owner)
    return [*(name for name, known in _owners(space).items() if known == owner), project.id]


def named(space: Workspace, typed: str | None) -> str | None:
    """The project that the user means by a name: that of the working folder, or else the one that the vault knows."""
    if not (wanted := name_key(typed or "")):
        return None
    with suppress(OSError):
        here = of_folder(Path.cwd())
        if f"/{name_key(here.id)}".endswith(f"/{wanted}") or wanted == name_key(here.checkout or ""):
            return names_of(space, here)[0]
    known = space.catalogue.project_ids()
    fitting = sorted(key for key in known if key.endswith(f"/{wanted}"))
    if wanted in known or not fitting:
        return typed
    if len(fitting) > 1:
        raise ElroyError(f"{typed} may be {' or '.join(fitting)}. Give more of the name, or run this in its folder.")
    return fitting[0]


def fields_for(project: str | None) -> dict[str, object]:
    """The header fields for a project. A name with a comma goes in a list, or it would be read as two."""
    whole = text.shorten(project or "", 1000)
    name = short_name(whole)
    return {"project": [name] if "," in name else name or None, "project_id": whole if whole != name else None}


def _owners(space: Workspace) -> dict[str, str]:
    """For each bare name that a repository has taken, a digest of that repository's id. The first line counts."""
    owners: dict[str, str] = {}
    with suppress(FileNotFoundError):
        for line in files.decode((space.vault.root / PROJECTS).read_bytes()).splitlines():
            with suppress(ValueError, TypeError, KeyError):
                entry = json.loads(line)
                owners.setdefault(str(entry["name"]), str(entry["repository"]))
    return owners


def _claim(space: Workspace, names: set[str], owner: str) -> None:
    if not names:
        return
    place = space.vault.root / PROJECTS
    with space.vault.lock():
        old = place.read_bytes() if place.exists() else None
        added = [json.dumps({"name": name, "repository": owner}, ensure_ascii=False) for name in sorted(names)]
        content = "\n".join([*files.decode(old or b"").splitlines(), *added, ""]).encode()
        edit = Edit(PROJECTS, content, None if old is None else files.digest(old))
        space.apply(Change("init", "Tie a project's name to its repository", (edit,)))


def _git(folder: Path, *arguments: str) -> str:
    """What git answers in that folder, or nothing. These commands only read, so it does not matter who owns it."""
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    command = ["git", "-C", str(folder), "-c", "safe.directory=*", *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment)
    return "" if done.returncode else os.fsdecode(done.stdout).strip()


def _storable(name: str) -> str:
    return text.shorten(name.encode(errors="replace").decode(), 1000)
