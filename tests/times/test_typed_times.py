"""Times and repetitions as people type them."""

from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
from dateutil.rrule import rrulestr
from hypothesis import given, settings
from hypothesis import strategies as st
from time_tables import NOW, plain, table

from elroy_like.times import moments, rules, timing
from elroy_like.times.errors import TimeError

TIMES = """
tomorrow 9am | 2027-02-11T09:00
tomorrow at 1430 | 2027-02-11T14:30
tomorrow 0930 | 2027-02-11T09:30
at 930 tomorrow | 2027-02-11T09:30
Thursday at 1430 | 2027-02-11T14:30
Tomorrow at 9 | 2027-02-11T09:00
tomorrow 9 | 2027-02-11T09:00
9:30 p.m. tomorrow | 2027-02-11T21:30
tomorrow | 2027-02-11
today | 2027-02-10
tomorrow evening | 2027-02-11T18:00
tonight | 2027-02-10T20:00
tonight at 9 | 2027-02-10T21:00
this afternoon at 3 | 2027-02-10T15:00
midnight | 2027-02-11T00:00
noon | 2027-02-10T12:00
12am | 2027-02-11T00:00
08:00 | 2027-02-11T08:00
17:45 | 2027-02-10T17:45
half past nine tomorrow | 2027-02-11T09:30
3 March | 2027-03-03
March 3rd, 2028 at 2pm | 2028-03-03T14:00
3 March 2027 14:00 | 2027-03-03T14:00
Wed 3 March | 2027-03-03
10 Feb | 2027-02-10
3 January | 2028-01-03
29 February | 2028-02-29
the 30th | 2027-03-30
end of the month | 2027-02-28
25/03/2027 | 2027-03-25
3/25/27 9am | 2027-03-25T09:00
25.03.2027 09:15 | 2027-03-25T09:15
2027-03-22 | 2027-03-22
2027-03-22 08:00 | 2027-03-22T08:00
2027-03-22 8am | 2027-03-22T08:00
2027/3/2 | 2027-03-02
in 2 hours | 2027-02-10T12:07
in half an hour | 2027-02-10T10:37
in an hour and a half | 2027-02-10T11:37
in 1h30m | 2027-02-10T11:37
10m | 2027-02-10T10:17
2d | 2027-02-12T10:07
in twenty five minutes | 2027-02-10T10:32
in Ninety minutes | 2027-02-10T11:37
12 noon | 2027-02-10T12:00
2027-W12-1 | 2027-03-22
22. März 2027 8 Uhr | 2027-03-22T08:00
2020-01-01 08:00 | 2020-01-01T08:00
in 90 seconds | 2027-02-10T10:09
in three days at 9am | 2027-02-13T09:00
in 2 weeks | 2027-02-24T10:07
in a month | 2027-03-10T10:07
next week | 2027-02-17
next month | 2027-03-10
day after tomorrow | 2027-02-12
Friday | 2027-02-12
wednesday 5pm | 2027-02-10T17:00
wednesday 9am | 2027-02-17T09:00
next Wednesday | 2027-02-17
Friday next week | 2027-02-19
this weekend | 2027-02-13
morgen um 9 Uhr | 2027-02-11T09:00
demain 9h30 | 2027-02-11T09:30
3 mars | 2027-03-03
明天下午三点 | 2027-02-11T15:00
明天早上8点半 | 2027-02-11T08:30
今晚十点 | 2027-02-10T22:00
今晚十二点 | 2027-02-11T00:00
后天中午 | 2027-02-12T12:00
大后天 | 2027-02-13
下周五上午十点十五分 | 2027-02-19T10:15
周五 | 2027-02-12
两小时后 | 2027-02-10T12:07
半小时后 | 2027-02-10T10:37
一个半小时以后 | 2027-02-10T11:37
3月3日 | 2027-03-03
2027年三月十五号晚上7:30 | 2027-03-15T19:30
下个月5号 | 2027-03-05
明天１５：００ | 2027-02-11T15:00
後天下午兩點 | 2027-02-12T14:00
3 days from today | 2027-02-13
five-thirty tomorrow evening | 2027-02-11T17:30
in a half hour | 2027-02-10T10:37
around 4 pm today | 2027-02-10T16:00
before the 24th | 2027-02-23
Wednesday this week | 2027-02-10
next Thursday | 2027-02-18
today at 5 | 2027-02-10T17:00
on the 17 two days before | 2027-02-15
a week before the 15th | 2027-03-08
an hour before noon tomorrow | 2027-02-11T11:00
ten to six tomorrow evening | 2027-02-11T17:50
Friday the 13th | 2027-08-13
the 3rd Friday in June | 2027-06-18
first of the month | 2027-03-01
the Monday after Easter | 2027-03-29
Thanksgiving | 2027-11-25
1st March twenty twenty-eight | 2028-03-01
wendesday | 2027-02-10
zweiten Mai | 2027-05-02
heute Nachmittag um 2 Uhr | 2027-02-10T14:00
morgen um halb acht | 2027-02-11T07:30
Freitag morgen | 2027-02-12T09:00
morgen 9am | 2027-02-11T09:00
próximo viernes | 2027-02-12
mañana a las cinco y media de la tarde | 2027-02-11T17:30
en 2 horas | 2027-02-10T12:07
alle 11 di domani mattina | 2027-02-11T11:00
tra due ore | 2027-02-10T12:07
lundi de Pâques | 2027-03-29
dans 3 jours | 2027-02-13
vinte e um de março | 2027-03-21
vanavond om half acht | 2027-02-10T19:30
через 2 часа | 2027-02-10T12:07
завтра в 15:00 | 2027-02-11T15:00
i morgon kl 14:30 | 2027-02-11T14:30
za 3 dni | 2027-02-13
3 березня | 2027-03-03
2 gün sonra | 2027-02-12
明日の午後3時 | 2027-02-11T15:00
내일 오후 3시 | 2027-02-11T15:00
week 12 | 2027-03-22
Friday of week 12 at 9am | 2027-03-26T09:00
KW 12 | 2027-03-22
in 3 business days | 2027-02-15
5月的第二个星期日 | 2027-05-09
中秋节 | 2027-09-15
"""


