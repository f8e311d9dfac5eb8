"""The packs that a purge writes, checked by git itself."""

import random
import subprocess

import pytest

from elroy_like.vault.git import packs
from elroy_like.vault.git.packs import Folder, Pack
from elroy_like.vault.git.repository import Git

# A folder sorts as if its name ended with a slash, so `a.md` comes before the folder `a` and after the file `a`.
NAMES = ("a", "a.md", "a-b", "a0", "é 北京.md", "line\nbreak", "x" * 200)


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_git_reads_each_version_of_a_folder_as_it_was_written(tmp_path, monkeypatch, algorithm):
    monkeypatch.setattr(packs, "LONGEST_CHAIN", 7)
    monkeypatch.setattr(packs, "_MOST_COPIED", 100)
    subprocess.run(["git", "init", "--quiet", f"--object-format={algorithm}", tmp_path], check=True)
    git, chance = Git(tmp_path), random.Random(1)
    pack, folder, present, versions = Pack(git), Folder(), {}, {}
    for _ in range(120):
        changes = dict.fromkeys(chance.sample(sorted(present), min(len(present), chance.randrange(3))))
        path = "/".join(chance.choices(NAMES, k=chance.randint(1, 3)))
        changes |= {old: None for old in present if old.startswith(f"{path}/") or path.startswith(f"{old}/")}
        changes[path] = (chance.choice(["100644", "100755"]), pack.add("blob", b"%d" % chance.randrange(3)))
        for number in range(chance.randrange(3)):
            changes[f"notes/{chance.randrange(60)}-{number}.md"] = changes[path]
        present = {name: entry for name, entry in (present | changes).items() if entry}
        folder = pack.change(folder, changes)
        versions[folder.hash] = present
    pack.save()

    git.run("fsck", "--full", "--strict")
    git.run("verify-pack", *map(str, git.folder.glob("objects/pack/*.idx")))
    assert {tree: git.tree(tree) for tree in versions} == versions
