"""Which server each model's requests go to, and with which key."""

from contextlib import closing

import litellm
import pytest
from provider import Provider, Status

from elroy_like import config
from elroy_like.models import interface

KEYS = {name: f"made-up-for-{name}" for name in ("openai", "anthropic", "mistral")}
OTHERS = ["mistral/mistral-small-latest", "openai/gpt-4o", "gpt-4o"]
WAYS_TO_SET_UP = [
    "model first",
    "address first",
    "/model",
    "variables",
    "file",
    "address in a variable",
    "model in a variable",
]


@pytest.fixture(autouse=True)
def hosted(home, monkeypatch):
    """Stands in for every provider's own address. `provider` is the user's server, and no model is set yet."""
    for name in ("ELROY_LIKE_CHAT_MODEL", "ELROY_LIKE_API_BASE"):
        monkeypatch.delenv(name)
    for name, key in KEYS.items():
        monkeypatch.setenv(f"{name.upper()}_API_KEY", key)
    completion = litellm.completion

    def redirected(api_base, **options):
        is_own = (api_base or "").startswith("http://127.0.0.1")
        return completion(api_base=api_base if is_own else server.url, **options)

    with closing(Provider()) as server:
        monkeypatch.setattr(litellm, "completion", redirected)
        monkeypatch.setenv("OLLAMA_API_BASE", server.url)
        yield server


def write_settings(**values):
    config.settings_path().parent.mkdir(parents=True, exist_ok=True)
    config.settings_path().write_text("".join(f'{key} = "{value}"\n' for key, value in values.items()))


def use_fast_model(space):
    space.models.settings = config.load(vault=space.vault.root)
    space.models.fast.write(interface.request("summary", "They met."))


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("way", ["config", "/model", "variable", "edit"])
@pytest.mark.parametrize("order", [list, reversed])
def test_after_a_move_nothing_goes_to_the_old_address(me, provider, hosted, monkeypatch, order, way, name):
    for key, value in order([("chat_model", "openai/mine"), ("api_base", provider.url)]):
        me.run("config", key, value)
    if way == "config":
        me.run("config", "chat_model", name)
    elif way == "/model":
        assert me.chat(f"/model {name}").out == f"{name}\n"
    elif way == "variable":
        monkeypatch.setenv("ELROY_LIKE_CHAT_MODEL", name)
    else:
        config.settings_path().write_text(config.settings_path().read_text().replace('= "openai/mine"', f'= "{name}"'))
    assert me.run("ask", "hello").out == "OK.\n"
    assert provider.keys == set()
    assert hosted.keys == {KEYS["mistral" if "mistral" in name else "openai"]}


@pytest.mark.parametrize("name", OTHERS[:2])
@pytest.mark.parametrize("way", ["config", "by the embedded model", "variable"])
def test_an_address_in_a_file_without_a_record_stays_with_its_model(me, provider, hosted, monkeypatch, way, name):
    write_settings(chat_model="openai/mine", api_base=provider.url)
    if way == "by the embedded model":
        me.run("config", "chat_model", "--unset")
    if way == "variable":
        monkeypatch.setenv("ELROY_LIKE_CHAT_MODEL", name)
    else:
        assert "its provider's address" in me.run("config", "chat_model", name).err
    me.run("ask", "hello")
    assert provider.keys == set()
    assert hosted.count() == 1
    monkeypatch.delenv("ELROY_LIKE_CHAT_MODEL", raising=False)
    me.run("config", "chat_model", "openai/mine")
    me.run("ask", "hello")
    assert provider.keys == {KEYS["openai"]}


@pytest.mark.parametrize(
    ("old", "new"), [("openai/mine", "openai/other"), ("mine", "some/other"), ("openai/gpt-4o", "openai/gpt-4o-mini")]
)
def test_another_model_on_the_same_server_keeps_the_address(me, provider, hosted, old, new):
    write_settings(chat_model=old, api_base=provider.url)
    assert me.run("config", "chat_model", new).err == ""
    me.run("ask", "hello")
    assert (provider.count(), hosted.count()) == (1, 0)


@pytest.mark.parametrize("name", ["openai/mine", "mine", "openai/gpt-4o"])
@pytest.mark.parametrize("way", WAYS_TO_SET_UP)
def test_each_way_to_set_up_a_server_serves_both_models(me, space, provider, hosted, monkeypatch, way, name):
    values = {"chat_model": name, "api_base": provider.url}
    if way == "/model":
        assert me.chat(f"/model {name} {provider.url}").out == f"{name} at {provider.url}\n"
    elif way == "file":
        write_settings(**values)
    elif way == "address in a variable":
        write_settings(chat_model=name)
        monkeypatch.setenv("ELROY_LIKE_API_BASE", provider.url)
    elif way == "model in a variable":
        write_settings(api_base=provider.url)
        monkeypatch.setenv("ELROY_LIKE_CHAT_MODEL", name)
    for key in reversed(values) if way == "address first" else values:
        if way == "variables":
            monkeypatch.setenv(f"ELROY_LIKE_{key.upper()}", values[key])
        elif way.endswith("first"):
            assert me.run("config", key, values[key]).err == ""
    me.run("ask", "hello")
    me.run("config", "fast_model", "openai/gpt-4o-mini" if "mine" in name else "openai/small")
    use_fast_model(space)
    assert (provider.count(), hosted.count()) == (2, 0)
    assert provider.keys == {KEYS["openai"]}


