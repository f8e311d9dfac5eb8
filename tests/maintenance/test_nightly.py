"""The nightly run: what it merges, supersedes and archives, and what it refuses to."""

import json
import signal
import subprocess
import threading
import time
from functools import partial

import pytest
from person import COMMAND
from provider import Cut, Slow, Status, sent
from screen import Screen

from elroy_like import text
from elroy_like.maintenance import nightly
from elroy_like.memory.tidy import cleanup
from elroy_like.models import interface
from elroy_like.models.hosted import model as hosted

BOTH = "Ana keeps bees on her roof in Ghent."
HIVES = ("Ana keeps bees on her roof.", BOTH)


def note(me, name, body, day="2026-01-05", **fields):
    lines = "".join(f"{key}: {value}\n" for key, value in {"id": name, "created_at": day, **fields}.items())
    me.write(f"memories/note-{name}.md", f"---\n{lines}---\n{body}\n")


def on_disk(me):
    return {p: p.read_bytes() for p in me.vault.rglob("*") if p.is_file() and not {".elroy", ".git"} & set(p.parts)}


def test_a_duplicate_is_archived_and_a_reverted_merge_stays_reverted(me, provider):
    first = me.remember("Ana keeps bees.")
    me.remember("ana keeps  bees")
    assert "1 merged" in me.run("nightly").out
    [kept] = me.json("list")
    [archived] = me.vault.glob("memories/archive/*.md")
    assert f'merged_into: "{kept["id"]}@' in archived.read_text()
    assert provider.count() == 0
    assert me.subjects()[0].startswith("Merge 2 duplicates")
    me.git("revert", "--no-edit", "HEAD")
    (me.vault / ".elroy/nightly.json").unlink()
    provider.relates("known")
    me.run("nightly")
    assert len(me.memories()) == 2
    assert (me.vault / first["path"]).exists()


def test_undo_reverses_a_whole_run_for_good(me):
    for name in ("n1", "n2"):
        note(me, name, "Ana keeps bees.")
    note(me, "e1", "The fair is on.", expires="2026-01-06")
    before = on_disk(me)
    assert len(me.json("nightly")["changes"]) == 2
    me.run("undo", "--yes")
    assert on_disk(me) == before
    assert not me.json("nightly")["changes"]


def test_each_commit_reverts_by_itself_after_later_runs(me, provider):
    note(me, "d1", "The boiler is out.")
    note(me, "d2", "The boiler is out.", cues="[heating]")
    note(me, "e1", "The fair is on.", expires="2026-01-06")
    note(me, "h1", HIVES[0], origin="inferred")
    note(me, "h2", HIVES[1], origin="inferred")
    note(me, "s1", "I live in Ghent.")
    provider.relates("extends", BOTH, HIVES[0])
    provider.relates("ends", "Porto", "I live in Ghent")
    me.run("nightly")
    note(me, "d3", "The boiler is out.", "2026-02-01", cues="[plumber]")
    note(me, "h3", "Ana keeps bees on her roof in Ghent.", "2026-02-01", origin="inferred")
    note(me, "s2", "We moved to Porto.", "2026-02-01")
    note(me, "u1", "Liked a film about owls.", "2020-01-01", origin="inferred", priority="low")
    me.run("nightly")
    live = me.memories()
    assert live == [BOTH, "The boiler is out.", "We moved to Porto."]
    head, commits = me.git("rev-parse", "HEAD"), me.git("log", "--format=%h", "--grep=^Elroy-Tidied").split()
    assert len(commits) == 7
    for commit in commits:
        me.git("revert", "--no-edit", commit)
        assert not me.git("status", "--porcelain")
        assert me.git("diff", "--stat", head)
        me.git("reset", "--hard", head)


@pytest.mark.parametrize(("answer", "status"), [(Status(401), 1), ("I am a teapot.", 0)])
def test_what_needs_no_model_is_done_when_the_model_fails(me, provider, answer, status, clock):
    usual = provider.defaults["reconcile"]
    provider.defaults.update(reconcile=answer, learn=answer)
    me.conversation("talk", "2026-03-01T10:00:00Z", "I own a red kayak.")
    for name, body in enumerate(["The boiler is out."] * 2 + [*HIVES]):
        note(me, f"n{name}", body)
    note(me, "e1", "The fair is on.", expires="2026-01-06")
    clock("2026-03-02T03:00:00Z")
    assert "later run" in me.run("nightly", status=status).out
    assert me.memories() == sorted([*HIVES, "The boiler is out."])
    clock("2026-03-03T03:00:00Z")
    provider.defaults.update(reconcile=usual, learn={})
    provider.relates("extends", BOTH, HIVES[0])
    me.run("nightly")
    assert me.memories() == [BOTH, "The boiler is out."]


