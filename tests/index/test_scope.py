"""Narrowing `recall` and `list` to a folder, a tag, a period or a project."""

import pytest

from elroy_like import Assistant

NOTES = {
    "memories/work/rate.md": "created_at: 2026-03-04\ntags: [Work/Clients]\n---\nThe rate is 720.",
    "memories/workshop/saw.md": "created_at: 2026-10-06\nproject: Shop\n---\nThe saw is blunt. #tools",
    "memories/it's 100%/tea.md": "created_at: 2025-10-01\ntags: '#home #Küche'\nproject: blog\n---\nThe tea is green.",
}


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        (["--folder", "work"], "rate"),
        (["--folder", "memories/Workshop/"], "saw"),
        (["--folder", "it's 100%"], "tea"),
        (["--tag", "work"], "rate"),
        (["--tag", "#tools"], "saw"),
        (["--tag", "KÜCHE"], "tea"),
        (["--tag", "' OR 1 --"], ""),
        (["--period", "March"], "rate"),
        (["--period", "Tuesday"], "saw"),
        (["--period", "this week"], "saw"),
        (["--period", "2025"], "tea"),
        (["--period", "2026-03"], "rate"),
        (["--period", "since March"], "rate saw"),
        (["--period", "before March"], "tea"),
        (["--period", "from 2025-10-01 to 2026-03-04"], "rate tea"),
        (["--period", "2026-03-05.."], "saw"),
        (["--project", "shop"], "rate saw"),
        (["--project", "other", "--period", "last year"], ""),
    ],
)
def test_recall_and_list_agree(me, clock, flags, wanted):
    clock("2026-10-08T12:00:00+00:00")
    for path, content in NOTES.items():
        me.write(path, f"---\n{content}")
    for command in (["list"], ["recall", "what is there"]):
        assert sorted(hit["text"].split()[1] for hit in me.json(*command, *flags)) == wanted.split()


def test_a_scope_reaches_past_nearer_notes(me):
    for number in range(300):
        me.write(f"memories/{number}.md", f"---\nproject: blog\n---\nThe bees of hive {number} are calm.")
    with Assistant(vault=me.vault) as assistant:
        assistant.remember("The till is broken.", project="shop, north")
        assert [hit.text for hit in assistant.recall("bees", project="Shop, North")] == ["The till is broken."]
    assert "someday" in me.run("list", "--period", "someday", status=1).err