@pytest.mark.parametrize(("typed", "expected"), table(TIMES))
def test_a_typed_time_resolves_to_its_moment(typed, expected):
    assert plain(moments.resolve(typed, NOW)) == expected


def test_a_zone_or_an_offset_is_kept():
    assert moments.resolve("tomorrow 9am America/New_York", NOW).isoformat() == "2027-02-11T09:00:00-05:00"
    assert moments.resolve("2027-03-22T08:00Z", NOW).isoformat() == "2027-03-22T08:00:00+00:00"
    assert moments.resolve("tomorrow 9am UTC+5:30", NOW).isoformat() == "2027-02-11T09:00:00+05:30"


@pytest.mark.parametrize(
    ("typed", "right"),
    [("this friday 10.20", "02-12T10:20"), ("Friday 16.45", "02-12T16:45"), ("this friday 10.05", "02-12T10:05")],
)
def test_a_number_with_a_dot_after_a_weekday_is_a_time_where_it_is_no_likely_date(typed, right):
    assert plain(moments.resolve(typed, NOW, guess=True)) == f"2027-{right}"


def test_a_number_with_one_digit_after_its_dot_stays_a_date():
    assert plain(moments.resolve("this friday 12.2", NOW, guess=True)) == "2027-02-12"


def test_hours_are_real_hours_across_a_clock_change():
    night = datetime(2027, 3, 28, 1, 30, tzinfo=NOW.tzinfo)
    assert moments.resolve("in 2 hours", night).isoformat() == "2027-03-28T04:30:00+02:00"


REFUSED = """
03/04/2027 | could be 2027-04-03 or 2027-03-04
3.4. | ambiguous
tomorrow at 5 | 05:00 or 17:00
at 8 | 08:00 or 20:00
明天三点 | 03:00 or 15:00
yesterday | in the past
today 9am | in the past
9.30 | a time as 9:30
tomorrow 2-3pm | more than one time
tomorrow 2 to 3pm | more than one time
8am and 8pm | more than one time
2 hours ago | in the past
31 February | February has no day 31
29 February 2027 | February 2027 has no day 29
2027-02-30 | not a date
2027-13-01 | not a date
2月30日 | February has no day 30
tomorrow 25:00 | not a time of day
13pm | not a time of day
Monday 3 March | is a Wednesday
March | names no day
2027-03-28 02:30 | clocks go forward
2027-10-31 02:30 | clocks go back
tomorrow 9am CST | several zones
whenever | not a date or time
2027 | names no day
in 99999999 years | not a date or time
in 999999 years | too far off
tomorrow banana | not a date or time
tomorrow after work | not a date or time
Monday and Tuesday | not a date or time
the 2nd week | not a date or time
in 9 | not a date or time
once | not a date or time
for 9 hours before | does not say before what
Friday 17 | the hour or the day
9am this evening | not in the evening
this week | names no day
later | does not say when
"""


