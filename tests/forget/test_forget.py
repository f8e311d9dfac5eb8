"""`forget`, by command and in a chat."""

import json
from contextlib import closing
from dataclasses import replace

import pytest
from auditing import commit, merge, recalled
from provider import Call, sent

from elroy_like.chat import turn
from elroy_like.chat.conversation import Conversation
from elroy_like.memory.learn import run as learning

SAID = "I had my clinic visit at Zorblax and I keep bees."
FACT = "Had a clinic visit at Zorblax."


def tell(me, provider):
    """One message, two memories, a reply that repeats one, and a later conversation that recalls it."""
    calls = [Call("remember", {"text": FACT}), Call("remember", {"text": "Keeps bees."})]
    provider.queue("chat", calls, "I hope Zorblax treated you well.", "Nice.", "It was at Zorblax.")
    me.chat(SAID, "I also like tea.")
    me.chat("Where was my clinic visit?")
    return next(hit["id"] for hit in me.json("list") if hit["text"] == FACT)


def take(conversation, words, agree=True):
    asked = []
    events = list(turn.take(conversation, words, lambda question: asked.append(question) or agree))
    return asked, "".join(event for event in events if isinstance(event, str))


@pytest.mark.parametrize("reverse", [("undo", "--yes"), ("revert", "--no-edit", "HEAD")])
def test_forget_is_one_commit_that_can_be_reversed(me, provider, reverse):
    key = tell(me, provider)
    before, commits = recalled(me, "clinic"), len(me.subjects())
    shown = me.run("forget", key, "--yes").out
    assert all(part in shown for part in (FACT, SAID, "treated you well", "It was at Zorblax", "Keeps bees."))
    assert me.subjects()[:-commits] == ["Forget 1 memory, 1 part of a note and 3 messages"]  # the other's quote
    assert "zorblax" not in recalled(me, "clinic Zorblax") + me.read("forgotten.jsonl").lower()
    assert me.memories() == ["Keeps bees."]
    assert "like tea" in recalled(me, "tea")
    (me.run if reverse[0] == "undo" else me.git)(*reverse)
    assert recalled(me, "clinic") == before


def test_git_reverts_a_forget_that_is_not_the_last(me):
    ids = [me.remember(words)["id"] for words in ("One fact.", "Two things.", "Three items.")]
    commits = [me.json("forget", key, "--yes")["commit"] for key in ids]
    for reverted in commits[:2]:
        me.git("revert", "--no-edit", reverted)
    assert me.memories() == ["One fact.", "Two things."]
    assert ids[2] in me.read("forgotten.jsonl")


def test_related_memories_are_offered_and_lose_a_quote_that_reveals_the_fact(me, provider):
    key = tell(me, provider)
    source = me.json("show", key)["fields"]["sources"][0]
    me.write("memories/hive.md", f'---\nid: hive\nsources: ["{source}"]\nquote: "{SAID}"\n---\nHas a hive.')
    assert len(me.json("forget", key, "--yes")["related"]) == 2
    assert "Zorblax" not in me.read("memories/hive.md") + me.run("why", "hive").out
    me.run("undo", "--yes")
    me.run("forget", key, "--related", "--yes")
    assert me.memories() == []


def test_an_open_chat_loses_a_fact_and_it_can_be_told_anew(me, space, provider):
    key = tell(me, provider)
    me.replace(me.json("show", key)["path"], "sources:", "priority: high\nsources:")
    with closing(Conversation(space)) as chat:
        provider.queue("chat", "At Zorblax.")
        take(chat, "Which clinic did I go to?")
        assert "Zorblax" in sent(provider.requests["chat"][-1])
        assert "in the profile" in me.run("forget", key, "--yes").out
        provider.requests.clear()
        take(chat, "Tell me again about that clinic")
        assert "Zorblax" not in str(dict(provider.requests))
    me.remember(FACT)
    assert [text for text in me.recall("Zorblax") if "Zorblax" in text] == [FACT]


