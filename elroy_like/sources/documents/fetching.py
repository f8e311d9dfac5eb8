"""Fetching the one URL that the user named, within limits on size and time."""

import asyncio
import re
from dataclasses import dataclass
from urllib.parse import unquote

import httpx

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.text.redaction import redact

MAX_BYTES = 50_000_000
MAX_SECONDS = 60.0
_MAX_REDIRECTS = 5


@dataclass(frozen=True)
class Fetched:
    address: str  # as the user gave it, without a password, key or fragment
    host: str
    name: str  # the last part of its path
    media_type: str
    encoding: str | None
    content: bytes


def fetch(url: str, is_secret: bool = False) -> Fetched:
    """With `is_secret`, an error gives only the cause, and no part of the address."""
    try:
        address = redact(str(httpx.URL(url).copy_with(userinfo=b"", fragment=None)))
    except (httpx.InvalidURL, ValueError) as error:
        raise ElroyError(f"That is not a URL{'' if is_secret else f' ({error})'}. Check its spelling.") from None
    try:
        return asyncio.run(_download(url, address))
    except TimeoutError:
        cause = f"it took over {MAX_SECONDS:g} seconds"
    except (httpx.HTTPError, httpx.InvalidURL, ElroyError, ValueError) as error:
        cause = text.shorten(str(error), 120).rstrip(".") or type(error).__name__
    if is_secret:
        raise ElroyError(f"it was not fetched ({re.sub(r'[^ ]*://[^ ]*', 'its address', cause)})")
    raise ElroyError(f"{address} was not fetched: {cause}. Check the address, or save it and ingest the file.")


async def _download(url: str, address: str) -> Fetched:
    """Download under one deadline, which takes asyncio: a socket's own timeout starts again with each byte."""
    client = httpx.AsyncClient(
        follow_redirects=True, max_redirects=_MAX_REDIRECTS, timeout=None, headers={"User-Agent": "elroy-like"}
    )
    async with asyncio.timeout(MAX_SECONDS), client, client.stream("GET", url) as response:
        if not response.is_success:
            raise ElroyError(f"the server answered {response.status_code} {response.reason_phrase}")
        content = bytearray()
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > MAX_BYTES:
                raise ElroyError(f"it is over {MAX_BYTES // 10**6} MB")
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    name = unquote(response.url.path.rstrip("/").rpartition("/")[2])
    return Fetched(address, response.url.host, name, media_type, response.charset_encoding, bytes(content))
