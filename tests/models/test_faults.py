"""Bad models and bad surroundings each give a right result, or one clear line."""

import errno
import json
import os
import socket
import subprocess
from unittest.mock import Mock

import pytest
from person import COMMAND
from provider import Call, Cut, Extra, Slow, Status, sent

from elroy_like import config
from elroy_like.errors import ModelError
from elroy_like.index.ranking import searching
from elroy_like.models import interface
from elroy_like.models.hosted import client, rendering

# Root ignores permissions unless it gives up this capability.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(client, "FIRST_PAUSE_SECONDS", 0)


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def assert_one_line(result, words):
    assert words in result.err, result.err
    assert len(result.err.splitlines()) == 1, result.err


@pytest.mark.parametrize(
    ("answer", "words", "attempts"),
    [
        (Status(401, "Incorrect API key provided: sk-Abc123Abc123Abc123Abc123"), "OPENAI_API_KEY", 1),
        (Status(429), "rate limit", 3),
        (Status(500), "Try again", 3),
        (Status(404), "does not know", 1),
        (Status(400, "This model's maximum context length is 10 tokens"), "too long", 1),
        (Status(400), "refused the request", 2),
        ("", "empty reply", 1),
        (Cut("Half of a rep"), "cut off", 1),
        (Cut("Half of a rep", "closed"), "cut off", 1),
        (Call("recall", {"query": "more"}), "still calling tools", 6),
    ],
)
def test_a_failing_model_gives_one_line_and_the_message_is_kept(me, provider, answer, words, attempts):
    provider.defaults["chat"] = answer
    result = me.run("ask", "The boiler is out.", status=1)
    assert_one_line(result, words)
    assert "sk-Abc" not in result.err
    assert len(provider.requests["chat"]) == attempts
    assert me.json("conversations")[0]["title"] == "The boiler is out."


def test_a_passing_failure_is_retried(me, provider):
    provider.queue("chat", Status(429), Status(500), "At last.")
    assert me.json("ask", "hello")["reply"] == "At last."


def test_a_hang_ends_at_the_deadline(space, provider):
    provider.queue("chat", Slow(5))
    with pytest.raises(ModelError, match="gave no answer"):
        list(space.models.chat.stream(interface.request("chat", "hello", timeout=0.2)))


@pytest.mark.parametrize(
    "overflow",
    [
        Status(400, "This model's maximum context length is 10 tokens"),
        # LM Studio's wording depends on its version and engine, and it may come within a stream.
        Status(400, "The number of tokens to keep from the initial prompt is greater than the context length"),
        Status(400, "However, the model is loaded with context length of only 4096 tokens, which is not enough."),
        Status(500, "Context size has been exceeded."),
        [Extra({"error": {"message": "Cannot truncate prompt with n_keep (5000) >= n_ctx (4096)"}})],
    ],
)
def test_an_overflow_compacts_and_tries_again(me, provider, overflow):
    provider.queue("chat", "First.", overflow, "Second.")
    assert me.chat("hello", "thanks").out == "First.\nSecond.\n"
    assert "First." not in sent(provider.requests["chat"][-1])


def test_a_reply_that_reaches_its_limit_says_so(me, provider):
    provider.queue("chat", Cut("Half of a rep", "length"))
    result = me.run("ask", "hello")
    assert result.out == "Half of a rep\n"
    assert_one_line(result, "length limit")


def test_a_server_that_counts_the_reply_against_its_window_works_once_that_is_set(me, provider, monkeypatch):
    too_long = Status(400, "This model's maximum context length is 4096 tokens")
    provider.defaults["chat"] = lambda r: too_long if len(json.dumps(r)) / 4 + r["max_tokens"] > 4096 else "Hi."
    assert_one_line(me.run("ask", "hello", status=1), "Set context_tokens")
    monkeypatch.setenv("ELROY_LIKE_CONTEXT_TOKENS", "4096")
    assert me.json("ask", "hello")["reply"] == "Hi."


def test_an_unreachable_model_gives_one_line(me, monkeypatch, closed_port):
    monkeypatch.setenv("ELROY_LIKE_API_BASE", closed_port)
    assert_one_line(me.run("ask", "hello", status=1), "Check that it is up")


@pytest.mark.parametrize(
    "call",
    [
        Call("remember", '{"text": "cut'),
        Call("remember", {}),
        Call("remember", "[1]"),
        Call("rm -rf", {}),
        Call("archive_memory", {"id": "../elroy.toml"}),
    ],
)
def test_a_bad_tool_call_goes_back_to_the_model(me, provider, call):
    provider.queue("chat", call, "Sorry.")
    assert me.json("ask", "hello")["reply"] == "Sorry."
    assert provider.requests["chat"][1]["messages"][-1]["content"].startswith("Error")
    assert me.memories() == []


@pytest.mark.parametrize("form", ["<tool_call>{}</tool_call>", "{}", "```json\n{}\n```"])
def test_a_tool_call_written_as_text_is_run_and_not_shown(me, provider, form):
    provider.queue("chat", form.format('{"name": "remember", "arguments": {"text": "I keep bees."}}'), "Done.")
    assert me.json("ask", "Make a note: I keep bees.")["reply"] == "Done."
    assert me.memories() == ["I keep bees."]


def test_a_call_of_an_unknown_tool_whose_opening_tag_the_server_swallowed_goes_back_to_the_model(me, provider):
    provider.queue("chat", '{"name": "shopping", "arguments": {"entries": ["rice"]}}\n</tool_call>', "Sorry.")
    assert me.json("ask", "hello")["reply"] == "Sorry."
    assert provider.requests["chat"][1]["messages"][-1]["content"].startswith("Error")


