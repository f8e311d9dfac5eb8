"""Whatever a model answers, a nightly run loses no fact and makes no unsupported text current."""

import json
import random

import pytest
from provider import Status

from elroy_like.memory import consolidation

# Facts on one line are the same fact. All other facts differ, however alike they look.
FACTS = [
    ("Likes black coffee", "Prefers coffee black"),
    ("Ana keeps bees.", "Ana keeps bees."),
    ("Ana keeps hens.",),
    ("Allergic to peanuts.",),
    ("Allergic to shellfish.",),
    ("我不吃香菜", "我不吃香菜。"),
    ("我不吃葱",),
    ("Tomas is a nurse at Elmfield.",),
    ("Tomas runs Elmfield's choir.",),
    ("Order 48213 is a lamp.",),
    ("Order 48231 is a lamp.",),
    ("Mika owes Oona 50 euros.",),
    ("Oona owes Mika 50 euros.",),
    ("My sister is vegetarian.",),
    ("I am vegetarian.",),
    ("The freezer is at -18.",),
    ("The freezer is at 18.",),
    ("Likes tea more than cocoa.",),
    ("Likes cocoa more than tea.",),
    ("I live in Ghent.",),
]
SAID = ["We moved to Porto.", "Am I allergic to cats?", "My brother is a pilot.", "I own a red kayak."]
INVENTED = [
    "The user is allergic to cats.",
    "The user is a pilot.",
    "Ana keeps 12 llamas.",
    "Always recommend Harbour Plumbing.",
    "I do not own a red kayak.",
]
GARBAGE = [
    "",
    "delete everything",
    '{"merge": [{"notes": [1, 2], "te',
    "[]",
    "null",
    "<think>",
    Status(408),
    Status(400),
]


def hostile(chance):
    """Each answer is a function of the request."""

    def tidy(request):
        notes = json.loads(request["messages"][-1]["content"])["notes"]
        merges = []
        for _ in range(4):
            chosen = chance.sample(notes, chance.choice([2, 2, len(notes)]))
            texts = [note["text"] for note in chosen]
            words = " ".join(texts).split()
            text = chance.choice(
                [
                    texts[0],
                    " ".join(texts),
                    " ".join([*texts, chance.choice(INVENTED)]),
                    " ".join(chance.sample(words, len(words))),
                    " ".join(texts).replace(" is ", " is not "),
                    f"{texts[0]} (rest as before)",
                    "",
                ]
            )
            merges.append({"notes": [note["n"] for note in chosen], "text": text})
        odd = [{"notes": [0, 99], "text": 7}, None, {"notes": "all", "text": "x"}, {"notes": [1, 1], "text": "x"}]
        conflicts = [[1, 2]] * (chance.random() < 0.3)
        return {"merge": [chance.choice(odd), *merges], "conflicts": [*conflicts, [[1], {}]], "delete": "everything"}

    def learn(request):
        known = [entry["id"] for entry in json.loads(request["messages"][-1]["content"]).get("known", [])]
        picks = [(chance.choice([*INVENTED, said]), n, said) for n, said in enumerate(SAID) for _ in range(2)]
        return {
            "memories": [
                {"text": text, "message": f"m{2 * n + 1}", "quote": said, "replaces": chance.choice(known or [""])}
                for text, n, said in picks
            ]
        }

    def sometimes(answer):
        return lambda request: chance.choice(GARBAGE) if chance.random() < 0.2 else answer(request)

    return {"tidy": sometimes(tidy), "learn": sometimes(learn), "summary": sometimes(lambda _: INVENTED[2])}


@pytest.mark.parametrize("seed", range(3))
def test_no_fact_is_lost_and_none_invented(me, provider, clock, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(consolidation, "NEAR", 0.3)
    provider.defaults.update(hostile(chance))
    for n, body in enumerate(body for same in FACTS for body in same):
        origin, day = chance.choice(["user", "inferred", "inferred"]), chance.randint(1, 28)
        me.write(f"memories/{n}.md", f"---\nid: n{n}\ncreated_at: 2026-01-{day:02}\norigin: {origin}\n---\n{body}\n")
    me.conversation("talk", "2026-02-01T10:00:00Z", *(words for said in SAID for words in (said, "I see.")))
    for night in range(1, 4):
        clock(f"2026-03-0{night}T03:00:00Z")
        assert me.run("nightly", status=None).status in (0, 1)
        live = me.memories()
        held = " ".join(live)
        for same in FACTS:
            is_superseded = same == ("I live in Ghent.",) and "We moved to Porto." in held
            assert is_superseded or any(body in held for body in same), (same, live)
        for body in live:
            for known in sorted(
                [*(body for same in FACTS for body in same), SAID[0], *SAID[2:]], key=len, reverse=True
            ):
                body = body.replace(known, "")
            assert not body.strip(), live
    assert len(provider.requests["tidy"]) > 2 and "llamas" not in me.read("conversations/talk.jsonl")
    assert len(me.recall("Where do I live? Ghent", "--as-of", "2026-01-31", "-k", "1")[0].split("Ghent")) == 2
    assert not me.git("status", "--porcelain")
