"""Times and requests inside sentences."""

import pytest
from time_tables import NOW, table

from elroy_like.agenda import reminder_requests
from elroy_like.agenda.reminder_requests import ReminderRequest
from elroy_like.times import finding

SENTENCES = """
Call me tonight at 8 PM please | tonight at 8 PM
Book a table for 4 on Friday at 7pm | on Friday at 7pm
Set a 7 AM reminder to listen to something for the soul | 7 AM
Take pills at noon every day this week | at noon every day this week
See you Monday. Tuesday is full | Monday; Tuesday
Dinner with May on Sat | on Sat
Run for 2 hours tomorrow | tomorrow
Buy a turkey on Thanksgiving | on Thanksgiving
Erinnere mich heute Nachmittag um 2 Uhr an den Arzt | heute Nachmittag um 2 Uhr
明天下午三点买一点水果，坐3号线 | 明天下午三点
I may sit in the sun for a second, 12 times |
Meet at 5 Main Street on the 3rd floor |
We march on; version 3.14 has 1/2 the bugs |
Dr Hoy reads the daily report |
"""


@pytest.mark.parametrize(("sentence", "expected"), table(SENTENCES))
def test_only_real_times_are_found_in_a_sentence(sentence, expected):
    assert "; ".join(sentence[start:end] for start, end in finding.phrases(sentence, NOW)) == expected


def test_the_days_that_a_note_names_are_found():
    note = "My brother marries on 14 May. We move in March 2028, or 2027-06-01. I swim every Monday at 7am."
    named = [f"{period.first} {period.last}" for period in finding.days_named(note, NOW.date())]
    assert named == ["2027-05-14 2027-05-14", "2028-03-01 2028-03-31", "2027-06-01 2027-06-01"]


PLAIN_REQUESTS = """
Remind me to call Ana tomorrow at 9am. | Call Ana | tomorrow at 9am |
Please remind me tomorrow at 5 to call Ana | Call Ana | tomorrow at 5 |
remind me to stir in twenty-five minutes | Stir | in twenty-five minutes |
remind me to book a table for 4 on Friday at 7pm, please | Book a table for 4 | on Friday at 7pm |
remind me to take out the bins every other Monday | Take out the bins | every other Monday |
remind me to pay rent on the 1st of every month | Pay rent | on the 1st of every month |
remind me to buy milk | Buy milk | |
remind me to buy glue when I mention the hardware store | Buy glue | | I mention the hardware store
提醒我明天下午三点给妈妈打电话 | 给妈妈打电话 | 明天下午三点 |
明天早上八点提醒我吃药。 | 吃药 | 明天早上八点 |
每天晚上十点提醒我关窗 | 关窗 | 每天晚上十点 |
十分钟后提醒我关火 | 关火 | 十分钟后 |
提醒我买一点水果 | 买一点水果 | |
"""


@pytest.mark.parametrize(("message", "what", "at", "cue"), table(PLAIN_REQUESTS))
def test_a_plain_request_needs_no_model(message, what, at, cue):
    assert reminder_requests.from_message(message, NOW) == ReminderRequest(what, at, cue)


DOUBTFUL = """
Remind me what I said about bees
You remind me of my aunt
Don't remind me to call Ana
remind me of my wifi password
remind me to do that tomorrow
remind me to call her back about it
remind me tomorrow to call Ana at 9am
remind me to book a table for Friday at 7pm
remind me to buy the Sunday paper
remind me to call Ana after lunch
remind me to call Ana when I get home
remind me to call Ana tomorrow. Also buy milk
remind me to book a room from Friday to Sunday
remind me to call Ana at 9am EST
提醒我昨天说了什么
提醒我下班后买菜
不用提醒我了
"""


@pytest.mark.parametrize("message", DOUBTFUL.strip().splitlines())
def test_any_doubt_is_left_to_a_model(message):
    assert reminder_requests.from_message(message, NOW) is None


COMMANDS = """
call Ana tomorrow 9am | call Ana | tomorrow 9am |
me tomorrow to call Ana at 9am | Call Ana | tomorrow at 9am |
me about the dentist on 3 March | The dentist | on 3 March |
me to buy the Sunday paper | Buy the Sunday paper | |
me to prepare for Monday | Prepare for Monday | |
me when I mention Ana to return her ladder | Return her ladder | | I mention Ana
me when I go to the bank to talk to Ana | Talk to Ana | | I go to the bank
Plan the trip in December | Plan the trip in December | |
Trip from the 20th to the 22nd | Trip | from the 20th to the 22nd |
Standup every weekday except friday at 9am | Standup | every weekday except friday at 9am |
Meeting on friday at 3pm or 4pm | Meeting | on friday at 3pm or 4pm |
Take pill every day at 8am and 8pm | Take pill | every day at 8am and 8pm |
Gym monday and thursday 6pm | Gym | monday and thursday 6pm |
Send weekly report friday 5pm | Send weekly report | friday 5pm |
Prepare Monday meeting tomorrow 9am | Prepare Monday meeting | tomorrow 9am |
Oma anrufen morgen um 9 Uhr | Oma anrufen | morgen um 9 Uhr |
llamar a Luis mañana a las 9 | llamar a Luis | mañana a las 9 |
Sport jeden Montag um 18 Uhr | Sport | jeden Montag um 18 Uhr |
Geschenk kaufen für Montag | Geschenk kaufen für Montag | |
"""


@pytest.mark.parametrize(("words", "what", "at", "cue"), table(COMMANDS))
def test_the_remind_command_splits_its_text_into_task_time_and_cue(words, what, at, cue):
    assert reminder_requests.from_command(words, NOW) == ReminderRequest(what, at, cue)
