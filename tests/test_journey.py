"""A newcomer's first hour, through the real adapter, embedder, Chroma and git."""

from contextlib import closing

from provider import Call
from screen import Screen


def repeat_what_was_recalled(request):
    recalled = [message["content"] for message in request["messages"] if message["role"] == "tool"]
    return "I recall: " + " ".join(line.rpartition(") ")[2] for result in recalled for line in result.splitlines())


def test_remember_recall_edit_revert_and_tidy(me, provider):
    provider.queue("chat", Call("remember", {"text": "My dog is called Biscuit."}), "Biscuit, noted.")
    provider.defaults["chat"] = repeat_what_was_recalled
    assert "✓ Remember" in me.chat("Please keep in mind that my dog is called Biscuit.").err
    [note] = me.json("list")

    with closing(Screen()) as screen:

        def ask_and_expect(name, but_not):
            before = screen.text.count("I recall")
            screen.enter("What is my dog called?")
            screen.until(lambda text: text.count("I recall") > before and text.endswith("you>"))
            assert name in screen.text.rpartition("I recall")[2]
            assert but_not not in str(provider.requests["chat"][-1]["messages"])

        ask_and_expect("Biscuit", but_not="Pretzel")
        assert "recalled: My dog is called Biscuit." in screen.text

        me.replace(note["path"], "\nMy dog is called Biscuit", "\nMy dog is called Pretzel")
        ask_and_expect("Pretzel", but_not="Biscuit")
        assert "+My dog is called Pretzel." in me.git("diff")

        me.git("commit", "-qam", "Correct the dog's name")
        me.git("revert", "--no-edit", "HEAD")
        ask_and_expect("Biscuit", but_not="Pretzel")
        assert screen.leave() == 0

    me.remember("My dog is called Biscuit.")
    me.run("nightly")
    assert me.memories() == ["My dog is called Biscuit."]
    assert "Merge" in me.git("log", "-1", "--format=%s", "--", "memories")
    assert me.git("status", "--porcelain") == ""
