"""EPUB books to Markdown: their chapters, in reading order."""

import io
import posixpath
import zipfile
from typing import Any
from urllib.parse import unquote

from lxml import etree

from elroy_like.sources.documents import html_pages
from elroy_like.sources.file_sets import SourceError, reading
from elroy_like.sources.incoming import Converted

MAX_TEXT_BYTES = 20_000_000


def read(data: bytes) -> Converted:
    with reading("EPUB book"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = 0

        def content(name: str) -> bytes:
            nonlocal unpacked
            if (unpacked := unpacked + archive.getinfo(name).file_size) > MAX_TEXT_BYTES:
                raise SourceError(f"its text unpacks to over {MAX_TEXT_BYTES // 10**6} MB; split it")
            return archive.read(name)

        def parsed(name: str) -> Any:
            return etree.fromstring(content(name), etree.XMLParser(resolve_entities=False))

        place = parsed("META-INF/container.xml").find(".//{*}rootfile").get("full-path")
        package, folder = parsed(place), posixpath.dirname(place)
        places = {item.get("id"): unquote(item.get("href")) for item in package.iterfind(".//{*}item")}
        spine = [places[entry.get("idref")] for entry in package.iterfind(".//{*}itemref")]
        names = list(dict.fromkeys(posixpath.normpath(posixpath.join(folder, each)) for each in spine))
        if "META-INF/encryption.xml" in archive.namelist():  # It also lists fonts, which do not matter.
            locked = parsed("META-INF/encryption.xml").iterfind(".//{*}CipherReference")
            if {unquote(each.get("URI")) for each in locked}.intersection(names):
                raise SourceError("the book is copy-protected, so its text cannot be read")
        chapters = [content(name) for name in names if not name.lower().endswith((".jpg", ".jpeg", ".png", ".gif"))]
    bodies = [_under_a_heading(html_pages.read(chapter)) for chapter in chapters]
    return Converted("\n\n".join(filter(None, bodies)), " ".join(package.findtext(".//{*}title", "").split()))


def _under_a_heading(chapter: Converted) -> str:
    """Without one, its passages would be cited as those of the chapter before."""
    has_one = chapter.body.startswith("#") or not (chapter.body and chapter.title)
    return chapter.body if has_one else f"## {chapter.title}\n\n{chapter.body}"
