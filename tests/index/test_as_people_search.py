"""Search as people type, in notes that other tools wrote, and in a vault that is not yet embedded."""

import os
import time

import pytest
from exports import write

from elroy_like import Assistant
from elroy_like.index import vectors


def best(me, *query):
    return me.json("recall", *query, "--explain")[0]


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("Søren", "Soren"),
        ("Soren", "Søren"),
        ("Müller", "Mueller"),
        ("Müller", "Muller"),
        ("Mueller", "Müller"),
        ("Wałęsa", "Walesa"),
        ("020 7946 0958", "02079460958"),
        ("+44 (20) 7946-0958", "0207 9460958"),
        ("02079460958", "020 7946 0958"),
        ("12,500", "12500"),
    ],
)
def test_another_spelling_matches_by_keyword(me, written, typed):
    me.write("memories/a.md", f"The note is about {written} and nothing else.")
    me.write("memories/b.md", "The note is about Miller and 020 7946 0111.")
    hit = best(me, typed)
    assert hit["path"] == "memories/a.md"
    assert hit["signals"]["keywords"] > 0


def test_agenda_items_are_found_by_when_they_happen(me, clock):
    clock("2027-01-20T10:00:00+00:00")
    for title, at in (("Dentist appointment", "3 March"), ("Optician appointment", "tomorrow"), ("Vet", "27 January")):
        me.run("remind", title, "--at", at)
    me.run("remind", "Choir", "--every", "Friday")
    assert {hit["title"] for hit in me.json("recall", "next week's appointments")[:2]} == {"Vet", "Choir"}
    assert [hit["title"] for hit in me.json("recall", "appointment", "--period", "2027-03-03")] == [
        "Dentist appointment"
    ]


def test_a_template_does_not_outrank_notes(me, tmp_path):
    notes = {
        "Templates/Board Game Template.md": '---\ncategories:\n  - "[[Board games]]"\nlast: {{date}}\n---\n',
        "References/Quarry.md": '---\ncategories:\n  - "[[Board games]]"\nrating: 7\n---\n',
    }
    me.run("import", write(tmp_path / "notes", notes))
    assert best(me, "board games I have")["title"] == "Quarry"


def test_other_tools_properties_and_dates_are_read(me, tmp_path):
    notes = {
        "pages/Robert.md": "alias:: Bob, [[Rob]]\ntags:: family, [[old friends]]\n\n- He sails.",
        "Trip 0123456789abcdef0123456789abcdef.md": "# Trip\n\nCreated: March 3, 2024 10:15 AM\nTags: travel\n\nOslo.",
        "Meeting 2024-05-06.md": "We agreed.",
        "Wedding 2099-05-01.md": "Book a hall.",
    }
    folder = write(tmp_path / "notes", notes)
    os.utime(folder / "Wedding 2099-05-01.md", (1_750_000_000, 1_750_000_000))
    me.run("import", folder)
    days = {note["title"]: note["date"] for note in me.json("list")}
    assert [days[title] for title in ("Trip", "Meeting 2024-05-06", "Wedding 2099-05-01")] == [
        "2024-03-03",
        "2024-05-06",
        "2025-06-15",
    ]
    assert [note["title"] for note in me.json("list", "--tag", "old friends")] == ["Robert"]
    assert [note["title"] for note in me.json("list", "--tag", "travel")] == ["Trip"]
    me.write("memories/boat.md", "Robert has a boat.")
    assert "has a boat" in me.run("about", "Bob").out


@pytest.fixture
def crowded(me, monkeypatch):
    monkeypatch.setattr(vectors, "_MOST_AWAITED", 5)
    for number in range(10):
        me.write(f"memories/{number}.md", f"Shelf {number} holds jam.")
    me.write("memories/bees.md", "Ana keeps bees.")


def test_keyword_hits_come_first_and_embedding_goes_on_by_itself(me, space, crowded):
    result = me.run("recall", "bees")
    assert "Ana keeps bees." in result.out
    assert "jam" not in result.out
    assert "These results are partial" in result.err
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with space.catalogue.database.open() as connection:
            if not connection.execute("SELECT 1 FROM passages WHERE vector IS NULL").fetchone():
                break
        time.sleep(0.1)
    result = me.run("recall", "honey", "-k", "1")
    assert "Ana keeps bees." in result.out
    assert result.err == ""


def test_python_waits_for_whole_results(me, crowded):
    with Assistant(vault=me.vault) as assistant:
        assert assistant.recall("honey", k=1)[0].text == "Ana keeps bees."
