"""Small fictional files in other tools' formats."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing

MARCH = 1741773600  # 2025-03-12 10:00 UTC


def write(root, contents):
    for name, content in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(_bytes(content))
    return root


def zipped(contents):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, _bytes(content))
    return data.getvalue()


def snapshot(root):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in root.rglob("*") if path.is_file()}


def _bytes(content):
    if isinstance(content, list | dict):
        content = json.dumps(content)
    return content if isinstance(content, bytes) else content.encode()


def gpt_message(role, *parts, **more):
    content = {"content_type": "text", "parts": list(parts)}
    return {"author": {"role": role}, "create_time": None, "content": content, "recipient": "all", **more}


def gpt(key, *messages, **more):
    """A conversation with one branch. Plain strings take turns, the user first."""
    mapping, parent = {"root": {"message": None, "parent": None}}, "root"
    for number, message in enumerate(messages):
        if isinstance(message, str):
            message = gpt_message("assistant" if number % 2 else "user", message, create_time=MARCH + number + 0.5)
        mapping[f"{key}-{number}"] = {"message": message, "parent": parent}
        parent = f"{key}-{number}"
    return {"id": key, "title": f"Chat {key}", "create_time": MARCH, "mapping": mapping, "current_node": parent, **more}


def elroy_home(root):
    day = "2025-03-12 23:30:00.123456"
    call = [{"function": {"name": "create_memory", "arguments": json.dumps({"text": "The vet is Dr. Abara."})}}]
    rows = {
        "memory (id, created_at, name, is_active, source_metadata, file_path)": [
            (1, day, "Vet", 0, "[]", "/home/lena/.elroy/memories/Vet.md"),
            (2, "2025-06-01 09:00:00", "Vet", 1, '[{"source_type": "Memory", "id": 1}]', "/x/Vet-2.md"),
            (3, day, "Bike lock", 1, None, "/x/Bike_lock.md"),
            (4, day, "Old plan", None, None, "/x/Old_plan.md"),
        ],
        "agendaitem (id, created_at, name, file_path, is_active, status)": [
            (1, day, "Buy seeds", "C:\\Users\\lena\\agenda\\Seeds.md", 1, "created")
        ],
        "reminder (id, created_at, name, text, trigger_datetime, is_active, status)": [
            (1, day, "Tax", "File the tax return", "2030-04-01 08:00:00", 1, "created")
        ],
        "userpreference (id, created_at, preferred_name, is_active)": [(1, day, "Lena", 1)],
        "message (id, created_at, user_id, role, content, tool_calls)": [
            (1, day, 1, "system", "A prompt.", None),
            (2, day, 1, "user", "Our vet is Dr. Abara.", None),
            (3, day, 1, "assistant", "", json.dumps(call)),
            (4, day, 1, "assistant", "Saved.", None),
            (5, "2025-06-01 09:00:00", 1, "user", "The tomatoes have blight.", None),
        ],
    }
    write(
        root,
        {
            "memories/Vet.md": "---\nid: 1\n---\n\nThe vet is Dr. Abara.",
            "memories/Renamed.md": "---\nid: 2\n---\n\nThe vet is Dr. Brandt.",
            "memories/Old_plan.md": "---\nid: 4\n---\n\nLena plans to sell the van.",
            "memories/By_hand.md": "Joost has the shed key.\n",
            "agenda/Seeds.md": "---\ndate: '2025-03-12'\nstatus: created\ntrigger_context: At the nursery\n---\nSow",
            "agenda/Call.md": "---\ncompleted: false\ntrigger_datetime: 2030-01-05 16:00:00\n---\n\nCall the roofer",
            "agenda/Bread.md": "---\nclosing_comment: burnt\ncompleted: true\ndate: '2025-03-12'\n---\n\nBread out",
            "agenda/Trip.md": "---\ndate: '2030-02-01'\nchecklist:\n- completed: true\n  id: 1\n  text: Book\n"
            "- completed: false\n  id: 2\n  text: Pack\n---\n\nPlan Oslo\n\n## Updates\n\n- Asked Joost",
        },
    )
    with closing(sqlite3.connect(root / "elroy.db")) as connection, connection:
        for table, values in rows.items():
            connection.execute(f"CREATE TABLE {table}")
            connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values[0]))})", values)
    return root


def pdf(*pages, password=None):
    from pypdf import PdfWriter
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for words in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        stream = DecodedStreamObject()
        stream.set_data(f"BT /F1 10 Tf 20 700 Td ({words}) Tj ET".encode())
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    data = io.BytesIO()
    writer.write(data)
    return data.getvalue()


def docx(heading, paragraph):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    styled = f'<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>{heading}</w:t></w:r></w:p>'
    body = f"<w:body>{styled}<w:p><w:r><w:t>{paragraph}</w:t></w:r></w:p></w:body>"
    return zipped({"word/document.xml": f'<w:document xmlns:w="{namespace}">{body}</w:document>'})
