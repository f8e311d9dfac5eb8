"""Settings: one TOML file, overridden by ELROY_LIKE_<KEY>, overridden by flags."""

import os
import tomllib
from datetime import UTC, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from elroy_like import dates, files
from elroy_like.errors import ElroyError

EMBEDDED_MODEL = "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True, validate_default=True)

    vault: Path = Path("~/elroy-like")
    timezone: str | None = None
    chat_model: str = EMBEDDED_MODEL
    fast_model: str | None = None
    api_base: str | None = None
    context_tokens: int | None = Field(default=None, ge=1000)
    embedding_model: str = DEFAULT_EMBEDDER
    chroma_url: str | None = None

    @field_validator("vault")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        return name and dates.zone_named(name).key

    @field_validator("api_base", "chroma_url")
    @classmethod
    def _address(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://")):
            raise ValueError("it should start with http:// or https://")
        return url

    @cached_property
    def zone(self) -> tzinfo:
        if self.timezone:
            return dates.zone_named(self.timezone)
        import tzlocal

        try:
            return tzlocal.get_localzone()
        except (KeyError, ValueError):  # TZ may hold a POSIX rule, which names no zone
            return dates.now().astimezone().tzinfo or UTC

    @property
    def embedder(self) -> str:
        return MULTILINGUAL_EMBEDDER if self.embedding_model.lower() == "multilingual" else self.embedding_model


def settings_path() -> Path:
    return platformdirs.user_config_path("elroy-like") / "config.toml"


def cache_path() -> Path:
    return platformdirs.user_cache_path("elroy-like")


def given_values() -> dict[str, Any]:
    """What the file and the environment say, without the defaults."""
    path = settings_path()
    try:
        stored = tomllib.loads(_stored_text())
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ElroyError(f"{path}: {error}. Correct the file, saved as UTF-8, or delete it.") from None
    values = {key.lower().replace("-", "_"): value for key, value in stored.items() if value != ""}
    if isinstance(values.get("vault"), str):  # never relative to the working directory
        values["vault"] = Path.home() / Path(values["vault"]).expanduser()
    return values | {key: value for key in Settings.model_fields if (value := os.getenv(f"ELROY_LIKE_{key.upper()}"))}


def load(**flags: Any) -> Settings:
    return _validate(given_values() | {key: value for key, value in flags.items() if value is not None})


def save(key: str, value: str | None) -> None:
    """Set or remove one key in the file, keeping its comments."""
    import tomlkit

    if key not in Settings.model_fields:
        raise ElroyError(f"{key} is not a setting. The settings are: {', '.join(Settings.model_fields)}.")
    given_values()  # a broken file is reported, not overwritten
    document = tomlkit.parse(_stored_text())
    for spelling in [name for name in document if name.lower().replace("-", "_") == key]:
        if not value or spelling != key:
            del document[spelling]
    if value:
        checked = getattr(_validate({key: value}), key)
        document[key] = checked if isinstance(checked, int) else str(checked)
    files.write_atomically(settings_path().resolve(), document.as_string().encode())


def _stored_text() -> str:
    path = settings_path()
    return files.decode(path.read_bytes(), "strict") if path.exists() else ""


def _validate(values: dict[str, Any]) -> Settings:
    try:
        return Settings(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            raise ElroyError(f"{settings_path()}: {key} is not a setting. Remove that line.") from None
        cause = problem["msg"].removeprefix("Value error, ")
        raise ElroyError(f"{key}: {cause}. Correct it in {settings_path()} or ELROY_LIKE_{key.upper()}.") from None
