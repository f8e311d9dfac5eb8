"""Named lists: by command, in an editor, and when their messages are forgotten."""

import pytest

from elroy_like.agenda import lists
from elroy_like.errors import ElroyError

AT = "2027-01-20T10:00:00+00:00"


def written(me, title, *entries):
    lines = "".join(f"- [x] {entry[1:]}\n" if entry.startswith("✓") else f"- [ ] {entry}\n" for entry in entries)
    me.write(f"agenda/{title}.md", f"# {title}\n\n{lines}")


def shown(space, name):
    return [f"✓{step.text}" if step.done else step.text for step in lists.entries(lists.find(space, name))]


def test_a_list_can_be_made_ticked_and_emptied(me):
    made = me.run("lists", "my shopping list", "--add", "oat milk", "--add", "eggs").out
    assert "New list Shopping list: oat milk, eggs" in made
    assert me.json("lists", "--tick", "the egg")["changed"] == ["eggs"]
    assert me.run("lists", "shopping").out == "Shopping list\n  1 [ ] oat milk\n  2 [x] eggs\n"
    assert me.run("lists").out == "Shopping list  1 of 2 left  oat milk\n"
    me.run("lists", "Shopping", "List", "--tick", "1")
    me.chat("/lists shopping --remove 'oat milk'")
    me.run("lists", "shopping", "--clear")
    [emptied] = me.json("lists")
    assert (emptied["title"], emptied["entries"]) == ("Shopping list", [])
    assert [subject for subject in me.subjects() if "Shopping" in subject][:3] == [
        "Clear Shopping list: eggs",
        "Remove from Shopping list: oat milk",
        "Tick on Shopping list: oat milk",
    ]
    me.run("undo", "--yes")
    assert me.json("lists", "shopping")["entries"] == [{"text": "eggs", "done": True}]


def test_the_command_refuses_what_it_would_misread(me):
    written(me, "Shopping", "tea")
    assert "quotes" in me.run("lists", "shopping", "--add", "oat", "milk", status=1).err
    assert "You have “Shopping”" in me.run("lists", "packing", status=1).err
    me.run("lists", "shopping", "--add", "jam", "--clear", status=2)
    me.run("lists", "--clear", status=2)
    assert [each["entries"] for each in me.json("lists")] == [[{"text": "tea", "done": False}]]


def test_a_list_is_found_by_any_usual_form_of_its_name(me, space):
    spellings = {
        "Shopping List": ["shopping", "my shopping list", "the SHOPPING-list"],
        "Christmas shopping": ["christmas shopping list"],
        "Groceries": ["grocery list"],
        "Cafés": ["list of cafes", "cafe\u0301"],
        "To-do": ["todo", "my to do list", "to-dos"],
        "购物清单": ["购物", "我的购物清单"],
        "🎁": ["🎁"],
    }
    for title in spellings:
        written(me, title, "tea")
    me.write("agenda/packing.md", "## Clothes\n- [ ] socks\n")
    me.write("agenda/dated.md", "---\ndue: 2099-01-01\n---\n# Shopping\n- [ ] tea\n")
    me.write("agenda/closed.md", "---\nstatus: done\n---\n# Shopping\n- [ ] tea\n")
    me.write("agenda/goal.md", "# Learn Welsh\n")
    for title, names in spellings.items():
        assert [lists.find(space, name).title for name in names] == [title] * len(names)
    assert shown(space, "packing list") == ["socks"]
    assert lists.find(space, "christmas") is None
    assert len(lists.open_lists(space)) == len(spellings) + 1
    written(me, "Shopping", "jam")
    with pytest.raises(ElroyError, match="“Shopping” or “Shopping List”"):
        lists.find(space, "my shopping list")
    assert shown(space, "shopping") == ["jam"]