def hang_up(request):
    raise ConnectionError


TOO_LONG = Status(400, "This model's maximum context length is 2048 tokens.")
# What the server does, the exit status, and what the one line says.
FAULTS = [
    *((Status(401), 1, "key"), (Status(429), 1, "rate limit"), (Status(500), 1, "failed")),
    *((Slow(5), 1, "no answer"), (hang_up, 1, "failed"), (TOO_LONG, 1, "too long")),
    *((Cut('{"memories": [{"text": "The user ow'), 0, "JSON"), ("", 0, "JSON"), ({"other": 1}, 0, "JSON")),
]


def test_a_bad_model_costs_one_line_and_its_work_is_done_later(me, provider, clock, monkeypatch):
    request = interface.request
    me.conversation("talk", "2026-03-01T10:00:00Z", "I own a red kayak.")
    for n, body in enumerate(HIVES):
        note(me, f"n{n}", body, origin="inferred")
    usual = provider.defaults["reconcile"]
    for day, (answer, status, cause) in enumerate(FAULTS, 10):
        timeout = 0.2 if isinstance(answer, Slow) else 60
        monkeypatch.setattr(interface, "request", partial(request, timeout=timeout, retries=0))
        monkeypatch.setattr(hosted, "Request", partial(interface.Request, timeout=timeout, retries=0))
        provider.defaults.update(learn=answer, reconcile=answer)
        clock(f"2026-03-{day}T03:00:00Z")
        [line] = me.run("nightly", status=status).err.splitlines()
        assert cause in line
        assert me.memories() == sorted(HIVES)
    clock("2026-03-20T03:00:00Z")
    provider.defaults.update(learn={"text": "Owns a red kayak.", "quote": "I own a red kayak"}, reconcile=usual)
    provider.relates("extends", BOTH, HIVES[0])
    assert not me.run("nightly").err
    assert me.memories() == [BOTH, "Owns a red kayak."]


def test_a_second_run_makes_no_model_call_and_no_commit(me, provider):
    said = [f"I planted {count} apple trees." for count in range(2, 10)]
    me.conversation("talk", "2026-03-01T10:00:00Z", *said)
    me.remember("Ana keeps bees with Tomas.")
    for n, body in enumerate(HIVES):
        note(me, f"n{n}", body, origin="inferred")
    provider.relates("extends", BOTH, HIVES[0])
    assert "1 merged" in me.run("nightly").out
    before = (provider.count(), me.subjects())
    assert set(provider.requests) >= {"learn", "summary", "reconcile"}
    assert "nothing to do" in me.run("nightly").out
    assert (provider.count(), me.subjects()) == before
    assert not me.git("status", "--porcelain")


def test_the_same_words_about_other_things_are_no_duplicates(me):
    for path in ("Ana.md", "Tomas.md", "mika/diet.md", "oona/diet.md"):
        me.write(f"memories/{path}", "Allergic to peanuts.\n")
    note(me, "n1", "Went for a run today.", "2026-01-05")
    note(me, "n2", "Went for a run today.", "2026-01-09")
    note(me, "n3", "A good read.", author="Le Guin")
    note(me, "n4", "A good read.", author="Calvino")
    me.write("memories/bees.md", "\ufeffAna keeps bees.\r\n")
    me.write("memories/bees copy.md", "---\ntags: [honey]\n---\nAna keeps bees.".encode("utf-16"))
    me.run("nightly")
    assert len(me.memories()) == 9
    assert "honey" in me.read("memories/bees.md")


def test_a_contradiction_is_superseded_and_a_revert_holds(me, provider):
    note(me, "old", "I live in Ghent.", "2026-03-01")
    note(me, "new", "I live in Porto.", "2026-10-01")
    provider.relates("ends")
    me.run("nightly")
    assert me.memories() == ["I live in Porto."]
    assert me.recall("Where do I live?", "--as-of", "2026-04-01") == ["I live in Ghent."]
    me.git("revert", "--no-edit", "HEAD")
    note(me, "new", "I live in Porto now.", "2026-10-01")
    me.run("nightly")
    assert len(me.memories()) == 2


