"""`follow` keeps a calendar or a folder current, and a faulty source changes nothing."""

from contextlib import closing

import pytest
from web import Web

SECRET = "/private-4f9c1e/basic.ics"


def calendar(**days):
    events = [
        f"BEGIN:VEVENT\nUID:{title}\nSUMMARY:{title}\nDTSTART:202701{day}T090000Z\nEND:VEVENT\n"
        for title, day in days.items()
    ]
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{''.join(events)}END:VCALENDAR\n".encode()


@pytest.fixture
def web(clock):
    clock("2027-01-20T08:00:00+00:00")
    with closing(Web()) as server:
        server.pages[SECRET] = (200, {}, calendar(Review=21, Audit=22))
        server.url = f"http://{server.host}{SECRET}"
        yield server


def titles(me):
    return [(row["title"], row["due"][8:10]) for row in me.json("agenda")]


def test_a_calendar_is_read_hourly_and_what_left_it_is_cancelled_until_it_returns(me, web, clock):
    me.run("follow", web.url)
    me.run("due", "--notify")
    me.run("remind", "Mine", "--at", "2027-01-30")
    web.pages[SECRET] = (200, {}, calendar(Review=25, Lunch=26))
    me.run("due", "--notify")
    assert titles(me) == [("Review", "21"), ("Audit", "22"), ("Mine", "30")]
    clock("2027-01-20T09:01:00+00:00")
    me.run("due", "--notify")
    me.run("undo", "--yes")  # It takes back the user's last change, and not the timer's.
    assert titles(me) == [("Review", "25"), ("Lunch", "26")]
    web.pages[SECRET] = (200, {}, calendar(Audit=22))
    me.run("nightly")
    assert titles(me) == [("Audit", "22")]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((503, {}, b""), "503"),
        ((200, {}, calendar()), "empty"),
        ((200, {}, b""), "not an iCalendar"),
        ((200, {}, b"<html>Sign in</html>"), "not an iCalendar"),
        ((200, {}, calendar(Review=21)[:-15]), "cut short"),
        ((200, {"Content-Length": "9999"}, calendar(Review=21)), "not fetched"),
        ((302, {"Location": SECRET}, b""), "redirects"),
    ],
)
def test_a_faulty_answer_changes_nothing_and_is_reported_without_the_address(me, web, answer, cause):
    me.run("follow", web.url)
    head, web.pages[SECRET] = me.git("rev-parse", "HEAD"), answer
    said = me.run("nightly").err
    assert cause in said
    assert cause in me.json("follow")[0]["problem"]
    assert me.git("rev-parse", "HEAD") == head
    stored = b"".join(path.read_bytes() for path in me.vault.rglob("*") if path.is_file())
    assert "4f9c1e" not in said + me.git("log", "-p") + stored.decode(errors="replace")


def test_a_redirect_is_followed_and_a_download_has_a_limit(me, web, monkeypatch):
    web.pages["/old"] = (301, {"Location": SECRET}, b"")
    me.run("follow", f"http://{web.host}/old")
    assert len(titles(me)) == 2
    monkeypatch.setattr("elroy_like.sources.documents.fetching.MAX_BYTES", 50)
    assert "it is over" in me.run("follow", web.url, status=1).err
    assert len(me.json("follow")) == 1


def test_a_source_is_removed_and_what_came_from_it_stays(me, web, tmp_path):
    (file := tmp_path / "home.ics").write_bytes(calendar(Party=23))
    for source in (web.url, file):
        me.run("follow", source)
    file.unlink()
    assert "home.ics" in me.run("nightly").err
    me.run("follow", file, "--remove")
    me.run("follow", me.json("follow")[0]["id"], "--remove")
    assert (me.json("follow"), len(titles(me))) == ([], 3)
    assert "home.ics" not in me.run("doctor", status=None).out


def test_a_folders_deleted_and_renamed_notes_are_archived_and_edited_ones_stand(me, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    for name in ("bees", "boiler", "kayak", "tent"):
        (folder / f"{name}.md").write_text(f"About the {name}.")
    me.run("follow", folder)
    me.replace("memories/notes/kayak.md", "About the", "I sold the")
    (folder / "bees.md").rename(folder / "hives.md")
    for name in ("boiler", "kayak"):
        (folder / f"{name}.md").unlink()
    me.run("nightly")
    assert me.memories() == ["About the bees.", "About the tent.", "I sold the kayak."]
    (folder / "boiler.md").write_text("About the boiler.")
    me.run("nightly")
    assert "About the boiler." in me.memories()
    for file in folder.iterdir():
        file.unlink()
    assert "Nothing was changed" in me.run("nightly").err
    assert len(me.memories()) == 4
