"""`total`, and amounts as people write them."""

import asyncio
import subprocess
from decimal import Decimal

import pytest
from mcp import Client

from elroy_like import Assistant, region
from elroy_like.agents import mcp_server
from elroy_like.journal import amounts


def sums(me, *arguments):
    return [(row["unit"], row["sum"], row["count"]) for row in me.json("total", *arguments)]


@pytest.mark.parametrize(
    ("country", "written", "number", "unit"),
    [
        (None, "£1,234.50", "1234.50", "GBP"),
        (None, "1.234,50 €", "1234.50", "EUR"),
        (None, "1\u202f234,5€", "1234.5", "EUR"),
        (None, "CHF 1'234.50", "1234.50", "CHF"),
        (None, "₹1,23,456", "123456", "INR"),
        (None, "12,- EUR", "12", "EUR"),
        (None, "3.80 gbp", "3.80", "GBP"),
        (None, "-£5", "-5", "GBP"),
        (None, "£−5", "-5", "GBP"),
        (None, "$4.2M", "4200000", "USD"),
        (None, "8k", "8000", None),
        (None, "8.5k steps", "8500", "steps"),
        (None, "5km", "5", "km"),
        (None, "2 cup", "2", "cup"),
        (None, ".5", "0.5", None),
        (None, "0.125 l", "0.125", "l"),
        (None, "10,254", "10254", None),
        (None, "72.125 kg", "72.125", "kg"),
        (None, "1.234.567", "1234567", None),
        (None, "**15%**", "15", "%"),
        (None, "1h 30m", "90", "min"),
        (None, "1h30", "90", "min"),
        (None, "2 hours and 5 minutes", "125", "min"),
        (None, "25m 30s", "1530", "s"),
        ("DE", "8.000 Schritte", "8000", "Schritte"),
        ("CA", "$5", "5", "CAD"),
        ("CA", "US$5", "5", "USD"),
        ("GB", "$5", "5", "USD"),
        ("SE", "45 kr", "45", "SEK"),
        ("CN", "80元", "80", "CNY"),
    ],
)
def test_an_amount_is_read_as_it_is_written(country, written, number, unit):
    region.use(lambda: country)
    assert amounts.read(written) == (Decimal(number), unit)


@pytest.mark.parametrize(
    "written",
    [
        "lots",
        "about 5",
        "5-6",
        "120/80",
        "2027-01-04",
        "1:30",
        "10⁴",
        "1e5",
        "1,2,3",
        "NaN",
        "1.234 €",
        "3 + 4",
        "5 km 3",
    ],
)
def test_what_is_no_amount_or_is_ambiguous_is_not_guessed(written):
    with pytest.raises(amounts.NoAmountError):
        amounts.read(written)


def test_every_form_of_field_counts_in_every_live_note(me):
    me.write(
        "memories/Daily/2027-01-04.md", "---\nSpent: 0.10\n---\n**Spent**:: 0.20\n- Tea (spent:: 0.30) [SPENT:: 1]\n"
    )
    me.write("memories/trip.md", "---\nspent: [2, 3]\n---\nspent::\nunspent:: 7\n`[spent:: 9]`\n```\nspent:: 9\n```\n")
    me.write("agenda/paint.md", "---\nstatus: done\n---\n# Paint [spent:: 10]\n- [ ] Brushes [spent:: 20]\n")
    for name, header in enumerate(("status: archived", "status: pending", "expires: 2020-01-01")):
        me.write(f"memories/{name}.md", f"---\n{header}\n---\nspent:: 100\n")
    assert me.json("total", "spent") == [{"group": None, "unit": None, "sum": 16.6, "count": 7, "mean": 16.6 / 7}]


def test_units_are_never_mixed_and_what_is_left_out_is_named(me):
    values = ["£3.80", "1.20 GBP", "4 €", "2", "1 tablet", "2 Tablets", "a fiver"]
    me.write("memories/journal/2027-01-04.md", "".join(f"- Thing [spent:: {value}]\n" for value in values))
    me.write("memories/journal/2027-01-04 (Ana's conflicted copy).md", "- Thing [spent:: £3.80]\n")
    assert sums(me, "spent") == [(None, 2, 1), ("EUR", 4, 1), ("GBP", 5, 2), ("tablet", 3, 2)]
    notices = me.run("total", "spent").err
    assert "“a fiver” in memories/journal/2027-01-04.md is left out: it is not a number." in notices
    assert "conflict's second version" in notices