@pytest.mark.parametrize(
    ("relation", "old", "new", "because"),
    [
        ("ask", {}, {}, "could not tell"),
        ("ends", {"priority": "high"}, {}, "profile"),
        ("ends", {}, {"origin": "inferred"}, "inferred"),
        ("ends", {"created_at": "2026-10-01"}, {}, "which of the two"),
    ],
)
def test_a_doubtful_conflict_is_asked_about_once_and_both_stay(me, provider, relation, old, new, because):
    note(me, "a", "I live in Ghent.", "2026-03-01", **old)
    note(me, "b", "I live in Porto.", "2026-10-01", **new)
    provider.relates(relation)
    me.run("nightly")
    [entry] = me.json("review")
    assert (entry["id"], entry["conflicts_with"]) == ("b", ["a"])
    assert because in entry["because"]
    me.run("review", "--reject", "b")
    (me.vault / ".elroy/nightly.json").unlink()
    me.run("nightly")
    assert (len(me.memories()), me.json("review")) == (2, [])


@pytest.mark.parametrize(
    ("one", "other", "fields"),
    [
        ("Order 48213 is a lamp.", "Order 48231 is a lamp.", {}),
        ("The lamp is from Ana.", "The lamp is from Anouk.", {}),
        ("I am allergic to nuts.", "I have a nut allergy.", {"priority": "high"}),
    ],
)
def test_no_verdict_merges_other_names_or_numbers_or_the_profile(me, provider, one, other, fields):
    note(me, "n1", one, **fields)
    note(me, "n2", other, **fields)
    provider.relates("known")
    me.run("nightly")
    assert me.memories() == sorted([one, other])


def test_the_fuller_note_stays_word_for_word_and_takes_the_other_s_links(me, provider):
    note(me, "n1", HIVES[0], sources="[a#m1]", cues="[honey]", tags="[garden]")
    note(me, "n2", BOTH, sources="[b#m1]")
    provider.relates("extends", BOTH, HIVES[0])
    me.run("nightly")
    fields = me.json("show", "n2")["fields"]
    assert me.memories() == [BOTH]
    assert (sorted(fields["sources"]), fields["cues"], fields["tags"]) == (["a#m1", "b#m1"], ["honey"], ["garden"])


def test_a_fact_that_was_stated_again_is_the_newer(me, provider):
    provider.relates("ends")
    note(me, "n1", "We moved to Ghent.", "2026-01-01")
    note(me, "n2", "We moved to Porto.", "2026-03-01")
    note(me, "n3", "We moved to Ghent.", "2026-10-01")
    me.run("nightly")
    assert me.memories() == ["We moved to Ghent."]


def test_only_minor_inferred_notes_decay_and_use_keeps_them(me, clock):
    clock("2026-12-01T03:00:00Z")
    minor = {"origin": "inferred", "priority": "low"}
    note(me, "unused", "Liked a film about owls.", **minor)
    note(me, "used", "The piano tuner is Oona.", **minor)
    note(me, "recent", "Bought wood glue.", "2026-11-01", **minor)
    note(me, "own", "The gate sticks.", priority="low")
    note(me, "high", "Allergic to peanuts.", origin="inferred", priority="high")
    note(me, "today", "The fair is on.", expires="2026-12-01")
    me.run("ask", "Who is the piano tuner?")
    me.run("nightly")
    assert [path.name for path in me.vault.glob("memories/archive/*.md")] == ["note-unused.md"]


def test_caps_leave_the_rest_for_later_and_spare_what_is_exempt(me, provider, monkeypatch):
    drinks = ["coffee", "tea", "cocoa", "cider", "milk", "water", "juice", "soup", "broth", "beer", "wine", "lemonade"]
    for n, drink in enumerate(drinks):
        note(me, f"a{n}", f"Likes hot {drink}")
        note(me, f"b{n}", f"Likes {drink} hot")
        provider.relates("known", f"Likes {drink} hot", f"Likes hot {drink}")
    note(me, "e1", "The fair is on.", expires="2026-01-06")
    first = me.json("nightly")
    assert [change["kind"] for change in first["changes"]] == ["expired"] + ["merged"] * 10
    assert first["waiting"]
    me.run("nightly")
    assert len(me.memories()) == 12
    for limit in ("MAX_CALLS", "MAX_SECONDS"):
        monkeypatch.setattr(cleanup, limit, 0)
        for n, body in enumerate([*HIVES, HIVES[0]]):
            note(me, f"{limit[4].lower()}{n}", body)
        calls = provider.count()
        assert me.json("nightly")["waiting"]
        assert provider.count() == calls
        assert len(me.memories()) == 14


