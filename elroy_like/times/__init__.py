"""The one reader of typed times, periods and repetitions. Take "nächsten Freitag um 9 Uhr":

1. `tokens` looks each word up in a language's `vocabulary`, which gives `next friday at 9 military` in any language.
2. `grammar` searches for `forms` that cover every token, and joins their fields into `Parts`: what the words say.
3. `moments` resolves the parts against the clock, with `days` for the date. `periods` and `timing` build on it.

`finding` finds times in a sentence, and `dates` reads them in files. To teach it a word, edit `languages/`.
"""
