"""Word files to Markdown. mammoth reads the body, but leaves out headers and footers, and the numbers of clauses."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import mammoth
from lxml import etree

from elroy_like.sources.documents import html_pages
from elroy_like.sources.file_sets import SourceError, reading
from elroy_like.sources.incoming import Converted

MAX_XML_BYTES = 20_000_000  # mammoth takes some 60 times this in memory
_BODY = re.compile(r"word/document\d*\.xml")
_MARGIN = re.compile(r"word/(header|footer)\d*\.xml")
_STYLES = "p.Title => h1:fresh\ncomment-reference => sup"
_LEVELS = 9
_NUMERALS = ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i")
_WORTHS = (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1)
_MOST_IN_LETTERS = 4000


class _Level(NamedTuple):
    form: str  # such as decimal, lowerLetter or bullet
    label: str  # such as "%1.%2", in which %2 stands for the number of the second level
    start: int
    is_legal: bool = False  # whether all numbers in the label are in digits


def read(data: bytes) -> Converted:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise SourceError("it has a password or is an old .doc; save it as a plain .docx")
    with reading("Word file"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = [entry for entry in archive.infolist() if entry.filename.endswith((".xml", ".rels"))]
        if sum(entry.file_size for entry in entries) > MAX_XML_BYTES:
            raise SourceError(f"its text unpacks to over {MAX_XML_BYTES // 10**6} MB; split it")
        parts = {entry.filename: archive.read(entry) for entry in entries}
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as rewritten:
            for name, content in parts.items():
                rewritten.writestr(name, _spelled_out(content, parts) if _BODY.fullmatch(name) else content)
        no_data = mammoth.images.img_element(lambda image: {})
        markup = mammoth.convert_to_html(packed, convert_image=no_data, style_map=_STYLES).value
        margins = list(dict.fromkeys(_margins(parts)))
    converted = html_pages.from_text(markup)
    if not margins:
        return converted
    return replace(converted, body="\n\n".join([converted.body, "## Headers and footers", *margins]).strip())


def _margins(parts: dict[str, bytes]) -> Iterator[str]:
    for name in sorted(filter(_MARGIN.fullmatch, parts), key=lambda name: "header" not in name):
        for paragraph in _parsed(parts[name]).iter("{*}p"):
            runs = paragraph.iter("{*}t", "{*}tab", "{*}br")
            if words := " ".join("".join(each.text or " " for each in runs).split()):
                yield words


def _spelled_out(body: bytes, parts: dict[str, bytes]) -> bytes:
    """The body with each paragraph's number as text, as Word shows it, and with a mark where a formula stands."""
    root = _parsed(body)
    space = f"{{{etree.QName(root).namespace}}}"
    numbering = _Numbering(*(_parsed(parts.get(f"word/{name}.xml", b"<none/>")) for name in ("numbering", "styles")))

    def run(words: str) -> Any:
        made = etree.Element(f"{space}r")
        etree.SubElement(made, f"{space}t").text = words
        return made

    for paragraph in list(root.iter(f"{space}p")):
        properties = paragraph.find("{*}pPr")
        is_deleted = paragraph.find("{*}pPr/{*}rPr/{*}del") is not None
        if properties is not None and not is_deleted and (label := numbering.next_label(properties)):
            properties.addnext(run(f"{label} "))
            etree.strip_elements(properties, "{*}numPr")
            no_list = etree.SubElement(properties, f"{space}numPr")
            for name in ("ilvl", "numId"):
                etree.SubElement(no_list, f"{space}{name}", {f"{space}val": "0"})
    for formula in list(root.iter("{*}oMathPara", "{*}oMath")):
        formula.addprevious(run("[a formula, which is left out]"))
    return bytes(etree.tostring(root))