def test_a_dry_run_shows_the_diff_and_writes_nothing(me, provider):
    me.conversation("talk", "2026-03-01T10:00:00Z", *["I own a red kayak."] * 8)
    provider.queue(
        "learn", {"memories": [{"text": "Owns a red kayak.", "message": "m1", "quote": "I own a red kayak"}]}
    )
    note(me, "n1", "Ana keeps bees.")
    note(me, "n2", "Ana keeps bees.", priority="high", day="2026-02-01")
    before = (on_disk(me), me.subjects())
    shown = me.run("nightly", "--dry-run").out
    assert "+Owns a red kayak." in shown
    assert "+status: archived" in shown
    assert "--- a/memories/note-n1.md" in shown
    assert (on_disk(me), me.subjects()) == before
    assert not (me.vault / ".elroy/nightly.json").exists()


def test_a_finished_conversation_gets_a_summary_of_what_was_said(me, provider):
    said = ["We plan a trip to Oslo.", "When?", "In May, by train.", "And the hotel?", "Near the harbour.", "OK."]
    me.conversation("trip", "2026-03-01T10:00:00Z", *said, "Good.", "Bye.")
    me.conversation("short", "2026-03-01T10:00:00Z", *said)
    provider.queue("summary", "The user plans a trip to Oslo in May by train. Ines pays 900 for it. Cats rule.")
    assert me.json("nightly")["summarised"] == ["trip"]
    assert "The user plans a trip to Oslo in May by train." in me.recall("trip to Oslo")
    me.write("forgotten.jsonl", '{"id": "trip#m3"}\n')
    assert not [found for found in me.recall("trip to Oslo") if "The user" in found]


@pytest.mark.parametrize("turns", [20, 400])
def test_a_long_conversation_is_summarised_in_one_call_that_fits(me, provider, monkeypatch, turns):
    monkeypatch.setenv("ELROY_LIKE_CONTEXT_TOKENS", "4000")
    monkeypatch.setattr(nightly, "_learn", lambda *_: None)
    work = "I read the file and ran the tests again. " * 100
    said = [words for n in range(turns) for words in (f"Fix bug {n}.", f"{work}Bug {n} is fixed.")]
    me.conversation("work", "2026-03-01T10:00:00Z", *said)
    done = me.json("nightly")
    assert (done["summarised"], done["waiting"]) == (["work"], 0)
    assert len(provider.requests["summary"]) == 1
    request = provider.requests["summary"][0]["messages"][-1]["content"]
    assert text.count_tokens(request) < 3400
    assert "Fix bug 0." in request
    assert f"Fix bug {turns - 2}." in request
    assert ("Bug 19 is fixed." in request) == (turns == 20)


def test_a_secret_is_sent_to_no_model(me, provider):
    for body in ("The wifi password is hunter2x.", "The router is slow.", "The router is slow upstairs."):
        me.remember(body)
    me.run("nightly")
    assert provider.requests["reconcile"]
    assert not [each for made in provider.requests.values() for each in made if "hunter" in sent(each)]


def test_a_catch_up_run_is_daily_gives_way_and_leaves_hand_edits(me, space, clock):
    clock("2026-03-01T03:00:00Z")
    for body in ["Ana keeps bees."] * 2:
        me.remember(body)
    note(me, "e1", "The fair is on.", expires="2026-01-06")
    wanted = threading.Event()
    wanted.set()
    token = interface.interrupt_event.set(wanted)
    with pytest.raises(interface.Interrupted):
        nightly.run(space, catch_up=True)
    interface.interrupt_event.reset(token)
    assert nightly.is_due(space)
    assert nightly.run(space, catch_up=True).line == "Nightly run: 1 merged."
    assert me.git("status", "--porcelain") == "?? memories/note-e1.md"
    for moment, is_due in (("03-02T02:59", False), ("03-02T03:00", True), ("01-01T03:00", True)):
        clock(f"2026-{moment}:00Z")
        assert nightly.is_due(space) == is_due
    with space.vault.lock("nightly"):
        assert "under way" in me.spawn("nightly", status=1).err


def test_an_edit_during_the_run_is_not_overwritten(me, provider):
    note(me, "n1", "Ana keeps bees.")
    note(me, "n2", HIVES[0])

    def edit_meanwhile(request):
        me.replace("memories/note-n2.md", "bees", "pigeons")
        return provider.defaults["reconcile"](request)

    provider.relates("extends")
    provider.queue("reconcile", edit_meanwhile)
    assert "changed meanwhile" in me.run("nightly").err
    assert me.memories() == ["Ana keeps bees.", "Ana keeps pigeons on her roof."]


