"""Secrets are redacted, and names that look like them are not. Every value is made up at run time."""

import random
import string
from pathlib import Path

import pytest
from agent import Session
from auditing import traces
from secret_samples import samples

from elroy_like.text.redaction import redact

FORMS = [
    "DB_PASSWORD={short}",
    "DB_PASSWORD=k9,;{short}",
    "DB_PASSWORD=${short}!",
    "export SMTP_PASS='{short}'",
    "postgres://shop:{short}@db.shop.test/orders",
    "Server=db;User Id=sa;Password={short};",
    "Authorization: Bearer {long}",
    "aws_secret_access_key = {long}",
    "my aws secret is {long}",
    "-----BEGIN PGP PRIVATE" + " KEY BLOCK-----\n\n{long}\n-----END PGP PRIVATE KEY BLOCK-----",
    '{{"client_secret": "{long}"}}',
    "db:\n  password: {short}\n",
    "curl -u ana:{short} https://shop.test",
    "mysql -uroot -p{short} shop",
    "SG." + "{short}{short}ab.{long}abc",
]


def filled(form):
    chance = random.Random(form)
    short, long = ("".join(chance.choices(string.ascii_letters + string.digits, k=size)) for size in (10, 40))
    return form.format(short=short, long=long), long if "{long}" in form else short


@pytest.mark.parametrize("form", FORMS, ids=range(len(FORMS)))
def test_a_secret_goes_and_the_words_around_it_stay(form):
    pasted, value = filled(form)
    left = redact(f"Look:\n{pasted}\nWhy does it fail?")
    assert value not in left
    assert left.endswith("Why does it fail?")
    assert redact(left) == left


@pytest.mark.parametrize(
    "words",
    [
        "pk_CustomerOrderLines",
        "npm-upgrade-to-node-22-lts",
        "DB_PASSWORD=$DB_PASSWORD and API_KEY=<your key>",
        "revert 3f786850e387550fdab836ed7e6dc881de23001b",
        "token = secrets.token_hex(16)",
        "mysql -u root -p shop",
        "Remember that the wifi password is Sunflower42",
    ],
)
def test_what_only_looks_like_a_secret_stays(words):
    assert redact(words) == words


def test_of_twenty_other_kinds_only_a_password_in_a_sentence_is_left_to_the_model():
    assert [kind for kind, (pasted, value) in samples(1).items() if value in redact(pasted)] == ["password_in_prose"]


def test_nothing_in_this_project_s_source_and_docs_is_redacted():
    top = Path(__file__).parents[1]
    texts = {path: path.read_text() for path in (*top.glob("elroy_like/**/*.py"), *top.glob("docs/*.md"))}
    assert len(texts) > 100
    assert [path for path, content in texts.items() if redact(content) != content] == []


def test_neither_the_chat_nor_a_hook_stores_one(me, home):
    pairs = list(map(filled, FORMS))
    whole = "\n".join(pasted for pasted, _ in pairs)
    me.run("ask", whole)
    Session(me, home, "one").turn(whole, whole)
    assert [value for _, value in pairs if traces(me, value)] == []
