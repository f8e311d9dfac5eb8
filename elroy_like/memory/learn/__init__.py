"""Turning what the user says into memories.

`run` takes each conversation in `stretches`. `sifting` picks the messages that are worth reading, the model makes
`proposals`, `evidence` checks them, `dating` resolves their times, and `placing` fits them in among the memories.
`outcomes` records what came of each message. `requests` takes the same steps for a memory that is asked for in a chat.
"""