@pytest.mark.parametrize("how", ["id", "matching"])
@pytest.mark.parametrize("body", ["Keeps bees. Had a clinic visit at Zorblax.", "Keeps bees and went to Zorblax."])
def test_a_merged_note_keeps_its_other_facts(me, space, how, body):
    ids = [me.remember(words)["id"] for words in (FACT, "Keeps bees.")]
    merged = merge(space, ids, body)
    me.run("forget", *([ids[0]] if how == "id" else ["--matching", "ZORBLAX"]), "--yes")
    assert [(hit["id"], hit["text"]) for hit in me.json("list")] == [(merged.id, "Keeps bees.")]
    assert not [path for path in me.vault.glob("memories/**/*.md") if "zorblax" in f"{path}{path.read_text()}".lower()]
    me.run("undo", "--yes")
    assert me.memories() == [body]


def test_matching_is_literal_and_cuts_only_what_matches(me):
    me.write("memories/list.md", "# Errands\r\n- [ ] Post office\r\n- [ ] Call Dr. Ström (5*). Then lunch.\r\n")
    me.write("memories/tagged.md", "---\ntags: [health, ström (5*)]  # mine\ntime: 12:30\n---\nWalks daily.")
    me.write("documents/letter.md", "Dear all.\n\nWe thank STRÖM\n(5*) warmly.\n\nThe end.")
    me.remember("Ström 55 is a street.")
    me.run("forget", "--matching", "ström (5*)", "--yes")
    assert (me.vault / "memories/list.md").read_bytes() == b"# Errands\r\n- [ ] Post office\r\n- [ ] Then lunch.\r\n"
    assert "tags: [health]" in me.read("memories/tagged.md")
    assert "time: 12:30" in me.read("memories/tagged.md")
    assert me.read("documents/letter.md") == "Dear all.\n\nThe end.\n"
    assert "Ström 55 is a street." in me.memories()


def test_a_conversation_goes_with_what_was_learned_from_it(me, provider):
    key = tell(me, provider)
    name = me.json("why", key)["sources"][0]["conversation"]
    me.remember("Owns a kayak.")
    me.run("forget", name, "--yes")
    assert me.memories() == ["Owns a kayak."]
    assert "zorblax" not in recalled(me, "Zorblax")
    me.run("undo", "--yes")
    assert len(me.memories()) == 3
    assert len(me.json("conversations")) == 2


def test_forgetting_everything_leaves_the_open_chat_usable(me, provider):
    tell(me, provider)
    me.write("agenda/call.md", "Call Zorblax")
    me.write("documents/leaflet.md", "About Zorblax")
    me.chat("Zorblax again", "/forget --all --yes", "I like plums.")
    assert "Zorblax" not in sent(provider.requests["chat"][-1])
    assert "plums" in sent(provider.requests["chat"][-1])
    assert me.recall("Zorblax") == [hit for hit in me.recall("Zorblax") if hit in ("I like plums.", "OK.")] != []


def test_a_copy_and_a_later_note_of_the_same_name_are_not_hidden(me):
    note = me.remember("Ana keeps bees.")
    me.write("memories/copy of it, longer.md", me.read(note["path"]).replace("Ana keeps bees", "Tomas sings"))
    me.write("memories/bare.md", "A bare note.")
    me.run("forget", note["id"], "memories/bare.md", "--yes")
    me.write("memories/bare.md", "Another one.")
    assert me.memories() == ["Another one.", "Tomas sings."]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ((), 2, "Give ids"),
        (("x", "--all"), 2, "Give ids"),
        (("--matching", " "), 1, "empty"),
        (("--matching", "nowhere"), 1, "Nothing matches"),
        (("../../etc/passwd",), 1, "Nothing has the id"),
        (("--all",), 1, "--yes"),
    ],
)
def test_bad_requests_forget_nothing(me, arguments, status, words):
    me.remember("Ana keeps bees.")
    assert words in me.run("forget", *arguments, status=status).err
    assert me.memories() == ["Ana keeps bees."]


