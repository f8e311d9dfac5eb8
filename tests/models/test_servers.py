"""Servers that people really run, each played on loopback by its own rules."""

import io
import json
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise
from unittest.mock import ANY

import pytest
from provider import Call, Cut, Extra, Slow, Status, keep_all, sent
from rich.console import Console

from elroy_like import config
from elroy_like.errors import ModelError
from elroy_like.index import chroma
from elroy_like.models import interface, streams
from elroy_like.models.hosted import addresses, client, model
from elroy_like.ui.views import replies


@pytest.mark.parametrize("code", [400, 500])
def test_recall_goes_as_text_where_roles_must_alternate(me, provider, code):
    def answer(request):
        roles = [message["role"] for message in request["messages"][1:]]
        is_in_turn = "tool" not in roles and all(one != other for one, other in pairwise(roles))
        return "Ana." if is_in_turn else Status(code, "Conversation roles must alternate user/assistant/user/assistant")

    provider.defaults["chat"] = answer
    me.remember("Ana keeps bees.")
    assert me.chat("Who keeps bees?", "Thanks").out == "Ana.\nAna.\n"
    assert "Ana keeps bees." in provider.requests["chat"][-1]["messages"][1]["content"]


def test_recall_goes_as_text_to_a_model_that_makes_nothing_of_a_result(me, provider):
    provider.defaults["chat"] = lambda request: "" if request["messages"][-1]["role"] == "tool" else "Ana."
    me.remember("Ana keeps bees.")
    assert me.run("ask", "Who keeps bees?").out == "Ana.\n"
    provider.defaults["chat"] = ""
    provider.queue("chat", Call("browse", {}))
    assert "empty reply" in me.run("ask", "hello", status=1).err


def listing(owner):
    return {"object": "list", "data": [{"id": "scripted", "object": "model", "owned_by": owner}]}


def assert_recall_is_text(request):
    assert [message["role"] for message in request["messages"]] == ["system", "user"]
    assert "Ana keeps bees." in request["messages"][1]["content"]
    assert request["tools"]


@pytest.mark.parametrize(
    "answer",
    [
        *map(listing, ["llamacpp", "vllm", "organization_owner", "library"]),
        Status(503, "Loading model", {"Server": "llama.cpp"}),
    ],
)
def test_a_server_that_says_it_is_local_gets_recall_as_text(me, provider, monkeypatch, answer):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    provider.listing = answer
    me.remember("Ana keeps bees.")
    me.chat("Who keeps bees?", "Does Ana keep bees?")
    assert_recall_is_text(provider.requests["chat"][0])
    assert provider.fetched == ["/v1/models"]
    assert provider.keys == {"made-up"}


@pytest.mark.parametrize(
    "answer",
    [
        Status(404),
        Status(501),
        Status(302, headers={"Location": "/elsewhere"}),
        Slow(3, listing("vllm")),
        listing("openai"),
        listing(["vllm"]),
        {"data": None},
        {"data": ["vllm"]},
        "vllm",
    ],
)
def test_any_other_server_gets_recall_as_a_call(me, provider, monkeypatch, answer):
    monkeypatch.setattr(addresses, "ANSWER_SECONDS", 0.5)
    provider.listing = answer
    me.remember("Ana keeps bees.")
    me.chat("Who keeps bees?", "Does Ana keep bees?")
    assert provider.requests["chat"][0]["messages"][-1]["role"] == "tool"
    assert provider.fetched == ["/v1/models"]


@pytest.mark.parametrize("prefix", ["lm_studio", "hosted_vllm", "llamafile"])
def test_a_local_server_s_prefix_is_enough_for_recall_as_text(me, provider, monkeypatch, prefix):
    monkeypatch.setenv("ELROY_LIKE_CHAT_MODEL", f"{prefix}/scripted")
    me.remember("Ana keeps bees.")
    me.run("ask", "Who keeps bees?")
    assert_recall_is_text(provider.requests["chat"][0])
    assert provider.fetched == []


