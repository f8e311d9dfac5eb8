"""Files past a limit are refused by name, in a process whose memory and processor time are capped."""

import io
import json
import zipfile

import pytest
from exports import gpt, write, zipped

CAPPED = ["sh", "-c", 'ulimit -d 600000 && ulimit -t 60 && exec "$@"', "sh"]
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


def calendar(*rules):
    events = "".join(
        f"BEGIN:VEVENT\nUID:{n}\nSUMMARY:Event {n}\nDTSTART:20300101T090000Z\nRRULE:{rule}\nEND:VEVENT\n"
        for n, rule in enumerate(rules)
    )
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{events}END:VCALENDAR\n"


def swelling(name):
    """A small zip whose one member unpacks to 700 MB."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, archive.open(name, "w") as file:
        for _ in range(700):
            file.write(b" " * 10**6)
    return data.getvalue()


def test_notes_past_a_limit_are_named_and_the_rest_are_read(me):
    with me.write("memories/huge.md", "").open("wb") as file:
        file.truncate(5 * 10**9)
    me.write("memories/aliases.md", f"---\n{ALIASES}---\nAliases.")
    me.write("memories/deep.md", f"---\ntags: {'[' * 50_000}{']' * 50_000}\n---\nDeep.")
    me.write("memories/wide.md", f"---\ntags: [{'a, ' * 10**6}]\n---\nWide.")
    me.write("memories/bees.md", "Ana keeps bees.")
    result = me.spawn("list", "--json", prefix=CAPPED)
    assert sorted(hit["text"] for hit in json.loads(result.out)) == ["Aliases.", "Ana keeps bees.", "Deep.", "Wide."]
    named = [line.partition(":")[0] for line in result.err.splitlines() if line.startswith("memories/")]
    assert named == [f"memories/{name}.md" for name in ("aliases", "deep", "huge", "wide")]


def test_a_message_past_the_limit_is_refused_and_not_logged(me):
    result = me.spawn("ask", "-", stdin="word " * 10**7, prefix=CAPPED, status=1)
    assert "1,000,000 characters" in result.err
    assert not me.json("conversations")


def test_rules_that_never_end_or_never_come_do_not_stop_the_agenda(me):
    rules = {"dense": "FREQ=SECONDLY", "many": "FREQ=MINUTELY", "never": "FREQ=MINUTELY;BYMONTH=2;BYMONTHDAY=30"}
    for name, rule in (rules | {"ferns": "FREQ=YEARLY"}).items():
        me.write(f"agenda/{name}.md", f"---\ndue: 2030-01-01T09:00\nrepeat: {rule}\n---\n# {name}")
    result = me.spawn("agenda", "--from", "2030-01-01", "--to", "2039-12-31", "--json", prefix=CAPPED)
    assert [row["title"] for row in json.loads(result.out)].count("ferns") == 10
    assert "agenda/dense.md" in result.err
    assert "agenda/many.md" in result.err


def test_documents_that_swell_are_skipped(me, tmp_path):
    folder = write(tmp_path / "in", {"swells.docx": swelling("word/document.xml"), "lease.txt": "Two months."})
    (folder / "deep.html").write_text("<div>" * 200_000 + "Deep.")
    with (folder / "huge.pdf").open("wb") as file:
        file.truncate(5 * 10**9)
    skipped = json.loads(me.spawn("ingest", folder, "--json", prefix=CAPPED).out)["skipped"]
    assert {row["item"] for row in skipped if " MB" in row["reason"]} == {"swells.docx", "huge.pdf"}
    assert any("Two months." in path.read_text() for path in (me.vault / "documents").rglob("*.md"))


def test_each_format_refuses_a_huge_or_damaged_file_and_the_others_come_in(me, tmp_path):
    damaged = {f"damaged.{suffix}": b"PK\x03\x04\0\xff\xfe\0" * 99 for suffix in ("epub", "docx", "pdf", "vcf", "csv")}
    swells = {"swells.epub": swelling("META-INF/container.xml")}
    folder = write(tmp_path / "in", {**damaged, **swells, "lease.txt": "Two months."})
    huge = {f"huge.{suffix}" for suffix in ("eml", "csv", "epub", "vcf")}
    for name in huge:
        with (folder / name).open("wb") as file:
            file.truncate(5 * 10**9)
    result = json.loads(me.spawn("ingest", folder, "--json", prefix=CAPPED).out)
    assert {row["item"] for row in result["skipped"] if " MB" in row["reason"]} == {*huge, *swells}
    assert {row["item"] for row in result["skipped"]} == {*huge, *swells, *damaged}
    assert result["added"] == {"document": 1}


@pytest.mark.parametrize(
    "name, make, cause",
    [
        ("notes.zip", lambda: swelling("note.md"), "20 MB"),
        ("chats.zip", lambda: zipped({"conversations.json": f"[{json.dumps(gpt('a', 'Hi.'))}, {'[' * 10**6}"}), "deep"),
        ("dense.ics", lambda: calendar("FREQ=SECONDLY", "FREQ=DAILY"), "MINUTELY"),
    ],
)
def test_an_import_past_a_limit_names_it(me, tmp_path, name, make, cause):
    result = me.spawn("import", write(tmp_path, {name: make()}) / name, prefix=CAPPED, status=None)
    assert cause in result.out + result.err
    assert "Traceback" not in result.err
