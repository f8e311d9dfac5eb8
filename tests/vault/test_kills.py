"""A kill at any moment loses nothing."""

import subprocess
import sys
from pathlib import Path

import pytest

from elroy_like.memory import store

SCRIPT = Path(__file__).parents[2] / "scripts" / "benchmarks" / "kills.py"


def test_one_kill_in_each_kind_of_work():
    done = subprocess.run([sys.executable, SCRIPT, "--kills", "10", "--seed", "1"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "10 kills, 0 faults" in done.stdout, done.stdout + done.stderr


def test_two_clones_through_failing_writes():
    script = SCRIPT.with_name("two_clones.py")
    done = subprocess.run([sys.executable, script, "--sequences", "6"], capture_output=True, text=True)
    assert "6 sequences, 0 faults" in done.stdout, done.stdout + done.stderr


def test_a_purge_that_ran_out_of_room_still_knows_what_it_shared_with_the_remote():
    command = [sys.executable, SCRIPT.with_name("two_clones.py"), "--sequences", "1", "--seed", "20042"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "1 sequences, 0 faults" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_change_of_several_files_lands_whole_or_not_at_all(me, space, monkeypatch, error):
    note = space.catalogue.resolve_note(me.remember("Ana keeps bees.")["id"])
    unlink = Path.unlink

    def fail_on_the_old_file(path, missing_ok=False):
        if path == space.vault.root / note.path:
            raise error
        unlink(path, missing_ok)

    with monkeypatch.context() as patch, pytest.raises(type(error)):
        patch.setattr(Path, "unlink", fail_on_the_old_file)
        store.archive(space, note)
    me.remember("The next write.")
    places = [str(path.parent.relative_to(me.vault)) for path in me.vault.rglob("*") if "bees" in path.name]
    assert places == ["memories" if isinstance(error, OSError) else "memories/archive"]
    assert not me.git("status", "--porcelain")
    assert not list(me.vault.rglob("*.elroy-tmp"))
