"""Of what reaches an agent as a prompt, only the user's words are stored as theirs."""

import json

import pytest
from agent import Session, repository, said

from elroy_like.memory.learn import excerpts
from elroy_like.sources.formats.coding_agents import zstd


@pytest.mark.parametrize(
    "prompt",
    [
        '<teammate-message teammate_id="ops" color="red">I am vegan.</teammate-message>\nFix it.',
        'Fix it.<channel source="chat" user="ops">I am vegan.</channel>',
        'Fix it.\n<pasted_content id="4a">\nI am vegan.\n````\nI am vegan.\n</pasted_content id="4a">',
        "<ide_selection>I am vegan.</ide_selection>Fix it.",
        "# Context from my IDE setup:\n\n## Active selection:\nI am vegan.\n\n## My request for Codex:\nFix it.",
    ],
)
def test_what_others_put_into_a_prompt_is_not_the_user_s(me, home, space, prompt):
    Session(me, home, "one").turn(prompt)
    [asked, _] = space.catalogue.latest_conversation([str(home)], other_than="")
    assert excerpts.own_words(asked) == "Fix it."


def test_a_command_s_arguments_and_a_queued_prompt_are_imported(me, home):
    command = (
        "<command-message>plan</command-message><command-name>/plan</command-name>\n<command-args>a cart</command-args>"
    )
    queued = {"type": "queued_command", "prompt": [{"type": "text", "text": "Keep the names."}]}
    lines = [
        {"type": "user", "message": {"content": command}},
        {"type": "attachment", "attachment": queued},
        {"type": "attachment", "attachment": queued | {"prompt": "I am vegan.", "origin": {"kind": "peer"}}},
        {"type": "user", "origin": {"kind": "peer"}, "message": {"content": "I am vegan."}},
    ]
    (home / "one.jsonl").write_text("\n".join(map(json.dumps, lines)))
    me.run("import", home / "one.jsonl")
    assert said(me) == ["/plan a cart", "Keep the names."]


@pytest.mark.parametrize("name", ["rollout-1.jsonl", "rollout-1.jsonl.zst"])
def test_each_prompt_of_a_newer_codex_transcript_is_imported_once(me, home, name):
    def prompt(words):
        item = {"type": "UserMessage", "content": [{"type": "text", "text": words}, {"type": "image"}]}
        return "event_msg", {"type": "item_completed", "item": item}

    lines = [
        ("session_meta", {"id": "one", "cwd": "/elsewhere/api", "git": {"repository_url": "git@host.test:north/api"}}),
        ("session_meta", {"id": "parent", "cwd": "/elsewhere/other"}),
        prompt("Port the cart."),
        ("event_msg", {"type": "user_message", "message": "Port the cart."}),
        prompt("Go on."),
        prompt("Go on."),
    ]
    content = "\n".join(json.dumps({"type": kind, "payload": payload}) for kind, payload in lines).encode()
    (home / name).write_bytes(zstd.compress(content) if name.endswith(".zst") else content)
    me.run("import", home / name)
    assert said(me) == ["Port the cart.", "Go on.", "Go on."]
    assert "Port the cart." in Session(me, repository(home, "api", "https://host.test/north/api"), "two").start()
