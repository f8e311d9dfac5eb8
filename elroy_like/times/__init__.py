"""The one reader of typed times, periods and repetitions.

Words become `tokens` through each language's `vocabulary`, and the `grammar` turns all of the tokens into `parts`, or
refuses them. `moments`, `periods` and `timing` resolve the parts against a clock. `finding` looks inside sentences.
"""
