"""Documents come in whole: Word, PDF, HTML, mail, tables, books and contacts. All details are invented."""

import io
import zipfile
from email.message import EmailMessage

import pytest
from exports import pdf, write, zipped
from pypdf import PdfReader, PdfWriter
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, NumberObject, TextStringObject

from elroy_like.index.passages import cut
from elroy_like.sources.documents import converters

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
TABLE = "| Item | Cost |\n| --- | --- |\n| Café | 3,50 |\n| Tea; green | £2 |"


def read(suffix, content):
    return converters.convert(converters.FORMATS[suffix], content.encode() if isinstance(content, str) else content)


def paragraph(words, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr><w:r><w:t>{words}</w:t></w:r></w:p>"


def word(body, **parts):
    named = {f"word/{name}.xml": f"<w:{top} {WORD}>{inner}</w:{top}>" for name, (top, inner) in parts.items()}
    return zipped({"word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>", **named})


def book(*chapters, extra=None):
    items = "".join(f'<item id="c{n}" href="text/c%20{n}.xhtml"/>' for n in range(len(chapters)))
    spine = "".join(f'<itemref idref="c{n}"/>' for n in reversed(range(len(chapters))))
    package = f"<package><title>Tides</title><manifest>{items}</manifest><spine>{spine}</spine></package>"
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("META-INF/container.xml", '<container><rootfile full-path="b/p.opf"/></container>')
        archive.writestr("b/p.opf", package)
        for name, content in {**{f"b/text/c {n}.xhtml": it for n, it in enumerate(chapters)}, **(extra or {})}.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("markup", "right"),
    [
        ("10<sup>4</sup> cells", "10^4 cells"),
        ("10<sup>-3</sup> or 2<sup>n+1</sup>", "10^-3 or 2^(n+1)"),
        ("the 4<sup>th</sup> of CO<sub>2</sub>", "the 4th of CO₂"),
        ("in 1999<sup>[2]</sup>", "in 1999[2]"),
    ],
)
def test_a_power_stays_a_power(markup, right):
    assert read(".html", f"<p>{markup}</p>").body == right


def test_each_row_is_whole_where_cells_are_merged():
    rows = (
        "<tr><th>Day<th>Time<th>Who<th>Room"
        "<tr><td rowspan=2>Monday<td>9:00<td rowspan=3>Ada<td>1|2"
        "<tr><td>14:00<td rowspan=2>3"
        "<tr><td colspan=2>Closed"
    )
    assert read(".html", f"<table>{rows}</table>").body.splitlines()[2:] == [
        "| Monday | 9:00 | Ada | 1\\|2 |",
        "| Monday | 14:00 | Ada | 3 |",
        "| Closed | | Ada | 3 |",
    ]


def test_a_word_file_keeps_its_headers_footers_comments_and_powers():
    power = (
        '<w:p><w:r><w:t>10</w:t></w:r><w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>4</w:t></w:r></w:p>'
    )
    body = read(
        ".docx",
        word(
            power + '<w:p><w:r><w:t>Due now.</w:t><w:commentReference w:id="0"/></w:r></w:p>',
            comments=("comments", f'<w:comment w:id="0" w:initials="R">{paragraph("Ask the agent")}</w:comment>'),
            header1=("hdr", paragraph("Policy PL-1")),
            footer1=("ftr", paragraph("Claims line")),
        ),
    ).body
    assert body.startswith("10^4\n")
    assert "Ask the agent" in body
    assert body.endswith("Policy PL-1\n\nClaims line")


