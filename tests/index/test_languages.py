"""A vault moves to the multilingual models by itself."""

import pytest

from elroy_like.errors import ModelError
from elroy_like.index import languages
from elroy_like.models import converting

GERMAN = [
    "Ich bin gegen Erdnüsse allergisch.",
    "Meine Schwester wohnt seit März in Lissabon.",
    "Der Ersatzschlüssel liegt beim Nachbarn.",
    "Mittwochs spiele ich Badminton.",
    "Unser Hund heißt Keks und ist drei Jahre alt.",
    "Das Auto muss im Juni zur Werkstatt.",
    "Ich trinke meinen Kaffee ohne Zucker.",
]
CHINESE = ["我住在杭州", "我对花生过敏", "女儿叫朵朵", "周三打羽毛球", "我不吃香菜", "我养了一只猫"]
TERSE = [
    *("Ana keeps bees.", "Prefers oat milk lattes", "kubectl rollout restart deploy/api", "Dentist: Dr Okafor"),
    *("Favourite dishes: risotto alla milanese, paella", "Meter: 10.5 11.5 12.5", "Joost van der Meer, Den Haag"),
    *("for i in range(10): print(i)", "Likes Studio Ghibli films", "Passport expires May 2031"),
]  # fmt: skip


def write(me, texts):
    for number, words in enumerate(texts):
        me.write(f"memories/note-{number}.md", f"---\nid: {number}\n---\n{words}")


@pytest.mark.parametrize(("texts", "has_others"), [(GERMAN, True), (CHINESE, True), (TERSE + GERMAN[:2], False)])
def test_more_than_a_few_texts_in_other_languages_count(me, space, texts, has_others):
    write(me, [*texts, *(f"The parcel is in locker {number}." for number in range(200))])
    space.catalogue.refresh()
    with space.catalogue.database.open() as connection:
        assert languages.has_others(connection) == has_others


def test_an_english_question_finds_a_german_note_with_no_setting(me):
    me.remember("Ana keeps bees.")
    assert me.run("recall", "bees").err == ""
    write(me, GERMAN)
    assert "multilingual" in me.run("recall", "bees").err
    assert me.recall("Where is the spare key?")[0] == GERMAN[2]
    assert me.run("recall", "bees").err == ""


def test_a_chosen_embedder_is_respected(me, space):
    me.run("config", "embedding_model", "all-MiniLM-L6-v2")
    write(me, GERMAN)
    assert me.run("recall", "Kaffee").err == ""
    assert space.models.embedder_name == "sentence-transformers/all-MiniLM-L6-v2"


def test_if_the_download_fails_search_goes_on_and_says_so_once(me, monkeypatch):
    converted = converting.converted

    def offline(name, *arguments, **options):
        if "multilingual" in name:
            raise ModelError("Could not download it.")
        return converted(name, *arguments, **options)

    monkeypatch.setattr(converting, "converted", offline)
    write(me, GERMAN)
    assert "goes on with the English models" in me.run("recall", "Kaffee").err
    again = me.run("recall", "Kaffee")
    assert GERMAN[-1] in again.out.splitlines()[0]
    assert again.err == ""