def test_ollama_gets_recall_as_text(me, monkeypatch):
    me.remember("Ana keeps bees.")
    answer = {"model": "scripted", "message": {"role": "assistant", "content": '{"yes": [1]}'}, "done": True}
    with answering(answer) as (url, requests):
        monkeypatch.setenv("ELROY_LIKE_CHAT_MODEL", "ollama/llama3.1")
        for name in ("ELROY_LIKE_API_BASE", "OLLAMA_API_BASE"):
            monkeypatch.setenv(name, url)
        me.run("ask", "Who keeps bees?")
    assert_recall_is_text(next(request for request in requests if request.get("stream")))


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("mistral/mistral-small-latest", {"reasoning_effort": "none"}),
        ("mistral/mistral-large-4", {"reasoning_effort": "low"}),
        ("deepseek/deepseek-v4-pro", {"thinking": {"type": "disabled"}}),
        ("anthropic/claude-haiku-4-5", {}),
        ("anthropic/claude-opus-5", {"thinking": {"type": "disabled"}}),
        ("anthropic/claude-haiku-5-5", {"thinking": {"type": "disabled"}}),
        ("anthropic/claude-sonnet-5-5", {"thinking": {"type": "between_tools"}}),
        ("anthropic/claude-opus-5-5", {"thinking": ANY, "output_config": {"effort": "low"}}),
        ("bedrock/us.anthropic.claude-opus-4-8", {}),
        ("bedrock/us.anthropic.claude-opus-5", {"thinking": {"type": "disabled"}}),
    ],
)
def test_the_filter_asks_for_the_least_reasoning_that_a_model_takes(space, monkeypatch, name, wanted):
    for variable in (f"{name.partition('/')[0].upper()}_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(variable, "made-up")
    monkeypatch.setenv("AWS_REGION_NAME", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with answering({}) as (url, requests):
        monkeypatch.setenv("ELROY_LIKE_CHAT_MODEL", name)
        monkeypatch.setenv("ELROY_LIKE_API_BASE", url)
        space.models.settings = config.load(vault=space.vault.root)
        with suppress(ModelError):  # Only the request matters here.
            space.models.fast.judge("filter", [interface.Question("Note: I like tea.")], urgent=True)
    fields = requests[0].get("additionalModelRequestFields", requests[0])
    assert {key: fields[key] for key in ("reasoning_effort", "thinking", "output_config") if key in fields} == wanted


def test_a_model_that_thinks_gets_room_and_is_asked_not_to_for_the_filter(me, provider):
    def judge(request):
        if "chat_template_kwargs" in request:
            return Status(400, "Unrecognized request argument")
        thoughts = "<think>" + "hm " * 600
        return f"{thoughts}</think>{json.dumps(keep_all(request))}" if request["max_tokens"] > 650 else Cut(thoughts)

    provider.defaults["filter"] = judge
    me.remember("Ana keeps bees.")
    me.remember("The boiler is out.")
    assert "filter failed" not in me.chat("Who keeps bees?", "Is the boiler working?").err
    asked = [request.get("chat_template_kwargs") for request in provider.requests["filter"]]
    assert asked == [{"enable_thinking": False}, None, None]


def test_timeout_governs_the_reply_and_the_filter(me, provider, monkeypatch):
    monkeypatch.setattr(model, "URGENT_SECONDS", 0.05)
    me.remember("Ana keeps bees.")
    provider.defaults["filter"] = Slow(0.5, {"yes": [1]})
    assert "config timeout" in me.run("ask", "Who keeps bees?").err
    me.run("config", "timeout", "120")
    assert "filter failed" not in me.run("ask", "Who keeps bees?").err
    monkeypatch.setenv("ELROY_LIKE_TIMEOUT", "0.2")
    provider.queue("chat", Slow(5))
    assert "no answer in 0.2 s" in me.run("ask", "hello", status=1).err
    assert "number of seconds" in me.run("config", "timeout", "soon", status=1).err


@pytest.mark.parametrize(
    "refusal", [Status(404, "No endpoints found that support tool use"), Status(500, "tools param requires --jinja")]
)
def test_the_user_is_told_once_that_a_server_takes_no_tools(me, provider, refusal):
    provider.defaults["chat"] = lambda request: refusal if "tools" in request else "Hi."
    assert me.chat("hello", "thanks").err.count("does not take tools") == 1


@pytest.mark.parametrize("size", [1, 3, 1000])
@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("They want a name.</think>Ana.", "Ana."),
        ("Hm, a name\n</think>\n\nAna.", "Ana."),
        ("<think>Hm.</think>\nAna.", "Ana."),
        ("Models write <think> first, and </think> last.", None),
        ("It ends at `</think>`.", None),
        ("Close it with </think> and go on.", None),
        ("Like so:\n```\nhm\n</think>\n```", None),
        ("A <tool_call> tag opens a call.", None),
    ],
)
def test_thinking_is_left_out_and_a_tag_that_is_talked_about_is_text(written, shown, size):
    pieces = [written[start : start + size] for start in range(0, len(written), size)]
    assert interface.collect_reply(streams.clean(pieces, ["recall"])) == (shown or written, [])


def test_thinking_is_neither_shown_nor_stored(me, provider):
    provider.queue("chat", "The user greets me, so I greet them.</think>Hello.")
    assert me.run("ask", "hello").out == "Hello.\n"
    assert "greets" not in me.read(me.json("conversations")[0]["path"])


