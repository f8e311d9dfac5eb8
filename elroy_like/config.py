"""Settings: one TOML file, overridden by ELROY_LIKE_<KEY>, overridden by flags."""

import os
import re
import tomllib
from dataclasses import dataclass, fields
from datetime import UTC, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Any

import platformdirs

from elroy_like import clock, files, model_cache, region
from elroy_like.errors import ElroyError

DEFAULT_VAULT = "~/elroy-like"
EMBEDDED_MODEL = "local/HuggingFaceTB/SmolLM3-3B"
SMALLER_MODEL = "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
LOCAL_SERVERS = ("ollama", "ollama_chat", "lm_studio", "hosted_vllm", "llamafile", "oobabooga")  # litellm's prefixes
_MODEL_KEYS = ("chat_model", "fast_model")
_OWNERS = "api_base_for"  # a line in the file that `save` keeps up


@dataclass(frozen=True)
class Settings:
    """The user's settings. `load` checks them without pydantic, which would add a quarter to every start."""

    vault: Path
    timezone: str | None = None
    country: str | None = None
    chat_model: str = EMBEDDED_MODEL
    fast_model: str | None = None
    api_base: str | None = None
    context_tokens: int | None = None
    embedding_model: str = DEFAULT_EMBEDDER
    chroma_url: str | None = None
    notify_url: str | None = None
    timeout: float | None = None  # the seconds that a model may stay silent
    unrecorded_folders: str | None = None  # where coding agents store nothing, joined as in PATH
    is_embedder_chosen: bool = False  # whether the user set `embedding_model`; it is no setting itself
    api_base_for: tuple[str, ...] = ()  # the models that were chosen when `api_base` was set; no setting either

    @cached_property
    def zone(self) -> tzinfo:
        """The zone that is set, or else the system's."""
        if self.timezone:
            return clock.zone_named(self.timezone)
        import tzlocal

        try:
            return tzlocal.get_localzone()
        except (KeyError, ValueError):  # TZ may hold a POSIX rule, which names no zone
            return clock.now().astimezone().tzinfo or UTC

    @cached_property
    def home_country(self) -> str | None:
        """The country that is set, or else that of the time zone, if it has one."""
        return self.country or region.country_of(self.zone)

    @property
    def fast_or_chat_model(self) -> str:
        """The model that filters, judges and learns."""
        return self.fast_model or self.chat_model

    @property
    def embedder(self) -> str:
        """The embedding model's full name, or its folder."""
        name = MULTILINGUAL_EMBEDDER if self.embedding_model.lower() == "multilingual" else self.embedding_model
        return name if "/" in name or Path(name).is_dir() else f"sentence-transformers/{name}"


KEYS = tuple(field.name for field in fields(Settings) if field.name not in ("is_embedder_chosen", _OWNERS))


def is_embedded(model: str) -> bool:
    """Whether a chat model's name is that of one which runs in this process."""
    return model.startswith("local/")


def settings_path() -> Path:
    return platformdirs.user_config_path("elroy-like") / "config.toml"


def cache_path() -> Path:
    return platformdirs.user_cache_path("elroy-like")


def given_values() -> dict[str, Any]:
    """The settings from the file and the environment, unchecked and without defaults."""
    stored = _stored_values()
    variables = {key: value for key in KEYS if (value := os.getenv(f"ELROY_LIKE_{key.upper()}"))}
    return stored | variables | {_OWNERS: _owners(variables if "api_base" in variables else stored)}


def load(**flags: Any) -> Settings:
    """The checked settings. A flag that is None counts as not given."""
    given = {key: value for key, value in flags.items() if value is not None}
    values = {"vault": DEFAULT_VAULT} | given_values() | given
    checked = {key: _checked(key, value) for key, value in values.items()}
    return Settings(**checked, is_embedder_chosen="embedding_model" in values)


