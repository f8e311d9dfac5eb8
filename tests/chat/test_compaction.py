"""A long conversation stays within its budget."""

import json
import threading
from itertools import pairwise

from provider import Call, Status, sent

from elroy_like import text


def tokens(request):
    """By a real tokenizer's count."""
    import litellm

    return litellm.token_counter(model="gpt-4", messages=request["messages"], tools=request.get("tools"))


def filler(number):
    return f"Tell me something about topic {number}, " + "with plenty of colour and detail, " * 3


def test_100_turns_stay_in_budget_and_turn_3_is_still_recalled(me, provider, monkeypatch):
    monkeypatch.setenv("ELROY_LIKE_CONTEXT_TOKENS", "8000")
    provider.defaults["chat"] = "Here is a fairly ordinary reply. " * 18
    lines = ["ok thanks" if number % 15 else filler(number) for number in range(99)]
    lines[2] = "The code of my bicycle lock is 90417."
    me.chat(*lines, "What is the code of my bicycle lock?")
    requests = provider.requests["chat"]
    sizes = [tokens(request) for request in requests]
    assert len(requests) == 100
    assert max(sizes) <= 8000
    rewrites = [
        n for n, (a, b) in enumerate(pairwise(requests)) if b["messages"][: len(a["messages"])] != a["messages"]
    ]
    assert len(rewrites) == len(provider.requests["summary"]) >= 3
    assert all(sizes[n + 1] < sizes[n] / 2 for n in rewrites)
    assert "90417" not in sent(requests[-2])
    assert "90417" in sent(requests[-1])
    assert sum("90417" in sent(request) for request in provider.requests["summary"]) == 1
    assert me.json("conversations")[0]["messages"] == 200


def test_if_the_summary_fails_the_context_is_trimmed_and_calls_keep_their_results(me, provider, monkeypatch):
    monkeypatch.setenv("ELROY_LIKE_CONTEXT_TOKENS", "5000")
    provider.defaults["summary"] = Status(400)
    calls = [Call("recall", {"query": "a"}), Call("recall", {"query": "b"})]
    provider.defaults["chat"] = lambda request: calls if request["messages"][-1]["role"] == "user" else "word " * 400
    assert "without a summary" in me.chat(*["thanks"] * 9).err
    for request in provider.requests["chat"]:
        made = [call["id"] for message in request["messages"] for call in message.get("tool_calls", [])]
        assert made == [message["tool_call_id"] for message in request["messages"] if message["role"] == "tool"]
        assert tokens(request) <= 5000


def test_no_turn_of_a_piped_chat_waits_for_a_summary_or_for_learning(me, provider, monkeypatch):
    monkeypatch.setenv("ELROY_LIKE_CONTEXT_TOKENS", "5000")
    me.patience, answered = 0, threading.Event()

    def reply(request):
        if len(provider.requests["chat"]) == 12:
            answered.set()
        return "word " * 400

    provider.defaults |= {"chat": reply, "summary": lambda request: answered.wait(60) and "They talked."}
    me.chat(*[f"I keep {number} hives." for number in range(12)])
    assert len(provider.requests["summary"]) >= 1
    assert not any("They talked." in sent(request) for request in provider.requests["chat"])
    assert max(map(tokens, provider.requests["chat"])) <= 5000
    assert provider.requests["learn"] == []


def test_messages_over_a_day_old_are_summarised(me, provider):
    me.conversation("old", "2020-01-01T10:00:00Z", "Let us plan the garden.", "Gladly.")
    provider.queue("summary", "They began to plan the garden.")
    me.chat("/resume old", "thanks")
    assert "began to plan" in sent(provider.requests["chat"][0])
    assert "Gladly" not in sent(provider.requests["chat"][0])


def test_a_huge_message_is_logged_whole_and_sent_within_the_budget(me, provider, monkeypatch):
    monkeypatch.setenv("ELROY_LIKE_CONTEXT_TOKENS", "5000")
    pasted = "很长的一段文字。" * 1500
    assert "only its start" in me.chat(pasted, pasted).err
    assert all(tokens(request) <= 5000 for request in provider.requests["chat"])
    assert me.read(me.json("conversations")[0]["path"]).count(pasted) == 2


def test_recall_adds_at_most_a_twentieth_of_the_budget(me, provider, monkeypatch):
    monkeypatch.setenv("ELROY_LIKE_CONTEXT_TOKENS", "8000")
    for number in range(20):
        me.write(f"memories/{number}.md", f"Bee hive {number} needs care. " + "The bees are busy. " * 30)
    provider.queue("chat", Call("recall", {"query": "bee hives"}))
    me.run("ask", "What do my bee hives need?")
    results = [message["content"] for message in provider.requests["chat"][0]["messages"] if message["role"] == "tool"]
    assert 100 < text.count_tokens(json.dumps(results)) <= 420