def test_clauses_have_the_numbers_that_word_shows():
    forms = (("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)"), ("lowerRoman", "(%4)"))
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="{1 if n else 4}"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{label}"/></w:lvl>'
        for n, (form, label) in enumerate(forms)
    )
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    lists = "".join(
        f'<w:num w:numId="{n}"><w:abstractNumId w:val="0"/>{more}</w:num>' for n, more in ((1, ""), (2, restart))
    )

    def at(level, key=1):
        return f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{key}"/></w:numPr>'

    clauses = [at(0), at(1), "", at(1), at(2), at(2), at(3), '<w:pStyle w:val="Clause"/>', at(1), at(0, 2), at(0, 2)]
    content = word(
        "".join(paragraph("x", each) for each in clauses),
        numbering=("numbering", f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>{lists}'),
        styles=("styles", f'<w:style w:type="paragraph" w:styleId="Clause"><w:pPr>{at(0)}</w:pPr></w:style>'),
    )
    labels = [line.removesuffix("x").strip() for line in read(".docx", content).body.split("\n\n")]
    assert labels == ["4.", "4.1", "", "4.2", "(a)", "(b)", "(i)", "5.", "5.1", "1.", "2."]


def test_a_pdf_has_its_forms_values_its_powers_and_whole_words():
    lines = ("A well-known insur-", "ance is well-", "known. Pay 10")
    drawn = ") Tj 0 -12 Td (".join(lines) + ") Tj 4 Ts (4) Tj 0 Ts ( or 2.75 or 104."
    writer = PdfWriter(clone_from=PdfReader(io.BytesIO(pdf(drawn))))
    names = {"/Type": "/Annot", "/Subtype": "/Widget", "/FT": "/Tx"}
    field = DictionaryObject({NameObject(key): NameObject(value) for key, value in names.items()})
    field |= {NameObject("/T"): TextStringObject("Reference"), NameObject("/V"): TextStringObject("AB-7 Zoë")}
    field[NameObject("/Rect")] = ArrayObject(map(NumberObject, (20, 600, 200, 620)))
    fields = ArrayObject([writer.add_annotation(0, field).indirect_reference])
    writer.root_object[NameObject("/AcroForm")] = DictionaryObject({NameObject("/Fields"): fields})
    writer.write(content := io.BytesIO())
    body = read(".pdf", content.getvalue()).body
    assert (
        body == "## Page 1\n\nA well-known insurance is well-known. Pay 10^4 or 2.75 or 104.\n\n- Reference: AB-7 Zoë"
    )


@pytest.mark.parametrize(
    "content",
    [
        b'Item,Cost\nCaf\xc3\xa9,"3,50"\nTea; green,\xc2\xa32\n',
        'Item;Cost\r\nCafé;3,50\r\n;\r\n"Tea; green";£2\r\n'.encode("cp1252"),
        "Item\tCost\t\nCafé\t3,50\t\nTea; green\t£2\t".encode("utf-16"),
        'sep=;\nItem;Cost\nCafé;3,50\n"Tea; green";£2'.encode("utf-8-sig"),
        'Item, Cost\rCafé, "3,50"\r"Tea;\ngreen", £2\r'.encode(),
    ],
)
def test_a_table_is_the_same_however_it_was_saved(content):
    assert read(".csv", content).body == TABLE


def test_a_title_above_a_table_is_not_its_header():
    content = 'Prices, in May;\n\nItem;Cost\nCafé;3,50\n"Tea; green";£2\n'
    assert read(".csv", content).body == f"Prices, in May\n\n{TABLE}"


def test_details_and_an_upper_header_stand_above_the_table():
    body = read(".csv", "Account,12\nWhat,,Money\nDay,Item,Cost\n1,Tea,2\n2,Bus,3\n").body
    assert body.startswith("Account 12\n\nWhat Money\n\n| Day | Item | Cost |\n| --- |")


def test_a_passage_from_the_middle_of_a_table_has_its_header(me, tmp_path):
    rows = "".join(f"part {n},{n}.50,shelf {n % 7}\n" for n in range(300))
    me.run("ingest", write(tmp_path, {"stock.csv": f"Name,Price,Place\n{rows}gasket,9.99,attic\n{rows}"}) / "stock.csv")
    (hit,) = me.json("recall", "gasket")
    assert hit["text"].startswith("| Name | Price | Place |\n")
    assert "| gasket | 9.99 | attic |" in hit["text"]
    assert not cut(f"{TABLE}\n\n" + "Plain words follow here.\n" * 200)[-1][1].startswith("|")


def test_a_mail_has_its_sender_date_text_and_attachments(me, space, tmp_path):
    mail = EmailMessage()
    for name, value in {"From": "Søren <s@example.org>", "Subject": "Möbel", "Date": "3 Mar 2026 09:00 +0000"}.items():
        mail[name] = value
    mail.set_content("See the other part.")
    mail.add_alternative("<p>The sofa costs £900.</p>", subtype="html", charset="latin-1", cte="quoted-printable")
    mail.add_attachment(pdf("Paid in full."), "application", "pdf", filename="receipt.pdf")
    mail.add_attachment(b"\x89PNG", "image", "png", filename="sofa.png")
    result = me.json("ingest", write(tmp_path, {"m.eml": bytes(mail)}) / "m.eml")
    (note,) = space.catalogue.notes("document")
    assert (note.title, str(note.day)) == ("Möbel", "2026-03-03")
    assert "- From: Søren <s@example.org>" in note.body
    assert "The sofa costs £900.\n\n## Attachment: receipt.pdf\n\n## Page 1\n\nPaid in full." in note.body
    assert [row["item"] for row in result["skipped"]] == ["m.eml, attachment sofa.png"]


def test_a_book_is_read_in_the_order_of_its_spine():
    converted = read(".epub", book("<title>Ebb</title><p>It falls.</p>", "<h1>Flood</h1><p>It rises — fast.</p>"))
    assert (converted.title, converted.body) == ("Tides", "# Flood\n\nIt rises — fast.\n\n## Ebb\n\nIt falls.")


def test_contacts_of_old_and_new_versions_are_read():
    old = "VERSION:2.1\nN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:M=C3=BC=\nller;Ida\nTEL;CELL:0170 555 01"
    new = "VERSION:3.0\nFN:Bo Ek\nN:Ek;Bo;;;\nADR;TYPE=home:;;1 Mill\n  Lane;Ely;;;\n"
    new += "PHOTO;ENCODING=b:AAAA\nBDAY:1990-02-03"
    assert read(".vcf", "".join(f"BEGIN:VCARD\n{card}\nEND:VCARD \n" for card in (old, new))).body == (
        "## Ida Müller\n\n- Phone (cell): 0170 555 01\n\n"
        "## Bo Ek\n\n- Address (home): 1 Mill Lane, Ely\n- Birthday: 1990-02-03"
    )


@pytest.mark.parametrize("words", ["café", "Rent is £900 – it’s due “Monday”.", "Søren bor på Ærø.", "mañana 5 €"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_text_is_read_as_western_programs_save_it(words, encoding):
    assert read(".txt", words.encode(encoding)).body == words


@pytest.mark.parametrize("words", ["😀🎉→★§¶" * 30, "é", "ÀéÎõÜ¿¡×÷ ǅʘʬ" * 9, "今天 Привет αβγ ١٢٣ \x1b[1m±±±±"])
def test_utf8_is_never_taken_for_another_encoding(words):
    assert read(".txt", words).body == words


def test_a_file_that_is_damaged_or_too_large_is_refused_and_the_others_come_in(me, tmp_path):
    locked = {"META-INF/encryption.xml": '<e><CipherReference URI="b/text/c%200.xhtml"/></e>'}
    causes = {
        "swells.epub": (book("x" * 21_000_000), "unpacks to over 20 MB"),
        "cut.epub": (book("Words.")[:100], "not a readable EPUB"),
        "locked.epub": (book("\x01\x02", extra=locked), "copy-protected"),
        "quote.csv": ('a,b\n1,"2\n3,4\n', "line 2: a quote is never closed"),
        "cut.vcf": ("BEGIN:VCARD\nVERSION:3.0\nFN:Bo\n", "not a readable file of contacts"),
        "plain.eml": ("Only some words.", "not an e-mail"),
        "wide.html": ("<table><tr>" + "<td colspan=1000 rowspan=999>x" * 300, "merged cells"),
        "russian.txt": ("Привет, как дела? Всё хорошо, спасибо.".encode("cp1251"), "save it as UTF-8"),
    }
    folder = write(
        tmp_path / "in", {"fine.csv": "a,b\n1,2", **{name: content for name, (content, _) in causes.items()}}
    )
    for name, size in {"big.eml": 51, "big.csv": 21, "big.vcf": 21, "big.epub": 201}.items():
        with (folder / name).open("wb") as file:
            file.truncate(size * 10**6)
        causes[name] = b"", f"over {size - 1} MB"
    result = me.json("ingest", folder)
    reasons = {row["item"]: row["reason"] for row in result["skipped"]}
    assert [name for name, (_, cause) in causes.items() if cause not in reasons[name]] == []
    assert [path.name for path in (me.vault / "documents").rglob("*.md")] == ["fine.md"]