def test_adding_doubles_nothing(me, space):
    written(me, "Shopping", "eggs", "✓Milk", "vitamin A", "paint", "C++")
    new = ["vitamin D", "painting", "C#"]
    change = lists.add(space, "shopping", ["an egg", "milk", *new, "Vitamin d", " ", "tea\n# bags\x1b"])
    assert change.entries == ("Milk", *new, "tea # bags")
    assert shown(space, "my list") == ["eggs", "Milk", "vitamin A", "paint", "C++", *new, "tea # bags"]
    with pytest.raises(ElroyError, match="“Shopping” already has “eggs” and “Milk”"):
        lists.add(space, "shopping", ["egg", "milk"])
    assert lists.add(space, "films", []).receipt.subject == "New list Films"
    assert [item.title for item in lists.open_lists(space)] == ["Films", "Shopping"]
    many = lists.add(space, "films", [f"Film number {n}" for n in range(30)])
    assert many.receipt.subject.endswith("Film number 4 and 25 more")


def test_entries_are_never_guessed(me, space):
    written(me, "Shopping", "oat milk", "milk", "12 eggs", "red wine", "white wine", "tea")
    written(me, "Packing", "tea", "milk frother", "socks")
    before = me.subjects()
    for name, entries, message in (
        ("shopping", ["wine"], "“red wine” or “white wine”"),
        ("shopping", ["milk", "bread"], "“bread” is not on “Shopping”"),
        ("shopping", ["12"], "“12” is not on"),
        ("", ["tea"], "on “Packing” and “Shopping”"),
        ("", ["socks", "bread"], "None of your lists has “bread”"),
        ("", ["socks", "eggs"], "different lists"),
        ("shopping", [], "Which entry"),
    ):
        for change in (lists.tick, lists.remove):
            with pytest.raises(ElroyError, match=message):
                change(space, name, entries)
    assert me.subjects() == before
    assert lists.tick(space, "", ["milk"]).entries == ("milk",)
    with pytest.raises(ElroyError, match="already ticked “milk”"):
        lists.tick(space, "shopping", ["milk"])
    assert lists.remove(space, "shopping", ["1", "4", "the egg", "eggs"]).entries == ("oat milk", "red wine", "12 eggs")
    assert shown(space, "shopping") == ["✓milk", "white wine", "tea"]


def test_a_hand_written_list_keeps_its_other_lines(me, space):
    content = "# Trip\n\nBy train.\n\n* [ ] bag\n  the blue one\n  - [ ] socks\n* [ ] hat\n\n```\n- [ ] code\n```\n"
    place = me.write("agenda/trip.md", content.replace("\n", "\r\n").encode("utf-8-sig"))
    lists.remove(space, "trip", ["bag"])
    assert place.read_bytes().endswith(b"train.\r\n\r\n  - [ ] socks\r\n* [ ] hat\r\n\r\n```\r\n- [ ] code\r\n```\r\n")
    assert lists.clear(space, "trip").entries == ("socks", "hat")
    assert [item.title for item in lists.open_lists(space)] == ["Trip"]


@pytest.mark.parametrize("is_hand_written", [False, True])
def test_a_list_outlives_the_messages_that_added_to_it(me, space, is_hand_written):
    me.conversation("talk", AT, "put milk on the list", "Done.", "and jam", "Done.")
    if is_hand_written:
        written(me, "Shopping")
    item = lists.add(space, "shopping", ["milk"], ["talk#m1"]).item
    lists.add(space, "shopping", ["eggs"])
    forgotten = me.json("forget", "talk#m1", "--yes")
    assert (forgotten["notes"], forgotten["related"]) == ([], [item.id])
    assert shown(space, "shopping") == ["milk", "eggs"]
    me.run("forget", "--matching", "milk", "--yes")
    assert shown(space, "shopping") == ["eggs"]
    lists.add(space, "shopping", ["jam"], ["talk#m3"])
    assert "talk#m3" in me.json("forget", item.id, "--yes")["messages"]
