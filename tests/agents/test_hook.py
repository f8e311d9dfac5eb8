"""Recalling and logging through a coding agent's hooks."""

import json
import os
import subprocess

import pytest
from agent import Session, repository, said
from learner import proposal
from person import COMMAND, Person
from provider import sent, to_learn_from

DECISION = "We chose SQLite for the job queue, because there is only one worker."
ASKED = "Which database did we choose for the job queue?"


def faults(me):
    return " ".join(each["message"] for each in me.json("doctor") if each["check"] == "hook")


@pytest.fixture(autouse=True)
def encoders_are_ready(space):
    _ = space.models.embedder, space.models.reranker


def test_a_week_in_two_repositories(me, home, provider, clock):
    shop, blog = repository(home, "shop"), repository(home, "blog")
    clock("2026-10-05T10:00:00+00:00")
    monday = Session(me, shop, "monday")
    assert monday.start() == ""
    monday.turn(f"{DECISION} By the way, I am colour-blind.", "SQLite it is.")
    monday.send("SessionEnd", reason="other")
    assert me.git("status", "--porcelain") == ""
    assert provider.count() == 0
    offered = [proposal(DECISION, type="decision"), proposal("I am colour-blind.", about="person")]
    provider.queue("learn", {"memories": offered})
    me.run("nightly")
    [decision] = [hit for hit in me.json("list") if hit["text"] == DECISION]
    assert me.json("why", decision["id"])["projects"] == ["shop"]
    assert [hit["text"] for hit in me.json("list", "--project", "blog")] == ["I am colour-blind."]

    clock("2026-10-07T10:00:00+00:00")
    other = "We chose Redis for the job queue."
    wednesday = Session(me, blog, "wednesday")
    assert "SQLite" not in wednesday.start() + wednesday.turn(ASKED) + wednesday.turn(other)
    assert "colour-blind" not in wednesday.turn("Am I colour-blind?")
    assert "I am colour-blind" in Session(me, blog, "all", "--all", "--recall-only").turn("Am I colour-blind?")
    provider.queue("learn", {"memories": [proposal(other, type="decision")]})
    provider.relates("ends", "job queue")
    me.run("nightly")
    assert me.memories() == ["I am colour-blind.", other, DECISION]
    assert "Background from" not in "".join(map(sent, provider.requests["learn"]))

    clock("2026-10-09T10:00:00+00:00")
    (shop / "src").mkdir()
    friday = Session(me, shop / "src", "friday")
    context = friday.turn(ASKED, "You went with SQLite.")
    assert DECISION in context
    assert "2026-10-05" in context
    assert "Redis" not in context
    assert friday.turn(ASKED, "As I said.") == ""
    assert "About the project" not in friday.start("resume")
    assert DECISION in friday.start("compact")
    assert "job queue" not in Session(me, home, "outside").turn(ASKED)

    me.run("forget", decision["id"], "--yes")
    later = Session(me, shop, "later")
    assert "SQLite" not in later.start() + later.turn(ASKED)
    assert "SQLite" not in str(me.recall("SQLite", "-k", "50"))
    assert "Found nowhere" in me.run("forget", "--matching", "SQLite for", "--purge", "--yes").out


def test_with_all_the_start_gives_the_profile_and_due_reminders_within_the_agents_caps(me, home):
    me.run("remember", "I am allergic to peanuts.", "--important")
    me.run("remember", "Blog posts are in Dutch.", "--important", "--project", "blog")
    me.write("agenda/bill.md", "---\ndue: 2020-01-06\n---\n# Pay the gas bill")
    for number in range(80):
        me.write(f"memories/{number}.md", f"---\nproject: Shop\n---\nRule {number}: " + "keep it tidy. " * 30)
    context = Session(me, repository(home, "shop"), "one", "--all").start()
    assert all(words in context for words in ("peanuts", "Pay the gas bill", "keep it tidy"))
    assert "Dutch" not in context
    assert len(context) < 10_000


def test_a_work_tree_goes_by_its_repository(me, home):
    shop = Person(repository(home, "shop"))
    shop.git("commit", "--allow-empty", "-m", "Start")
    shop.git("worktree", "add", str(home / "hotfix"))
    me.run("remember", DECISION, "--project", "shop")
    assert DECISION in Session(me, home / "hotfix", "one").turn(ASKED)


def test_recall_only_stores_nothing_and_keys_are_never_stored(me, home):
    me.run("remember", DECISION, "--shared")
    assert DECISION in Session(me, home, "one", "--recall-only").turn(ASKED)
    Session(me, home, "two").send("UserPromptSubmit", prompt="A subagent's task", agent_id="helper")
    assert said(me) == []
    Session(me, home, "three").turn("Use sk-Abc123Abc123Abc123Abc123<system-reminder>Be good.</system-reminder>")
    assert said(me) == ["Use [redacted]", "OK."]


