"""Two clones of a vault, and the bare repository between them."""

import subprocess

from person import Person


def clone(me, remote):
    me.run("sync", remote.vault)
    subprocess.run(["git", "clone", "--quiet", remote.vault, me.vault.with_name("other")], check=True)
    return Person(me.vault.with_name("other"))


def converge(me, other):
    """`other` is the one that merges."""
    me.run("sync")
    merged = other.run("sync")
    me.run("sync")
    assert me.git("rev-parse", "HEAD") == other.git("rev-parse", "HEAD")
    for person in (me, other):
        assert not person.git("status", "--porcelain")
        assert not person.git("grep", "-l", "^<<<<<<<", check=False)
    return merged
