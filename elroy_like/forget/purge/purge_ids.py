"""The id that a purge adds to `purges` in `elroy.toml`, by which `sync` knows a clone that has the old history.

The id ends with a stamp of the last commit that this clone shared with its remote. From it another clone can tell which
of its own changes the purge had before it, and which it has to set aside. If that clone has purged too, its commits
have new hashes, so a purge leaves a list of the stamps that the shared ones had.
"""

import secrets
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from elroy_like import files
from elroy_like.vault.changes import Edit
from elroy_like.vault.git.repository import Git
from elroy_like.vault.vault import Vault

FORMER_STAMPS = "elroy-former-stamps"  # in git's folder
_MOST_FORMER = 5000
_HASH_DIGITS = 4  # too few to confirm a guess at what the commit held


def edit(vault: Vault) -> Edit:
    """The edit that adds a new purge id to `elroy.toml`."""
    import tomlkit

    shared = _last_synced(vault.git)
    stamps = _stamps(vault.git, "-1", shared) if shared else {}
    data = (vault.root / "elroy.toml").read_bytes()
    manifest = tomlkit.parse(files.decode(data))
    manifest["purges"] = [*vault.purges(), "-".join([secrets.token_hex(8), *stamps])]
    return Edit("elroy.toml", manifest.as_string().encode(), files.digest(data))


def last_shared(git: Git, purge_id: str) -> str | None:
    """The latest commit of this clone's that the purging clone had too. None if the id does not tell."""
    if not (stamp := purge_id.partition("-")[2]):
        return None
    former = _former_stamps(git)
    # A commit that we lack is later than our last sync.
    return (former | _stamps(git, "HEAD")).get(stamp) or _last_synced(git) or next(iter(former.values()), None)


def record_shared_commits(git: Git) -> None:
    """List the commits shared with the remote, latest first. It outlasts the remote's refs."""
    shared = _last_synced(git)
    _record(git, (_stamps(git, f"-{_MOST_FORMER}", "--topo-order", shared) if shared else _former_stamps(git)).items())


@contextmanager
def changing_hashes(git: Git, new_hashes: Mapping[str, str]) -> Iterator[None]:
    """While the refs move, the list has each commit's old hash and its new one, so that a kill cannot outdate it."""
    old = _former_stamps(git)
    new = {stamp: new_hashes.get(commit, commit) for stamp, commit in old.items()}
    _record(git, [(stamp, side[stamp]) for stamp in old for side in (old, new)])
    yield
    _record(git, new.items())


def _record(git: Git, rows: Collection[tuple[str, str]]) -> None:
    if rows:
        files.write_atomically(
            git.folder / FORMER_STAMPS, "".join(f"{stamp} {commit}\n" for stamp, commit in rows).encode()
        )


def _former_stamps(git: Git) -> dict[str, str]:
    place = git.folder / FORMER_STAMPS
    if not place.exists():
        return {}
    ours = set(git.run("rev-list", "HEAD").split())  # A purge that was cut off may have left hashes that are no more.
    return {stamp: commit for stamp, commit in map(str.split, place.read_text().splitlines()) if commit in ours}


def _last_synced(git: Git) -> str | None:
    """The last commit shared with the remote. The fork point holds even after a `git fetch` of a rewritten history."""
    for options in (("--fork-point", "@{upstream}"), ("HEAD", "@{upstream}")):
        if commit := git.run("merge-base", *options, check=False).strip():
            return commit
    return None


def _stamps(git: Git, *revisions: str) -> dict[str, str]:
    rows = map(str.split, git.run("rev-list", "--timestamp", *revisions).splitlines())
    return {f"{time}-{commit[:_HASH_DIGITS]}": commit for time, commit in rows}
