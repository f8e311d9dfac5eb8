"""A turn, through the real litellm adapter."""

from itertools import pairwise

from provider import Call, Status, sent


def test_a_relevant_memory_arrives_as_a_recall_call(me, provider):
    me.write("memories/boiler.md", "---\ncreated_at: 2026-06-03\n---\nThe boiler is out.")
    answer = me.json("ask", "Is the boiler working?")
    assert [hit["text"] for hit in answer["recalled"]] == ["The boiler is out."]
    *_, asked, call, result = provider.requests["chat"][0]["messages"]
    assert asked["content"].startswith("Is the boiler working?")
    assert call["tool_calls"][0]["function"]["name"] == "recall"
    assert result["tool_call_id"] == call["tool_calls"][0]["id"]
    assert "The boiler is out." in result["content"] and "2026-06-03" in result["content"]


def test_each_request_begins_with_the_one_before(me, provider):
    for fact in ("Ana keeps bees.", "The boiler is out.", "My passport expires in May."):
        me.remember(fact)
    provider.queue("chat", "Ana does.", ["Saving.", Call("remember", {"text": "I own a red kayak."})], "Saved.")
    me.chat(
        "Who keeps bees?", "Is the boiler working? Also remember I own a red kayak.", "When does my passport expire?"
    )
    requests = provider.requests["chat"]
    assert len(requests) == 4
    for before, after in pairwise(requests):
        assert after["messages"][: len(before["messages"])] == before["messages"]
        assert after["tools"] == before["tools"]
    assert "expires in May" in sent(requests[-1])


def test_a_refused_synthetic_call_goes_as_text_from_then_on(me, provider):
    me.remember("Ana keeps bees.")
    me.remember("The boiler is out.")
    provider.queue("chat", Status(400))
    me.chat("Who keeps bees?", "Is the boiler working?")
    refused, *later = provider.requests["chat"]
    assert "tool_calls" in sent(refused)
    assert len(later) == 2 and not any("tool_calls" in sent(request) for request in later)
    assert "Ana keeps bees." in sent(later[0]) and "The boiler is out." in sent(later[1])