@pytest.mark.parametrize("tools", [True, False])
def test_forgetting_in_chat_needs_a_yes_and_hides_the_request(me, space, provider, tools):
    tell(me, provider)
    opening = "Could you erase" if tools else "Please forget"
    if not tools:
        space.models.settings = replace(space.settings, context_tokens=3000)
    with closing(Conversation(space)) as chat:
        for agree in (False, True):
            provider.queue("chat", *([Call("forget", {"about": "the Zorblax clinic"}), "As you wish."] * tools))
            asked, _ = take(chat, f"{opening} what I told you about the Zorblax clinic.", agree)
            assert FACT in asked[0]
            assert (FACT in me.memories()) != agree
        provider.requests.clear()
        take(chat, "What do you know of my health?")
    assert "Keeps bees." in asked[1]
    assert "Zorblax" not in str(dict(provider.requests))
    assert "zorblax" not in recalled(me, "Zorblax")


@pytest.mark.parametrize("words", ["Forget it.", "forget about it", "Don't forget my clinic visit", "忘记了诊所在哪"])
def test_a_manner_of_speaking_is_no_request(me, space, words):
    me.remember(FACT)
    space.models.settings = replace(space.settings, context_tokens=3000)
    with closing(Conversation(space)) as chat:
        asked, _ = take(chat, words)
    assert asked == []
    assert FACT in me.memories()


def test_forgetting_in_chinese(me, space):
    me.remember("周六去诊所看病")
    me.remember("给Mika买了生日蛋糕")
    space.models.settings = replace(space.settings, context_tokens=3000)
    with closing(Conversation(space)) as chat:
        take(chat, "请忘掉我说过的关于诊所的事")
    assert me.memories() == ["给Mika买了生日蛋糕"]


@pytest.mark.parametrize("learned", [True, False])
def test_a_fact_stays_gone_whether_or_not_it_was_learned(me, space, provider, learned):
    said = "I had a clinic visit at Zorblax."
    me.conversation("2026-05-16-aaaaaa", "2026-05-16T10:00:00+00:00", said, "How was Zorblax?", "I keep bees.")
    provider.defaults["learn"] = {"memories": [{"text": said, "message": "m1", "quote": said, "type": "event"}]}
    if learned:
        assert learning.learn(space).receipts
    with closing(Conversation(space)) as chat:
        provider.queue("chat", Call("forget", {"about": "my clinic visit"}), "Done.")
        take(chat, "Forget my clinic visit")
    provider.requests.clear()
    me.run("nightly")
    assert "Zorblax" not in str(dict(provider.requests))
    assert me.memories() == []
    assert "clinic" not in recalled(me, "clinic visit")
    assert "bees" in recalled(me, "bees")


@pytest.mark.parametrize("options", [(), ("--purge",)])
def test_the_same_import_does_not_bring_it_back(me, tmp_path, options):
    said = [{"uuid": f"u{n}", "sender": "human", "text": words} for n, words in enumerate((FACT, "I keep bees."))]
    export = tmp_path / "conversations.json"
    export.write_text(
        json.dumps([{"uuid": "c1", "name": "Zorblax", "created_at": "2026-05-16", "chat_messages": said}])
    )
    (folder := tmp_path / "notes").mkdir()
    (folder / "visit.md").write_text(FACT)
    (folder / "week.md").write_text(f"Bought plums.\n{FACT}\n")
    for source in (export, folder):
        me.run("import", source)
    me.run("forget", "--matching", "zorblax", "--yes", *options)
    for source in (export, folder):
        me.run("import", source)
    assert sorted(me.recall("Zorblax")) == ["Bought plums.", "I keep bees."]


def test_a_hand_edit_hides_the_source_and_the_replies(me, provider):
    provider.queue("chat", Call("remember", {"text": "My dog is Biscuit."}), "Biscuit, noted.", "It is Biscuit.")
    me.chat("My dog is Biscuit.")
    me.chat("What is my dog called?")
    me.replace(me.json("list")[0]["path"], "Biscuit", "Pretzel")
    commit(me, "The right name")
    provider.requests.clear()
    me.chat("Tell me my dog's name")
    assert "Biscuit" not in str(dict(provider.requests)) + str(me.recall("dog Biscuit"))


@pytest.mark.parametrize("options", [(), ("--purge",)])
def test_words_in_place_of_an_id_are_pointed_to_matching(me, options):
    me.remember("My dentist is at Elm Clinic.")
    assert "--matching" in me.run("forget", "Elm", "Clinic", *options, "--yes", status=1).err