@pytest.mark.parametrize("chat_model", [config.EMBEDDED_MODEL, "mistral/mistral-small-latest"])
def test_the_address_can_be_for_the_fast_model_alone(me, space, provider, hosted, chat_model):
    me.run("config", "fast_model", "openai/small")
    me.run("config", "api_base", provider.url)
    me.chat(f"/model {chat_model}")
    use_fast_model(space)
    assert (provider.count(), hosted.count()) == (1, 0)


def test_a_fast_model_of_another_provider_goes_to_that_provider(space, provider, hosted):
    write_settings(chat_model="openai/mine", fast_model="mistral/mistral-small-latest", api_base=provider.url)
    use_fast_model(space)
    assert provider.keys == set()
    assert hosted.keys == {KEYS["mistral"]}


def test_a_fast_model_on_the_user_s_server_takes_the_address_from_a_hosted_chat_model(me, space, provider, hosted):
    me.run("config", "chat_model", "mistral/mistral-small-latest")
    me.run("config", "fast_model", "openai/small")
    me.run("config", "api_base", provider.url)
    me.run("ask", "hello")
    use_fast_model(space)
    assert provider.keys == {KEYS["openai"]}
    assert hosted.keys == {KEYS["mistral"]}


@pytest.mark.parametrize("way", ["config", "/model", "file"])
def test_a_hosted_provider_s_model_can_have_an_address(me, provider, hosted, way):
    name = "mistral/mistral-small-latest"
    if way == "config":
        me.run("config", "chat_model", name)
        me.run("config", "api_base", provider.url)
    elif way == "/model":
        me.chat(f"/model {name} {provider.url}")
    else:
        write_settings(chat_model=name, api_base=provider.url)
    me.run("ask", "hello")
    assert provider.keys == {KEYS["mistral"]}
    assert hosted.count() == 0


@pytest.mark.parametrize(
    ("before", "name"),
    [
        ({"chat_model": "mistral/mistral-small-latest"}, "openai/mine"),
        ({"chat_model": "ollama/llama3.1"}, "hosted_vllm/mine"),
        ({}, "mistral/mistral-small-latest"),
    ],
)
def test_nothing_is_sent_until_a_doubtful_address_is_set_again(me, provider, hosted, before, name):
    write_settings(**before, api_base=provider.url)
    assert "config api_base URL" in me.run("config", "chat_model", name).err
    assert "config api_base URL" in me.run("ask", "hello", status=1).err
    assert provider.count() + hosted.count() == 0
    assert provider.keys | hosted.keys == set()
    me.run("config", "api_base", provider.url)
    me.run("ask", "hello")
    assert (provider.count(), hosted.count()) == (1, 0)


def test_an_address_in_a_variable_does_not_follow_a_move_in_the_file(me, provider, hosted, monkeypatch):
    write_settings(chat_model="openai/mine")
    monkeypatch.setenv("ELROY_LIKE_API_BASE", provider.url)
    me.run("config", "chat_model", "mistral/mistral-small-latest")
    assert "ELROY_LIKE_API_BASE" in me.run("ask", "hello", status=1).err
    assert provider.keys | hosted.keys == set()


@pytest.mark.parametrize(
    ("name", "api_base", "store"),
    [
        ("openai/gpt-4o", None, False),
        ("gpt-4o", None, False),
        ("openai/unlisted", None, False),
        ("openai/gpt-4o", "https://eu.api.openai.com/v1", False),
        ("openai/gpt-4o", "own", False),
        ("openai/mine", "own", "not sent"),
        ("mistral/mistral-small-latest", None, "not sent"),
    ],
)
def test_only_requests_for_openai_ask_not_to_be_stored(me, space, provider, hosted, name, api_base, store):
    write_settings(chat_model=name, api_base=provider.url if api_base == "own" else api_base or "")
    me.run("ask", "hello")
    use_fast_model(space)
    requests = (provider if api_base == "own" else hosted).requests
    assert [request.get("store", "not sent") for request in requests["chat"] + requests["summary"]] == [store] * 2


def test_openai_s_responses_api_is_asked_not_to_store_requests(me, hosted, monkeypatch):
    requests = []
    monkeypatch.setattr(hosted, "answer", lambda request: requests.append(request) or Status(401))
    write_settings(chat_model="openai/gpt-5-pro")
    me.run("ask", "hello", status=1)
    assert "input" in requests[0]
    assert requests[0]["store"] is False