@pytest.mark.parametrize(("typed", "cause"), table(REFUSED))
def test_a_refused_time_names_its_cause(typed, cause):
    with pytest.raises(TimeError, match=cause):
        moments.resolve(typed, NOW)


REPEATS = """
day | 8am | FREQ=DAILY | 2027-02-11T08:00
daily | | FREQ=DAILY | 2027-02-10
every morning | | FREQ=DAILY | 2027-02-11T09:00
every other Monday | | FREQ=WEEKLY;INTERVAL=2;BYDAY=MO | 2027-02-15
other Monday | 9am | FREQ=WEEKLY;INTERVAL=2;BYDAY=MO | 2027-02-15T09:00
Mon, Wed and Fri at 7:30am | | FREQ=WEEKLY;BYDAY=MO,WE,FR | 2027-02-12T07:30
at 8pm every Tuesday | | FREQ=WEEKLY;BYDAY=TU | 2027-02-16T20:00
Sundays | | FREQ=WEEKLY;BYDAY=SU | 2027-02-14
weekday | 17:00 | FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR | 2027-02-10T17:00
3 weeks on Friday | | FREQ=WEEKLY;INTERVAL=3;BYDAY=FR | 2027-02-12
fortnightly | 3 March | FREQ=WEEKLY;INTERVAL=2 | 2027-03-03
2nd and 4th Friday | | FREQ=MONTHLY;BYDAY=2FR,4FR | 2027-02-12
first and last Monday of the month | | FREQ=MONTHLY;BYDAY=1MO,-1MO | 2027-02-22
weekday except Friday | | FREQ=WEEKLY;BYDAY=MO,TU,WE,TH | 2027-02-10
day except weekends | | FREQ=DAILY;BYDAY=MO,TU,WE,TH,FR | 2027-02-10
day at 8am and 8pm | | FREQ=DAILY;BYHOUR=8,20;BYMINUTE=0 | 2027-02-10T20:00
day | 8am, 2pm and 8:30pm | FREQ=DAILY;BYHOUR=8,14,20;BYMINUTE=0,30;BYSETPOS=1,3,6 | 2027-02-10T14:00
Monday at 8am and 8pm | | FREQ=DAILY;BYDAY=MO;BYHOUR=8,20;BYMINUTE=0 | 2027-02-15T08:00
month on the 31st | | FREQ=MONTHLY;BYMONTHDAY=31 | 2027-02-28
monthly on the 1st and 15th | | FREQ=MONTHLY;BYMONTHDAY=1,15 | 2027-02-15
last day of the month | | FREQ=MONTHLY;BYMONTHDAY=-1 | 2027-02-28
on the 1st of every month at 9am | | FREQ=MONTHLY;BYMONTHDAY=1 | 2027-03-01T09:00
first Monday of the month | | FREQ=MONTHLY;BYDAY=1MO | 2027-03-01
last weekday of the month | | FREQ=MONTHLY;BYSETPOS=-1;BYDAY=MO,TU,WE,TH,FR | 2027-02-26
every 3 March | | FREQ=YEARLY | 2027-03-03
2 hours | | FREQ=HOURLY;INTERVAL=2 | 2027-02-10T12:07
day until 3 March | 9pm | FREQ=DAILY;UNTIL=20270303 | 2027-02-10T21:00
day at 9pm for 10 days | | FREQ=DAILY;UNTIL=20270219 | 2027-02-10T21:00
week, 4 times | friday | FREQ=WEEKLY;COUNT=4 | 2027-02-12
Monday starting 1 March | | FREQ=WEEKLY;BYDAY=MO | 2027-03-01
rrule:freq=weekly;byday=mo | 2027-03-22T08:00 | FREQ=WEEKLY;BYDAY=MO | 2027-03-22T08:00
FREQ=DAILY;BYHOUR=8,20 | | FREQ=DAILY;BYHOUR=8,20 | 2027-02-10T20:00
每天早上八点 | | FREQ=DAILY | 2027-02-11T08:00
每周一三五晚上七点 | | FREQ=WEEKLY;BYDAY=MO,WE,FR | 2027-02-10T19:00
每周三十点 | | FREQ=WEEKLY;BYDAY=WE | 2027-02-17T10:00
每隔一周的周一 | | FREQ=WEEKLY;INTERVAL=2;BYDAY=MO | 2027-02-15
每月15号 | | FREQ=MONTHLY;BYMONTHDAY=15 | 2027-02-15
每年3月3日 | | FREQ=YEARLY | 2027-03-03
每两小时 | | FREQ=HOURLY;INTERVAL=2 | 2027-02-10T12:07
at 9 am each day | | FREQ=DAILY | 2027-02-11T09:00
3 months on Friday | | FREQ=MONTHLY;INTERVAL=3;BYDAY=2FR | 2027-02-12
day from Monday to Friday | | FREQ=DAILY;BYDAY=MO,TU,WE,TH,FR | 2027-02-10
Monday in March | | FREQ=WEEKLY;BYDAY=MO;UNTIL=20270331 | 2027-03-01
Monday | next week | FREQ=WEEKLY;BYDAY=MO | 2027-02-15
day | until Friday | FREQ=DAILY;UNTIL=20270212 | 2027-02-10
1.5 weeks after done | | FREQ=DAILY;INTERVAL=10 | 2027-02-10
every few weeks after done | | FREQ=WEEKLY;INTERVAL=3 | 2027-02-10
jeden Montag um 9 Uhr | | FREQ=WEEKLY;BYDAY=MO | 2027-02-15T09:00
"""