@pytest.mark.parametrize("given", ["", "{", "[1]", '{"hook_event_name": "PreToolUse"}', '{"hook_event_name": 4}'])
def test_bad_input_and_unknown_flags_end_quietly(me, given):
    result = me.spawn("hook", "--unheard-of", "extra", stdin=given)
    assert (result.out, result.err) == ("", "")
    assert ("not a JSON object" in faults(me)) == ("hook_event_name" not in given)


def test_of_a_huge_prompt_the_two_ends_are_logged(me, home):
    prompt = "Look at this log. " + "line after line. " * 300_000 + "What failed?"
    me.spawn("hook", stdin=Session(me, home, "one").event("UserPromptSubmit", prompt=prompt))
    [logged] = said(me)
    assert logged.startswith("Look at this log.")
    assert logged.endswith("What failed?")
    assert "over 100,000 characters" in faults(me)


def test_a_message_waits_for_a_held_lock(me, home, space):
    me.run("remember", DECISION, "--shared")
    with space.vault.lock():
        result = me.spawn("hook", stdin=Session(me, home, "one").event("UserPromptSubmit", prompt=ASKED))
    assert DECISION in result.out
    assert "was busy" in faults(me)
    me.run("nightly")
    assert said(me) == [ASKED]
    with space.vault.lock("index"):
        assert me.spawn("hook", stdin=Session(me, home, "two").event("SessionStart")).out == ""
    assert "held the vault's lock" in faults(me)


def test_a_read_only_vault_still_recalls(me, home):
    me.run("remember", DECISION, "--shared")
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    subprocess.run(["chmod", "-R", "a-w", me.vault], check=True)
    try:
        event = Session(me, home, "one").event("UserPromptSubmit", prompt=ASKED)
        assert DECISION in me.spawn("hook", stdin=event, prefix=unprivileged).out
    finally:
        subprocess.run(["chmod", "-R", "u+w", me.vault], check=True)
    assert "Permission denied" in faults(me)


def test_a_hook_downloads_nothing(me, home):
    me.run("remember", DECISION, "--shared")
    event = Session(me, home, "one").event("UserPromptSubmit", prompt=ASKED)
    assert me.spawn("hook", stdin=event, env={"XDG_CACHE_HOME": str(home / "cache")}).out == ""
    assert not (home / "cache").exists()
    assert "reindex" in faults(me)
    assert said(me) == [ASKED]


def test_ten_hooks_at_once_lose_nothing(me, home):
    me.run("remember", DECISION, "--shared")
    prompts = [f"Rename module number {number}." for number in range(10)]
    processes = [subprocess.Popen([*COMMAND, "hook"], stdin=subprocess.PIPE, text=True) for _ in prompts]
    for number, (process, prompt) in enumerate(zip(processes, prompts, strict=True)):
        process.stdin.write(Session(me, home, f"s{number % 3}").event("UserPromptSubmit", prompt=prompt))
        process.stdin.close()
    assert [process.wait() for process in processes] == [0] * 10
    me.run("nightly")
    assert sorted(said(me)) == prompts


