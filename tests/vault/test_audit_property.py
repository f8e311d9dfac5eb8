"""Whatever is done to a vault, it lists and recalls the same as a copy of it without `.elroy/`."""

import json
import random
import shutil
from contextlib import closing

import pytest
from auditing import commit, merge
from person import Person

from elroy_like import config
from elroy_like.memory import store
from elroy_like.memory.recall import recalling
from elroy_like.workspace import Workspace

PEOPLE, THINGS = ["Ana", "Tomas", "Ines", "Mika"], ["kayak", "violin", "kettle", "ladder", "牙医"]


def results(space):
    hits = recalling.search(space, "Who has a kayak?", 200)
    listed = sorted((note.id, note.path, note.body) for note in store.live(space))
    return listed, sorted((hit.id, hit.path, hit.text, hit.status, round(hit.score, 2)) for hit in hits)


class RandomUse:
    """The things that a user does to a vault, each with random arguments."""

    def __init__(self, me: Person, space, seed):
        self.me, self.space, self.chance = me, space, random.Random(seed)
        self.count = 0

    def fact(self):
        self.count += 1
        return f"{self.chance.choice(PEOPLE)} has {self.chance.choice(THINGS)} number {100 + self.count}."

    def pick(self, count=1):
        return self.chance.sample(sorted(store.live(self.space), key=lambda note: note.body), count)

    def remember(self):
        note = store.remember(self.space, self.fact()).note
        place = self.me.conversation(f"c{self.count}", "2026-05-16T10:00:00+00:00", note.body, "Noted.")
        with place.open("ab") as file:
            file.write((json.dumps({"type": "mark", "messages": ["m1"], "stated": [note.ref]}) + "\n").encode())

    def edit(self):
        [note] = self.pick()
        self.me.replace(note.path, note.body, self.fact())

    def rename(self):
        self.count += 1
        (self.me.vault / self.pick()[0].path).rename(self.me.vault / f"memories/renamed {self.count}.md")

    def merge(self):
        pair = self.pick(2)
        merge(self.space, [note.id for note in pair], " ".join(note.body for note in pair))

    def forget(self):
        [note] = self.pick()
        self.me.run("forget", *self.chance.choice([[note.id], ["--matching", note.body[-11:]]]), "--yes")
        assert note.body[-11:] not in str(results(self.space))

    def undo(self):
        before = results(self.space)
        result = self.me.run("undo", "--yes", status=None)
        assert result.status == 0 or ("undo" in result.err and results(self.space) == before)

    def revert(self):
        if self.me.git("status", "--porcelain"):
            commit(self.me, "By hand")
        self.me.git("revert", "--no-edit", self.chance.choice(["HEAD", "HEAD~1"]), check=False)
        self.me.git("revert", "--abort", check=False)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_index_never_shows_in_a_result(me, space, tmp_path, seed):
    use = RandomUse(me, space, seed)
    steps = [use.remember, use.edit, use.rename, use.merge, use.forget, use.undo, use.revert] * 2
    use.chance.shuffle(steps)
    for number, step in enumerate(steps):
        while len(store.live(space)) < 3:
            use.remember()
        step()
        copy = shutil.copytree(me.vault, tmp_path / f"copy{number}", ignore=shutil.ignore_patterns(".elroy"))
        with closing(Workspace(config.load(vault=copy))) as fresh:
            fresh.models = space.models  # loading them anew is most of the time
            assert results(fresh) == results(space), step.__name__