def test_json_that_is_no_tool_call_is_shown(me, provider):
    provider.queue("chat", '{"name": "Ana"}')
    assert me.json("ask", "hello")["reply"] == '{"name": "Ana"}'


def test_a_server_that_refuses_tools_gets_them_as_text(me, provider):
    call = '<tool_call>{"name": "add_to_list", "arguments": {"name": "shopping", "entries": ["tea"]}}</tool_call>'
    provider.queue("chat", Status(400, "does not support tools"), call, "It is on the list.", "Hi.")
    assert me.chat("We need tea", "hello").out == "It is on the list.\nHi.\n"
    assert "- [ ] tea" in next(me.vault.glob("agenda/*.md")).read_text()
    _, *later = provider.requests["chat"]
    assert all("tools" not in request and "add_to_list(" in sent(request) for request in later)
    assert [message["role"] for message in later[-1]["messages"]] == ["system", *["user", "assistant"] * 2, "user"]


def test_the_chat_goes_on_if_the_index_fails(me, monkeypatch):
    monkeypatch.setattr(searching, "search", Mock(side_effect=OSError(errno.EIO, "I/O error")))
    result = me.run("ask", "Who keeps bees?")
    assert result.out == "OK.\n"
    assert_one_line(result, "Recall failed")


def test_a_missing_git_gives_one_line(me, home):
    assert_one_line(me.spawn("remember", "Ana keeps bees.", status=1, env={"PATH": str(home)}), "Install git")


def test_a_failed_download_is_explained_without_a_traceback(me, home, closed_port):
    me.remember("Ana keeps bees.")
    empty = {"XDG_CACHE_HOME": str(home / "cache"), "HF_HOME": str(home / "hub"), "HF_ENDPOINT": closed_port}
    me.write("../hasty/sitecustomize.py", "import time; time.sleep = lambda seconds: None")  # between the tries
    hasty = {"PYTHONPATH": os.pathsep.join([os.environ["PYTHONPATH"], str(home / "hasty")])}
    result = me.spawn("recall", "bees", status=1, env=empty | hasty)
    assert "Could not download" in result.err.splitlines()[-1]
    assert "Traceback" not in result.err


def test_after_the_first_download_no_network_is_used(me, provider):
    me.remember("Ana keeps bees.")
    me.recall("bees")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        proxies = dict.fromkeys(["HF_ENDPOINT", "https_proxy", "http_proxy", "HTTPS_PROXY", "HTTP_PROXY"], address)
        result = me.spawn("ask", "Who keeps bees?", env={**proxies, "no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"})
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "recalled: Ana keeps bees." in result.err


def test_a_read_only_vault_can_be_searched_and_refuses_writes_in_one_line(me):
    me.remember("Ana keeps bees.")
    subprocess.run(["chmod", "-R", "a-w", me.vault], check=True)
    try:
        assert "Ana keeps bees." in me.spawn("recall", "bees", prefix=UNPRIVILEGED).out
        result = me.spawn("remember", "The boiler is out.", status=1, prefix=UNPRIVILEGED)
        assert_one_line(result, "writable")
    finally:
        subprocess.run(["chmod", "-R", "u+w", me.vault], check=True)


def test_a_closed_pipe_is_no_error(me):
    me.remember("Ana keeps bees.")
    with subprocess.Popen([*COMMAND, "list", "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_an_env_file_in_the_working_directory_is_not_read(me, home, monkeypatch):
    me.remember("Ana keeps bees.")
    (home / ".env").write_bytes(b"CHROMA_API_IMPL=caf\xe9")
    monkeypatch.chdir(home)
    assert me.spawn("ask", "Who keeps bees?").out == "OK.\n"


def test_a_newer_format_is_refused(me):
    me.write("elroy.toml", "format = 2\n")
    assert_one_line(me.run("list", status=1), "Upgrade elroy-like")


def test_settings_come_from_the_file_then_the_environment(me, monkeypatch):
    config.settings_path().parent.mkdir(parents=True)
    config.settings_path().write_bytes(
        '# Mine\r\nFast_Model = "a/b"\r\ntimezone = "europe/berlin"\r\n'.encode("utf-8-sig")
    )
    me.run("config", "context_tokens", "9000")
    shown = me.json("config")
    assert (shown["fast_model"], shown["context_tokens"], shown["timezone"]) == ("a/b", 9000, "UTC")
    monkeypatch.delenv("ELROY_LIKE_TIMEZONE")
    assert me.json("config")["timezone"] == "Europe/Berlin"
    assert "# Mine" in config.settings_path().read_text()
    assert_one_line(me.run("config", "context_tokens", "many", status=1), "context_tokens")
    config.settings_path().write_text("vault = ~/notes")
    assert_one_line(me.run("list", status=1), "line 1")


def test_each_provider_gets_the_synthetic_call_in_its_own_form():
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "call_from_another_model"}]}
    messages = [{"role": "system", "content": "s"}, call, {"role": "tool", "tool_call_id": "call_from_another_model"}]
    mistral = rendering.for_provider("mistral", "mistral/large", messages)
    assert mistral[1]["tool_calls"][0]["id"] == mistral[2]["tool_call_id"]
    assert len(mistral[2]["tool_call_id"]) == 9
    assert "reasoning_content" in rendering.for_provider("deepseek", "deepseek/chat", messages)[1]
    anthropic = rendering.for_provider("anthropic", "claude", messages)
    assert ["cache_control" in message for message in anthropic] == [True, False, True]
    assert rendering.for_provider("openai", "gpt", messages) == messages
    assert rendering.takes_synthetic_calls("gemini/gemini-2.5-pro")
    assert not rendering.takes_synthetic_calls("gemini/gemini-3-pro")
