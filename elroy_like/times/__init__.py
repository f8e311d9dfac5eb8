"""The one reader of typed times, periods and repetitions.

A typed time becomes a moment in four steps. Take "nächsten Freitag um 9 Uhr":

1. `tokens` cuts the text into words and looks each up in a language's `vocabulary`. A word's meaning is a string of
   tokens, which are the same in every language: `next friday at 9 military`. A word may have several meanings.
2. `grammar` searches for a sequence of `forms` that covers every token. A form is a short pattern, such as
   `(STEP) (WEEKDAY)`, with a function from `readers` that turns its match into fields: `step="next", weekdays=(4,)`.
3. `assembly` joins the fields into one `Parts`, or rejects them if they make no single time; the search then goes on.
   `Parts` (in `parts`) records what the words say. The clock has not been consulted yet.
4. `moments` resolves the parts against the current time, with `days` for the date and `clocks` for the time of day.
   The result is a `date`, or a `datetime` with a zone. Whatever cannot be resolved raises a `TimeError` (in `errors`).

Where to start:

- `moments.resolve` reads one day or time, and `periods.read` a stretch of days.
- `timing.resolve` reads when an agenda item happens, with its end (`ranges`) and its repetition (`repeats`, `rules`).
- `finding.find` finds the `phrases` in a sentence that name a time. `evidence` rules out words that only look like one.
- `dates.parse` reads a date as it is written in a file, and needs none of the steps above.

To teach it a word, edit `languages/`. To teach it a new order of words, add a form.
"""