def test_lengths_of_time_add_up_and_metres_do_not_become_minutes(me):
    me.write("memories/2027-01-04.md", "[time:: 1h 30m] [time:: 45m] [time:: 0.5 h] [swum:: 400m] [swum:: 1 km]")
    assert sums(me, "time") == [("min", 165, 3)]
    assert sums(me, "swum") == [("km", 1, 1), ("m", 400, 1)]


def test_a_period_words_and_groups_narrow_a_total(me, clock, monkeypatch):
    clock("2027-01-20T10:00:00+00:00")
    me.write("memories/journal/2027-01-17.md", "- Coffees [spent:: 1]\n- Bus [spent:: 2]\n")  # a Sunday
    me.write("memories/journal/2027-01-18.md", "- Café coffee [spent:: 4]\n")
    me.write("memories/costs.md", "- Tiles [spent:: 8] [date:: 2026-12-30]\n- Grout [spent:: 16]\n")
    assert sums(me, "spent", "--period", "this week") == [(None, 4, 1)]
    assert (
        "“16” in memories/costs.md is left out: its note has no date"
        in me.run("total", "spent", "--period", "2027").err
    )
    assert sums(me, "spent", "--matching", "coffee") == [(None, 5, 2)]
    assert sums(me, "spent", "--matching", "cafe coffee, bus") == [(None, 6, 2)]
    by_week = [(row["group"], row["sum"]) for row in me.json("total", "spent", "--by", "week")]
    assert by_week == [("2026-12-28", 8), ("2027-01-11", 3), ("2027-01-18", 4), (None, 16)]
    assert [row.count("█") for row in me.run("total", "spent", "--by", "month").out.splitlines()] == [15, 13, 30]
    monkeypatch.setenv("ELROY_LIKE_TIMEZONE", "America/New_York")
    assert sums(me, "spent", "--period", "this week") == [(None, 7, 3)]
    me.run("config", "country", "Ireland")
    assert sums(me, "spent", "--period", "this week") == [(None, 4, 1)]


def test_an_unknown_field_is_answered_with_those_in_use(me):
    me.run("log", "Walk", "--set", "steps=8k")
    assert "The fields in use are: steps." in me.run("total", "stpes").err
    assert me.json("total", "stpes") == []


def test_python_logs_and_adds_up_in_decimals(me):
    with Assistant(me.vault) as assistant:
        entries = [assistant.log("Tea", fields={"spent": amount}) for amount in ("0.10", Decimal("0.20"), "?")]
        assistant.forget(assistant.log("Bus", fields={"spent": 5}).id)
        assert assistant.journal() == entries
        found = assistant.total("spent")
    assert [(row.sum, row.count) for row in found.rows] == [(Decimal("0.30"), 2)]
    assert len(found.left_out) == 1


def test_a_program_in_a_project_adds_up_only_what_it_may_see(me, space, home):
    me.run("log", "Clinic", "--set", "spent=80")
    me.run("remember", "--shared", "Hosting [spent:: 5]")
    me.run("remember", "The door code is private.", "--to", "Flat")
    subprocess.run(["git", "init", "--quiet", home / "api"], check=True)

    async def use(folder):
        async with Client(mcp_server.build(space, str(folder))) as client:
            calls = [
                ("log", {"text": "Domain", "fields": ["spent=10"]}),
                ("total", {"name": "spent"}),
                ("journal", {}),
                ("remember", {"text": "It has a balcony.", "to": "flat"}),
            ]
            return [(await client.call_tool(*call)).structured_content for call in calls]

    _, total, journal, added = asyncio.run(use(home))
    assert (total["totals"][0]["sum"], len(journal["entries"]), added["status"]) == (95, 2, "pending")
    me.run("remember", "The rent is due on Fridays.", "--to", "Flat")
    me.run("review", "--accept", added["id"])
    assert "# Flat\n\nThe door code is private.\n\nThe rent is due on Fridays.\n\nIt has a balcony." in me.memories()
    answers = asyncio.run(use(home / "api"))
    assert (answers[1]["totals"][0]["sum"], answers[2]["entries"]) == (5, [])
    assert "Clinic" not in str(answers)
    assert [each.count("balcony") for each in me.memories() if "door" in each] == [1]