def save(key: str, value: str | None, for_model: str | None = None) -> None:
    """Set or remove one key in the file, keeping its comments.

    An `api_base` is recorded as that of `for_model`, or else of the models that are chosen now.
    """
    import tomlkit

    if key not in KEYS:
        raise ElroyError(f"{key} is not a setting. The settings are: {', '.join(KEYS)}.")
    stored = _stored_values()  # a broken file is reported, not overwritten
    document = tomlkit.parse(_stored_text())
    for spelling in [name for name in document if _normalised(name) == key]:
        if not value or spelling != key:
            del document[spelling]
    if value:
        checked = _checked(key, value, "Nothing was changed.")
        document[key] = checked if isinstance(checked, int | float) else str(checked)
    if key == "api_base" and value:
        document[_OWNERS] = [for_model] if for_model else _served_models(given_values())
    elif key == "api_base":
        document.pop(_OWNERS, None)
    elif key in _MODEL_KEYS and "api_base" in stored:
        # An address that has no model yet goes to the next one, unless that names a provider with its own address.
        takes_it = value and ("/" not in value or value.partition("/")[0] in ("openai", *LOCAL_SERVERS))
        document[_OWNERS] = _owners(stored) or ([document[key]] if takes_it else [])
    files.write_atomically(
        settings_path().resolve(), document.as_string().encode(), is_private="notify_url" in document
    )


def is_on_disk(model: str) -> bool:
    """Whether a local model has been downloaded or converted already."""
    name = model.removeprefix("local/")
    cache = cache_path()
    return os.path.exists(model_cache.converted_folder(cache, name)) or model_cache.is_downloaded(cache, name)


def _normalised(key: str) -> str:
    return key.lower().replace("-", "_")


def _owners(values: dict[str, Any]) -> Any:
    """The models that the `api_base` among these values was set for: those on record, or those named beside it."""
    return values.get(_OWNERS, _served_models(values))


def _served_models(values: dict[str, Any]) -> list[str]:
    names = [str(values[key]).strip() for key in _MODEL_KEYS if key in values]
    return [name for name in names if not is_embedded(name)]


def _stored_values() -> dict[str, Any]:
    try:
        stored = tomllib.loads(_stored_text())
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ElroyError(f"{settings_path()}: {error}. Correct the file, saved as UTF-8, or delete it.") from None
    values = {_normalised(key): value for key, value in stored.items() if value != ""}
    if isinstance(values.get("vault"), str):  # never relative to the working directory
        values["vault"] = Path.home() / os.path.expanduser(values["vault"])
    return values


def _stored_text() -> str:
    path = settings_path()
    return files.decode(path.read_bytes(), "strict") if path.exists() else ""


def _checked(key: str, value: object, next_step: str = "") -> Any:
    """A setting's value in its proper type. The error for a bad one ends with `next_step`."""
    if key == _OWNERS:
        return tuple(map(str, value if isinstance(value, list) else [value]))
    if key not in KEYS:
        raise ElroyError(f"{settings_path()}: {key} is not a setting. Remove that line.")
    written = str(value).strip()
    if key == "context_tokens":
        if written.isdecimal() and int(written) >= 1000:
            return int(written)
        wanted = "a whole number, 1000 or more"
    elif key == "timeout":
        if re.fullmatch(r"\d{1,6}(?:\.\d+)?", written) and float(written):
            return int(written) if written.isdecimal() else float(written)
        wanted = "a number of seconds, such as 120"
    elif not isinstance(value, str | os.PathLike) or not written:
        wanted = "text, in quotation marks"
    elif key == "vault":
        return Path(os.path.expanduser(value)).resolve()
    elif key in ("api_base", "chroma_url") and not written.startswith(("http://", "https://")):
        wanted = "an address that starts with http:// or https://"
    elif key == "country":
        return region.country_named(written)
    else:
        return clock.zone_named(written).key if key == "timezone" else written
    next_step = next_step or f"Correct it in {settings_path()} or ELROY_LIKE_{key.upper()}."
    raise ElroyError(f"{key} should be {wanted}. {next_step}")