def test_watch_indexes_rings_and_catches_up(me, home, monkeypatch):
    notifier = home / "bin/notify-send"
    notifier.parent.mkdir()
    for program in (notifier, notifier.with_name("osascript")):
        program.write_text('#!/bin/sh\necho "$@" >> "$HOME/shown"\n')
        program.chmod(0o755)
    monkeypatch.setenv("PATH", str(notifier.parent), prepend=":")
    for body in ["Ana keeps bees."] * 2:
        me.remember(body)
    screen = Screen("watch")
    try:
        screen.wait_for("Nightly run: 1 merged.")
        me.write("agenda/glue.md", "---\ndue: 2026-01-05T08:00\n---\n# Buy wood glue\n")
        screen.until(lambda text: "Buy wood glue" in text and "indexed" in text and (home / "shown").exists(), 30)
        screen.process.sendintr()
        screen.until(lambda text: not screen.process.isalive())
    finally:
        screen.close()
    assert screen.process.exitstatus == 0
    assert (home / "shown").read_text().count("Buy wood glue") == 1
    assert me.git("status", "--porcelain", "-uall") == "?? agenda/glue.md"


def test_stats_count_notes_recalls_and_tokens(me):
    note(me, "bees", "Ana keeps bees.")
    note(me, "gate", "The gate sticks.", "2026-02-01")
    note(me, "fair", "The fair is on.", "2026-02-01", expires="2026-02-06")
    me.run("ask", "Who keeps bees?")
    with (me.vault / ".elroy/usage.jsonl").open("a") as ledger:
        priced = {"purpose": "learn", "model": "m", "input_tokens": 7, "output_tokens": 2, "cost": 0.25}
        ledger.write(f"{json.dumps(priced)}\n" * 2 + '{"purpose": "le')
    found = me.json("stats")
    assert (found["memories"], found["growth"]) == ({"active": 2, "expired": 1}, {"2026-01": 1, "2026-02": 2})
    assert [(row["id"], row["times"]) for row in found["most_recalled"] + found["never_recalled"]] == [
        ("bees", 1),
        ("gate", 0),
    ]
    assert found["usage"]["learn"]["input_tokens"] == 14
    assert found["usage"]["chat"]["unpriced_calls"] == 1
    assert "$0.5000" in me.run("stats").out


def test_a_killed_run_loses_nothing_and_the_next_finishes_it(me):
    facts = [f"Locker {n} is Ana's." for n in range(10, 22)]
    for n, body in enumerate(facts * 2):
        note(me, f"n{n}", body)
    for number in (signal.SIGKILL, signal.SIGTERM):
        archived = set(me.vault.glob("memories/archive/*.md"))
        process = subprocess.Popen([*COMMAND, "nightly"], stdin=subprocess.DEVNULL)
        while process.poll() is None and set(me.vault.glob("memories/archive/*.md")) == archived:
            time.sleep(0.001)
        process.send_signal(number)
        process.wait()
        assert sorted(set(me.memories())) == facts
    me.run("nightly")
    assert me.memories() == facts
    assert not me.git("status", "--porcelain")
    me.git("fsck", "--strict")


def test_a_file_s_name_tells_notes_apart_even_under_one_heading(me):
    for name in ("Daily/2023-09-12", "Daily/2023-09-30", "Templates/Daily Note"):
        me.write(f"memories/{name}.md", "## Notes\n\n![[Daily.base]]\n")
    for name in ("Ana", "Tomas", "Tomas copy"):
        me.write(f"memories/{name}.md", "# Allergies\n\nPeanuts.\n")
    me.run("nightly")
    assert [path.name for path in (me.vault / "memories/archive").glob("*.md")] == ["Tomas copy.md"]


@pytest.mark.parametrize(
    "mark", [" copy", " (1)", " (laptop's conflicted copy 2026-12-29)", ".sync-conflict-20261229-101500-ABCDEFG"]
)
def test_of_a_note_and_its_copy_the_original_stays(me, mark):
    me.remember("Allergic to peanuts.")
    [original] = me.vault.glob("memories/*.md")
    me.write(f"memories/{original.stem}{mark}.md", original.read_text())
    me.run("nightly")
    assert list(me.vault.glob("memories/*.md")) == [original]
