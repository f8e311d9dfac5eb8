"""Switches that libraries read when they are imported: no telemetry, no fetching, no log lines."""

import os

_REQUIRED = {
    "ANONYMIZED_TELEMETRY": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",  # otherwise it loads ./.env
}
_DEFAULTS = {
    "TOKENIZERS_PARALLELISM": "false",
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
    "LITELLM_LOG": "CRITICAL",
}


def prepare() -> None:
    """Set the switches. The user's environment overrides the defaults, but not the required ones."""
    os.environ.update({**_DEFAULTS, **os.environ, **_REQUIRED})
