"""The embedded path, on the smallest model of its family. Its wording is never tested."""

import threading
from contextlib import closing

import numpy as np
import pytest

from elroy_like.chat import window
from elroy_like.chat.conversation import Conversation
from elroy_like.models import chat, embedded, hub
from elroy_like.report import Reporter

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def small_model(home, monkeypatch):
    monkeypatch.setenv("ELROY_LIKE_CHAT_MODEL", f"local/{SMALL}")
    monkeypatch.delenv("ELROY_LIKE_API_BASE")


def test_it_remembers_recalls_and_admits_what_it_does_not_know(me, provider):
    assert "✓ Remember" in me.chat("Remember that my dog is called Biscuit.", "记住：我对花生过敏").err
    assert len(me.memories()) == 2
    answer = me.json("ask", "What is my dog called?")
    assert "Biscuit" in answer["recalled"][0]["text"] and answer["reply"]
    assert me.json("ask", "What did I say about volcanoes?")["reply"] == "I have nothing in memory about that."
    assert provider.count() == 0


def test_an_exchange_that_an_edit_has_masked_is_left_out(me, space):
    me.chat("Remember that my dog is called Biscuit.", "Remember that I keep bees.")
    [dog] = [hit for hit in me.json("list") if "Biscuit" in hit["text"]]
    me.replace(dog["path"], "Biscuit", "Pretzel")
    with closing(Conversation(space, me.json("conversations")[0]["path"])) as conversation:
        request = str(window.Window(conversation).messages())
    assert "I keep bees" in request and "Biscuit" not in request and window.MASK not in request


def test_background_work_gives_way_to_the_user(space):
    wanted = threading.Event()
    token = chat.give_way.set(wanted)
    try:
        stream = space.models.chat.stream(chat.request("chat_small", "Tell me a long story."))
        next(stream)
        wanted.set()
        with pytest.raises(chat.GaveWay):
            next(stream)
    finally:
        chat.give_way.reset(token)


def test_the_onnx_graph_agrees_with_transformers():
    from elroy_like.models.causal import Causal

    messages = chat.request("chat_small", "Name a fruit.").messages
    results = []
    for runtime in (embedded.load(SMALL, Reporter()), Causal(hub.fetch(SMALL, Reporter()), 1024)):
        tokens, cache = runtime.render(messages), runtime.new_cache()
        runtime.feed(cache, 0, [*tokens[:40], 7, 8, 9])  # the cache is then wound back, as for a new question
        results.append((tokens, runtime.feed(cache, 40, tokens[40:])))
    assert results[0][0] == results[1][0]
    assert np.corrcoef(results[0][1], results[1][1])[0, 1] > 0.98