class _Numbering:
    """Counts numbered paragraphs. Lists that share a definition go on counting, unless one restarts."""

    def __init__(self, numbering: Any, styles: Any) -> None:
        self._styles = {_attribute(each, "styleId"): each for each in styles.iterfind("{*}style")}
        self._lists = {_attribute(each, "numId"): each for each in numbering.iterfind("{*}num")}
        self._definitions = {_attribute(each, "abstractNumId"): each for each in numbering.iterfind("{*}abstractNum")}
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def next_label(self, properties: Any) -> str:
        """The number of the paragraph with these properties, such as "4.2" or "(a)". Empty if it has none."""
        inherited = [properties, *self._style_properties(_value(properties, "pStyle"))]
        key, depth = (
            next(filter(None, (_value(each, f"numPr/{{*}}{name}") for each in inherited)), "0")
            for name in ("numId", "ilvl")
        )
        if key not in self._lists or not 0 <= (level := int(depth)) < _LEVELS:
            return ""
        own, definition = self._lists[key], _value(self._lists[key], "abstractNumId")
        if link := _value(self._definitions.get(definition), "numStyleLink"):
            linked = (name for name, each in self._definitions.items() if _value(each, "styleLink") == link)
            definition = next(linked, definition)
        levels = [self._level(own, definition, number) for number in range(level + 1)]
        if levels[-1].form == "bullet":
            return ""
        counts = self._counts[definition]
        if (key, level) not in self._begun and _value(_at_level(own, "lvlOverride", level), "startOverride"):
            counts.pop(level, None)
        self._begun.add((key, level))
        numbers = [counts.get(number, each.start) for number, each in enumerate(levels)]
        numbers[-1] += level in counts
        self._counts[definition] = dict(enumerate(numbers))
        label = levels[-1].label
        for place, (number, each) in enumerate(zip(numbers, levels, strict=True), 1):
            label = label.replace(f"%{place}", _written(number, "decimal" if levels[-1].is_legal else each.form))
        return label

    def _level(self, own: Any, definition: str, number: int) -> _Level:
        override = _at_level(own, "lvlOverride", number)
        level = _at_level(override, "lvl", number)
        if level is None:
            level = _at_level(self._definitions.get(definition), "lvl", number)
        start = _value(override, "startOverride") or _value(level, "start") or "1"
        is_legal = level is not None and level.find("{*}isLgl") is not None
        return _Level(_value(level, "numFmt"), _value(level, "lvlText")[:100], int(start), is_legal)

    def _style_properties(self, name: str) -> Iterator[Any]:
        seen = set()
        while name in self._styles and name not in seen:
            seen.add(name)
            yield self._styles[name].find("{*}pPr")
            name = _value(self._styles[name], "basedOn")


def _written(number: int, form: str) -> str:
    if form == "none":
        return ""
    if not (form.endswith(("Letter", "Roman")) and 0 < number < _MOST_IN_LETTERS):
        return f"{number:02}" if form == "decimalZero" else str(number)
    letters = ""
    if form.endswith("Letter"):
        repeats, place = divmod(number - 1, 26)
        letters = chr(ord("a") + place) * (repeats + 1)
    else:
        for numeral, worth in zip(_NUMERALS, _WORTHS, strict=True):
            count, number = divmod(number, worth)
            letters += numeral * count
    return letters.upper() if form.startswith("upper") else letters


def _parsed(content: bytes) -> Any:
    return etree.fromstring(content, etree.XMLParser(resolve_entities=False))


def _at_level(parent: Any, name: str, level: int) -> Any:
    children = () if parent is None else parent.iterfind(f"{{*}}{name}")
    return next((each for each in children if _attribute(each, "ilvl") == str(level)), None)


def _value(parent: Any, path: str) -> str:
    return "" if parent is None else _attribute(parent.find(f"{{*}}{path}"), "val")


def _attribute(element: Any, name: str) -> str:
    """An attribute in the element's own namespace, which differs between Word's usual and its strict format."""
    return "" if element is None else str(element.get(f"{{{etree.QName(element).namespace}}}{name}", ""))