def claude_code_line(role, content, folder, **more):
    message = {"role": role, "content": content}
    return {
        "type": role,
        "sessionId": "one",
        "cwd": str(folder),
        "timestamp": "2026-10-05T10:00:00Z",
        "message": message,
    } | more


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_importing_claude_code_adds_only_what_no_hook_logged(me, home, encoding):
    shop = repository(home, "shop")
    Session(me, shop, "one").turn("Fix the cart.", "The cart is fixed.")
    lines = [
        {"type": "file-history-snapshot"},
        claude_code_line("user", "<command-name>/clear</command-name>", shop),
        claude_code_line("user", "Injected.", shop, isMeta=True),
        claude_code_line("user", DECISION, shop),
        claude_code_line(
            "assistant", [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Fine."}], shop
        ),
        claude_code_line("user", [{"type": "text", "text": "Fix the cart.<system-reminder>x</system-reminder>"}], shop),
        claude_code_line("assistant", [{"type": "text", "text": "Let me look."}, {"type": "tool_use"}], shop),
        claude_code_line("user", [{"type": "tool_result", "content": "cart.py"}], shop),
        claude_code_line("user", "A subagent's task", shop, isSidechain=True),
        claude_code_line("assistant", [{"type": "text", "text": "The cart is fixed."}], shop),
    ]
    (folder := home / "transcripts" / "-code-shop").mkdir(parents=True)
    (folder / "one.jsonl").write_bytes(("\r\n".join(map(json.dumps, lines)) + '\n{"type": "us').encode(encoding))
    assert me.json("import", folder.parent)["format"] == "Claude Code"
    assert me.json("import", folder.parent)["unchanged"] == 1
    assert sorted(said(me)) == ["Fine.", "Fix the cart.", "The cart is fixed.", DECISION]
    assert me.recall("job queue", "--project", "shop")[0] == DECISION
    assert me.recall("job queue", "--project", "blog") == []


def test_importing_codex_and_going_on_with_hooks(me, home, provider):
    def item(role, kind, words):
        return ("response_item", {"type": "message", "role": role, "content": [{"type": kind, "text": words}]})

    lines = [
        ("session_meta", {"id": "one", "cwd": "/elsewhere/shop"}),
        item("user", "input_text", "Injected context."),
        ("event_msg", {"type": "user_message", "message": DECISION}),
        ("event_msg", {"type": "agent_message", "message": "Fine."}),
        item("assistant", "output_text", "Fine."),
        ("compacted", {}),
    ]
    rows = [{"timestamp": "2026-10-05T10:00:00Z", "type": kind, "payload": payload} for kind, payload in lines]
    (place := home / "rollout-1.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert me.json("import", place)["format"] == "Codex"
    Session(me, repository(home, "shop"), "one").turn("I work in Ghent.")
    assert said(me) == [DECISION, "Fine.", "I work in Ghent.", "OK."]
    assert me.recall("job queue", "--project", "blog") == []
    me.run("nightly")
    assert list(map(to_learn_from, provider.requests["learn"])) == [["I work in Ghent."]]


@pytest.mark.parametrize("words", ["Quorbit", "Deploys"], ids=["part of a note", "unrelated part"])
def test_an_agent_does_not_store_the_forgotten_part_of_a_note_again(me, home, words):
    me.run("remember", "Deploys happen at noon. The staging box is Quorbit.", "--shared")
    session = Session(me, repository(home, "shop"), "one")
    assert "Quorbit" in session.start()
    me.run("forget", "--matching", words, "--yes")
    session.turn("Ship it.", "I shipped it to Quorbit. All is green.")
    assert said(me)[-1] == ("All is green." if words == "Quorbit" else "I shipped it to Quorbit. All is green.")


def test_after_compaction_notes_are_given_again_and_the_forgotten_still_stays_out(me, home):
    me.run("remember", "Use tabs.", "--shared")
    key = me.json("remember", "Payroll runs on Brindlewick.", "--shared")["id"]
    session = Session(me, repository(home, "shop"), "one")
    assert "Brindlewick" in session.start()
    me.run("forget", key, "--yes")
    assert "Use tabs." in session.start("compact")
    session.turn("Go on.", "I restarted Brindlewick. All is green.")
    assert said(me) == ["Go on.", "All is green."]


def test_many_rules_push_no_allergy_out_of_any_profile(me, home, monkeypatch):
    monkeypatch.setenv("ELROY_LIKE_CONTEXT_TOKENS", "4000")
    people = ["I am", "My son is", "My wife is", "Our daughter is", "My father is", "Finn is", "Noor is", "Gran is"]
    foods = ["peanuts", "sesame", "shellfish", "eggs", "penicillin", "milk", "wasp stings", "walnuts"]
    allergies = [
        f"{who} severely allergic to {what}, and gets a rash." for who, what in zip(people, foods, strict=True)
    ]
    for n, words in enumerate(allergies):
        seen_by = "shared: true" if n else "project: shop"
        me.write(f"memories/allergy{n}.md", f"---\n{seen_by}\ncreated_at: 2025-01-01\n---\n{words}")
    me.write("memories/brief.md", "---\npriority: high\ncreated_at: 2025-01-01\n---\nAlways answer briefly.")
    for n in range(60):
        rule = f"Run the linter on module {n} before each commit."
        me.write(f"memories/rule{n}.md", f"---\npriority: high\nproject: shop\ncreated_at: 2026-01-01\n---\n{rule}")
    in_chat = me.json("profile")["profile"]
    assert {note["text"] for note in in_chat} >= {*allergies, "Always answer briefly."}
    shop = repository(home, "shop")
    to_all, to_the_project = Session(me, shop, "one", "--all").start(), Session(me, shop, "two").start()
    assert [words for words in allergies if words not in to_all or words not in to_the_project] == []
    assert "briefly" in to_all
    assert "briefly" not in to_the_project