@pytest.mark.parametrize(("every", "at", "rule", "first"), table(REPEATS))
def test_a_typed_repetition_gives_its_rule_and_first_occurrence(every, at, rule, first):
    found = timing.resolve(at, every, NOW)
    assert (str(found.rule), plain(found.first)) == (rule, first)


BAD_REPEATS = """
blue moon | not a repetition
second Monday | ambiguous
0 days | INTERVAL
FREQ=SECONDLY | FREQ must be
FREQ=DAILY;INTERVAL=0 | INTERVAL
FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30 | no date fits
FREQ=DAILY;BYSETPOS=2,3,4,5,6,7,8,9,10,11,12 | 10 positions
FREQ=WEEKLY;BYDAY=XX | not a day
FREQ=DAILY;UNTIL=20200101 | ends before
"""


@pytest.mark.parametrize(("every", "cause"), table(BAD_REPEATS))
def test_a_refused_repetition_names_its_cause(every, cause):
    with pytest.raises(TimeError, match=cause):
        timing.resolve("", every, NOW)


PIECES = "every other in at on 0 1 9 12 31 99 2027 9999 am pm : - / . th march monday day hours until"
PIECES += " 点 每 月 周 十 号 后 FREQ="


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PIECES.split(), " ", " ", " ", " "]), max_size=8).map("".join))
def test_any_words_give_a_time_to_come_or_a_message(typed):
    try:
        moment = timing.resolve(typed, "", NOW).first
    except TimeError as error:
        assert "\n" not in str(error)
    else:
        assert plain(moment) >= "2027-02-10" or str(moment.year) in typed


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    moment=st.datetimes(datetime(2027, 2, 11), datetime(2060, 1, 1)).filter(lambda moment: moment.hour != 2),
    day=st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d %B %Y", "%b %d, %Y", "%A %d %b %Y", "%Y年%m月%d日"]),
    clock=st.sampled_from([" %H:%M", " at %I:%M %p", ", %I.%M%p"]),
    case=st.sampled_from([str, str.lower, str.upper]),
)
def test_any_time_is_read_back_from_any_spelling(moment, day, clock, case):
    assert plain(moments.resolve(case(f"{moment:{day}{clock}}"), NOW)) == plain(moment)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    anchor=st.datetimes(datetime(2023, 1, 1), datetime(2027, 1, 1)).map(lambda moment: moment.replace(microsecond=0)),
    frequency=st.sampled_from(["DAILY", "WEEKLY", "MONTHLY", "YEARLY"]),
    interval=st.integers(1, 6),
    part=st.sampled_from(["", ";BYDAY=TU,SU", ";BYDAY=MO,SU;WKST=SU", ";BYHOUR=8,20", ";COUNT=40", ";UNTIL=20290101"]),
    days=st.integers(0, 900),
)
def test_any_rule_is_written_back_and_expands_from_any_day_as_dateutil_does(anchor, frequency, interval, part, days):
    written = f"FREQ={frequency};INTERVAL={interval}{part}"
    rule, since = rules.parse(written.lower()), anchor + timedelta(days)
    assert rules.parse(str(rule)) == rule
    expected = rrulestr(written.replace("0101", "0101T235959"), dtstart=anchor).xafter(since, 5, inc=True)
    assert list(islice(rule.expand(anchor, NOW.tzinfo, since), 5)) == list(expected)


def test_the_coming_weekday_is_never_today():
    thursday = datetime(2019, 1, 31, 6, tzinfo=UTC)
    assert str(moments.read("this coming Thursday", thursday)) == "2019-02-07"
    assert str(moments.read("coming Friday", thursday)) == "2019-02-01"