@pytest.mark.parametrize(
    ("reply", "shown"),
    [("2*3*4 is in __init__.py", None), ("a**2 + b**2, (1+2)*3*(4)", None), ("A **bold** *idea*.", "A bold idea.")],
)
def test_stars_and_underscores_are_shown_as_written(reply, shown):
    console = Console(file=io.StringIO())
    console.print(replies.as_markdown(reply))
    assert console.file.getvalue().strip() == (shown or reply)


@pytest.mark.parametrize("reply", ["9.", "9. Februar, um 14:30.", "Thanks,\nDara"])
def test_a_number_that_opens_an_answer_and_the_lines_of_a_letter_are_shown_as_written(reply):
    console = Console(file=io.StringIO())
    console.print(replies.as_markdown(reply))
    assert [line.strip() for line in console.file.getvalue().splitlines()] == reply.splitlines()


def test_retry_after_is_kept_to_and_an_overload_within_a_stream_is_retried(me, provider, monkeypatch):
    pauses = []
    monkeypatch.setattr(client, "sleep", pauses.append)
    overloaded = Extra({"error": {"type": "overloaded_error", "message": "Overloaded"}})
    provider.queue("chat", Status(429, headers={"Retry-After": "7"}), [overloaded], "At last.")
    assert me.json("ask", "hello")["reply"] == "At last."
    assert pauses == [7, 1.5]


def test_gemini_gets_its_signatures_back(me, provider):
    details, extra = [{"type": "reasoning.encrypted", "data": "abc"}], {"google": {"thought_signature": "def"}}
    delta = Extra({"choices": [{"index": 0, "delta": {"role": "assistant", "reasoning_details": details}}]})
    provider.queue("chat", [delta, Call("calculate", {"expression": "1 + 1"}, {"extra_content": extra})])
    me.run("ask", "hello")
    replayed = provider.requests["chat"][1]["messages"][-2]
    assert replayed["reasoning_details"] == details
    assert replayed["tool_calls"][0]["extra_content"] == extra


def test_deepseek_gets_reasoning_content_on_every_reply(me, provider, monkeypatch):
    monkeypatch.setenv("ELROY_LIKE_CHAT_MODEL", "openai/deepseek-local")
    me.chat("hello", "thanks")
    assert "reasoning_content" in provider.requests["chat"][1]["messages"][2]


@contextmanager
def answering(body):
    """A server that gives this answer to everything. Yields its address and the requests that it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_ollama_is_asked_not_to_think_for_the_filter(me, monkeypatch):
    me.remember("Ana keeps bees.")
    with answering({"message": {"role": "assistant", "content": '{"yes": [1]}'}, "done": True}) as (url, requests):
        monkeypatch.setenv("ELROY_LIKE_CHAT_MODEL", "ollama/scripted")
        for name in ("ELROY_LIKE_API_BASE", "OLLAMA_API_BASE"):
            monkeypatch.setenv(name, url)
        assert me.recall("Who keeps bees?", "--filter") == ["Ana keeps bees."]
    assert [request["think"] for request in requests if "messages" in request] == [False]


def test_cached_tokens_have_their_own_price(me, monkeypatch):
    me.remember("Ana keeps bees.")
    prices = {"input_cost_per_token": 0.01, "output_cost_per_token": 0.02, "cache_read_input_token_cost": 0.001}
    monkeypatch.setitem(client.litellm.model_cost, "openai/scripted", prices)
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 80}}
    choice = {"index": 0, "message": {"role": "assistant", "content": '{"yes": [1]}'}, "finish_reason": "stop"}
    with answering({"id": "c", "choices": [choice], "usage": usage}) as (url, _):
        monkeypatch.delenv("ELROY_LIKE_API_BASE")
        monkeypatch.setenv("OPENAI_API_BASE", url)
        monkeypatch.setenv("OPENAI_API_KEY", "made-up")
        me.recall("Who keeps bees?", "--filter")
    assert me.json("stats")["usage"]["filter"]["cost"] == pytest.approx(0.48)


def test_doctor_tries_the_model_only_on_request(me, provider):
    me.remember("Ana keeps bees.")
    me.run("doctor")
    assert provider.count() == 0
    assert "did not call tools" in me.run("doctor", "--model", status=1).out
    provider.queue("chat", "Hello.", Call("add_to_list", {"name": "shopping", "entries": ["tea"]}))
    provider.queue("learn", {"memories": [{"text": "I love green tea."}]})
    assert "can learn" in me.run("doctor", "--model").out
    assert not any("bees" in sent(request) for requests in provider.requests.values() for request in requests)
    assert me.json("agenda") == []


def test_a_chroma_server_that_stalls_gives_one_line(me, monkeypatch):
    me.remember("Ana keeps bees.")
    monkeypatch.setattr(chroma, "SERVER_SECONDS", 0.3)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("ELROY_LIKE_CHROMA_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        [line] = me.run("recall", "bees", status=1).err.splitlines()
    assert "timed out" in line
