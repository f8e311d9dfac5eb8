"""The work that the kill script interrupts. Each scene sets a vault up, has one command killed, and checks."""

import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import closing

import bench
from kill_rig import Rig, expect

from elroy_like import config
from elroy_like.errors import ElroyError, explain
from elroy_like.memory.learn import run as learning
from elroy_like.report import Reporter
from elroy_like.workspace import Workspace

_STATEMENTS = ("I own a red kayak.", "My sister Ines teaches violin.", "I am allergic to shellfish.")


class _Printing(Reporter):
    def notice(self, text: str) -> None:
        print(text, file=sys.stderr)


def write(rig: Rig) -> None:
    if "path" in rig.kill(rig.command("remember", "The boiler is out.", "--json")):
        rig.facts.add("The boiler is out.")
    rig.check()
    expect(not rig.git("status", "--porcelain"), "a saved note was never committed")


def chat(rig: Rig) -> None:
    was_answered = "Noted" in rig.kill(rig.command("ask", "Thank you."))
    rig.check()
    logged = "".join(path.read_text() for path in rig.vault.glob("conversations/**/*.jsonl"))
    expect("Thank you." in logged or not was_answered, "a message that was answered is not in the log")


def index(rig: Rig) -> None:
    facts = bench.sentences(40)
    bench.write_notes(rig.vault, facts)
    rig.facts.update(facts)
    rig.kill(rig.command("recall", facts[7], "--kind", "memory"))
    live = rig.check()
    hits = json.loads(rig.run("recall", facts[7], "-k", "99", "--json"))
    expect(hits[0]["text"] == facts[7] and len(hits) == len(live), "recall does not find every note")


def learn(rig: Rig) -> None:
    def work() -> None:
        try:
            with closing(Workspace(config.load(vault=rig.vault), _Printing())) as space:
                learning.learn(space)
        except (ElroyError, OSError) as error:
            print(explain(error), file=sys.stderr)
            sys.exit(1)

    _converse(rig, _STATEMENTS)
    rig.kill(work)
    rig.check()
    rig.call(work, "learning")
    _expect_once(rig, _STATEMENTS)


def nightly(rig: Rig) -> None:
    facts = bench.sentences(4)
    for prefix in ("a", "b"):
        bench.write_notes(rig.vault, facts, prefix)
    rig.facts.update(facts)
    rig.kill(rig.command("nightly"))
    rig.check()
    rig.run("nightly")
    _expect_once(rig, facts)


def forget(rig: Rig) -> None:
    facts = _victims(rig)
    was_told = "commit" in rig.kill(rig.command("forget", "--matching", "kestrel", "--yes", "--json"))
    left = set(facts).intersection(rig.check())
    expect(not left or (len(left) == len(facts) and not was_told), "it was forgotten in part")
    if not left:
        rig.run("undo", "--yes")  # the check's own note
        rig.run("undo", "--yes")
        _expect_once(rig, facts)


def undo(rig: Rig) -> None:
    facts = _victims(rig)
    commit = json.loads(rig.run("forget", "--matching", "kestrel", "--yes", "--json"))["commit"]
    was_told = "commit" in rig.kill(rig.command("undo", "--yes", "--json"))
    if not set(facts).intersection(rig.check()):
        expect(not was_told, "an undo that was acknowledged did not hold")
        rig.run("undo", commit, "--yes")
    _expect_once(rig, facts)


def purge(rig: Rig) -> None:
    _converse(rig, ["I saw a kestrel.", "I like plums."])
    rig.write("memories/birds.md", "Swifts nest here.\nSo does a kestrel.")
    _victims(rig)
    edited = rig.remember("Tomas sings.")["path"]
    rig.facts ^= {"Tomas sings.", "Tomas sings bass."}
    rig.write(edited, (rig.vault / edited).read_text().replace("sings", "sings bass"))
    arguments = ("forget", "--matching", "kestrel", "--purge", "--yes")
    was_told = "Found nowhere" in rig.kill(rig.command(*arguments))
    rig.check()
    if not was_told:
        rig.run(*arguments)
    stored = [bytes(path) + path.read_bytes() for path in rig.vault.rglob("*") if path.is_file()]
    stored.append(rig.git("cat-file", "--batch-all-objects", "--batch"))
    expect(not any(b"kestrel" in data.lower() for data in stored), "the purged word is still there")
    expect(b"Remember: Tomas sings." in rig.git("log", "--", edited), "another note lost its history")
    expect(b"bass" in rig.git("diff"), "an uncommitted edit is no longer one")
    expect(any(b"I like plums." in data for data in stored), "another message was lost")
    rig.facts.add("Swifts nest here.")
    rig.check()


def bring_in(rig: Rig) -> None:
    facts = bench.sentences(30)
    bench.write_notes(rig.folder / "source", facts)
    arguments = ("import", str(rig.folder / "source" / "memories"))
    rig.kill(rig.command(*arguments))
    rig.check()
    rig.run(*arguments)
    _expect_once(rig, facts)


def sync(rig: Rig) -> None:
    remote, other = rig.folder / "remote.git", rig.folder / "other"
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", remote], check=True)
    rig.run("sync", str(remote))
    rig.git("clone", "--quiet", str(remote), str(other))
    facts = bench.sentences(10)
    bench.write_notes(other, facts)
    talk = "".join(json.dumps({"id": f"m{n}", "text": words}) + "\n" for n, words in enumerate(bench.sentences(400)))
    (other / "conversations").mkdir()
    (other / "conversations/long.jsonl").write_text(talk)
    rig.call(rig.command("sync", vault=other), "the other clone's sync")
    rig.write("memories/here.md", "Written here by hand.")
    rig.facts.add("Written here by hand.")
    rig.kill(rig.command("sync"))
    rig.check()
    rig.run("sync")
    _expect_once(rig, facts)
    expect((rig.vault / "conversations/long.jsonl").read_text() == talk, "a conversation is not whole")
    expect(rig.git("log", "--format=%s").count(b"by hand") == 2, "something else was taken for a hand edit")
    expect(rig.git("rev-parse", "HEAD") == rig.git(f"--git-dir={remote}", "rev-parse", "main"), "the remote differs")


def _victims(rig: Rig) -> list[str]:
    """Committed notes that share a word."""
    facts = [f"Kestrel number {number} has a ring." for number in range(6)]
    bench.write_notes(rig.vault, facts, "k")
    rig.git("add", "--all")
    rig.git("-c", "user.name=Test", "-c", "user.email=test@localhost", "commit", "--quiet", "-m", "Add the kestrels")
    return facts


def _converse(rig: Rig, said: Sequence[str]) -> None:
    records = [
        {"type": "message", "id": f"m{n}", "role": "user", "at": "2026-05-16T10:00:00+00:00", "text": words}
        for n, words in enumerate(said)
    ]
    rig.write("conversations/2026-05-16-aaaaaa.jsonl", "".join(json.dumps(record) + "\n" for record in records))


def _expect_once(rig: Rig, facts: Sequence[str]) -> None:
    live = rig.memories()
    counts = {fact: live.count(fact) for fact in facts if live.count(fact) != 1}
    expect(not counts, f"these should be there once: {counts}")


SCENES: dict[str, Callable[[Rig], None]] = {
    "write": write,
    "chat": chat,
    "index": index,
    "learn": learn,
    "nightly": nightly,
    "forget": forget,
    "undo": undo,
    "purge": purge,
    "import": bring_in,
    "sync": sync,
}
