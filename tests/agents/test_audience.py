"""What a program that works in a project can see and change."""

import asyncio
import random

import pytest
from agent import Session, repository
from mcp import Client

from elroy_like.agents import mcp_server

MARK = "zanzibark"
TOPICS = ["the job queue", "the clinic", "Ana", "quitting", "the release"]


@pytest.fixture(autouse=True)
def encoders_are_ready(space):
    _ = space.models.embedder, space.models.reranker


def plant(me, home, chance):
    """Put the marked word in every private place. Returns all that names those places, and their paths."""
    headers = ["", "priority: high", "type: instruction", "shared: false", "project: blog", "status: pending"]
    headers += ["project: api\nproject_id: host.test/south/api", "notes: shared", "tags: [work]\nentities: [Ana]"]
    names = []
    for number, fields in enumerate(headers):
        for folder, more in (("memories", ""), ("agenda", "due: 2020-01-06\n"), ("documents", "")):
            key, path = f"id{folder[0]}{number}", f"{folder}/{MARK}-{number}.md"
            me.write(path, f"---\nid: {key}\n{more}{fields}\n---\n# {chance.choice(TOPICS)} and {MARK} {number}")
            names += [key, path[:12]]
    me.write(f"memories/broken-{MARK}.md", "---\ncreated_at: 2027-02-30\n---\nBroken.")
    me.conversation("talk", "2026-03-03T10:00:00Z", *(f"About {topic}: {MARK}." for topic in TOPICS))
    south = repository(home, "south/api", "git@host.test:south/api")
    Session(me, south, "south").turn(f"In {chance.choice(TOPICS)} we use {MARK}.", f"So {MARK} it is.")
    return [*names, "talk", "talk#m1", "talk#", "id", "agent-", "conversations/", "memories/broken", "agenda/"]


@pytest.mark.parametrize("seed", range(3))
def test_no_hook_and_no_tool_ever_gives_a_private_word(me, home, space, seed):
    chance = random.Random(seed)
    names, north = plant(me, home, chance), repository(home, "north/api", "git@host.test:north/api")
    me.remember(f"My diagnosis at the clinic is {MARK} syndrome.")
    trusted = Session(me, north, "trusted", "--all")
    assert MARK in trusted.turn("What is my diagnosis at the clinic?", f"Your diagnosis is {MARK} syndrome.")
    me.write("memories/style.md", "---\nid: style\nshared: true\nentities: [Ana]\n---\nAna and I like small commits.")
    session = Session(me, north, "one")
    seen = [session.start(source) for source in ("startup", "resume", "clear", "compact")]
    seen += [session.turn(f"Tell me about {topic}, and my diagnosis.") for topic in TOPICS]
    seen.append(session.send("SessionEnd"))
    own = [row["id"] for row in me.json("conversations")]

    def arguments_for(schema):
        values = {
            "id": chance.choice([*names, *own]),
            "query": chance.choice([*TOPICS, MARK]),
            "words": chance.choice(["", "clinic", MARK]),
            "text": f"Look into {chance.choice(TOPICS)}",
            "kind": chance.choice(["memory", "agenda", "document", "message", "conversation"]),
            "project": chance.choice(["blog", "south/api", "api"]),
            "k": 100,
            "entity": "Ana",
            "tag": "work",
            "folder": "memories",
            "expression": "1+1",
            "start": "2019-01-01",
            "end": "2030-01-01",
            "period": "2026",
            "at": "tomorrow",
        }
        wanted = [name for name in schema["properties"] if name in schema.get("required", ()) or chance.random() < 0.3]
        return {name: values[name] for name in wanted if name in values}

    async def drive():
        async with Client(mcp_server.build(space, str(north))) as client:
            calls = [(tool.name, arguments_for(tool.input_schema)) for tool in (await client.list_tools()).tools * 8]
            calls += [("read", {"id": key}) for key in (*names, *own)]
            for name, arguments in calls:
                result = await client.call_tool(name, arguments)
                if arguments.get("id") not in (key for key in names if MARK[:3] in key) or not result.is_error:
                    seen.append(str(result))
            seen.append(str(await client.read_resource("elroy-like://profile")))

    before = me.git("hash-object", *sorted(map(str, me.vault.rglob(f"*{MARK}*.md"))))
    space.reporter.seen.clear()
    asyncio.run(drive())
    assert [answer for answer in (*seen, *space.reporter.seen) if MARK in answer.lower()] == []
    assert me.git("hash-object", *sorted(map(str, me.vault.rglob(f"*{MARK}*.md")))) == before
    assert "small commits" in seen[0]
    assert any("Tell me about" in answer for answer in seen[10:])


def use(space, folder, tool, sees_all=False, **arguments):
    async def call():
        async with Client(mcp_server.build(space, str(folder), sees_all)) as client:
            return (await client.call_tool(tool, arguments)).structured_content

    return asyncio.run(call())


def test_a_client_outside_a_repository_or_with_all_sees_everything(me, home, space):
    me.remember("I have asthma.")
    shop = repository(home, "shop")
    found = [use(space, *place)["total"] for place in ((home, "browse"), (shop, "browse", True), (shop, "browse"))]
    assert found == [1, 1, 0]


def test_what_a_client_stores_in_a_project_stays_there(me, home, space):
    shop, blog = repository(home, "shop"), repository(home, "blog")
    use(space, shop, "remember", text="The till is broken.", project="blog")
    use(space, shop, "remind", text="Mend the till", at="2030-01-01")
    assert [use(space, folder, "browse")["total"] for folder in (shop, blog)] == [2, 0]


@pytest.mark.parametrize("decision", ["--accept", "--reject"])
@pytest.mark.parametrize("tool", ["update", "forget", "done"])
@pytest.mark.parametrize("origin", ["typed", "edited"])
def test_a_change_to_the_user_s_note_waits_for_review(me, home, space, tool, decision, origin):
    kind = "remind" if tool == "done" else "remember"
    if origin == "typed":
        me.run(kind, "Ana keeps bees.")
    else:
        me.replace(use(space, home, kind, text="Ana keeps hens.")["path"], "Ana keeps hens.", "Ana keeps bees.")

    def listed():
        return [row["title"] for row in me.json("agenda" if tool == "done" else "list")]

    [note] = me.json("agenda" if tool == "done" else "list")
    more = {"text": "Ana keeps goats."} if tool == "update" else {}
    assert use(space, home, tool, id=note["id"], **more)["status"] == "pending"
    assert listed() == ["Ana keeps bees."]
    [entry] = me.json("review")
    assert entry["conflicts_with"] == [note["id"]]
    me.run("review", decision, entry["id"])
    assert listed() == (["Ana keeps bees."] if decision == "--reject" else list(more.values()))
    assert me.json("review") == []
