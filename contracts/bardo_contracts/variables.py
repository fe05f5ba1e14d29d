"""Every `BARDO_*` environment variable, in groups that are read when they are needed. An empty one counts as unset."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from bardo_contracts.errors import Refused, explain

_ANY_CASE = BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)


class Variables(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BARDO_", env_ignore_empty=True, frozen=True, defer_build=True)

    @classmethod
    def read(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            name, _, problem = explain(error).partition(": ")
            raise Refused(f"BARDO_{name.upper()}: {problem}") from None

    def secret(self, name: str) -> str | None:
        """The variable's value, or else the text of the file that the same name with `_FILE` gives."""
        value, path = getattr(self, name), getattr(self, f"{name}_file")
        try:
            text: str = value or (path.read_text("utf-8-sig") if path else "")
        except (OSError, UnicodeError) as error:
            problem = f"which cannot be read as text ({type(error).__name__})"
            raise Refused(f"BARDO_{name.upper()}_FILE names {path}, {problem}") from None
        return text.strip() or None

    def __repr_args__(self) -> list[tuple[str, object]]:
        """Most groups hold secrets, which must stay out of tracebacks."""
        return []


class PlaceVariables(Variables):
    home: Path = Path("~/.bardo")
    clade: str | None = None
    nats_url: str | None = None
    tls_ca: Path | None = None
    token: str | None = None
    token_file: Path | None = None
    database_url: str | None = None
    database_url_file: Path | None = None
    clade_key: str | None = None
    clade_key_file: Path | None = None


class StreamVariables(Variables):
    stream_replicas: Annotated[int, Field(ge=1, le=5)] = 1


class LogVariables(Variables):
    log_format: Annotated[Literal["text", "json"], _ANY_CASE] = "text"
    log_level: Annotated[Literal["debug", "info", "warning", "error", "critical"] | None, _ANY_CASE] = None


class ModelVariables(Variables):
    embeddings: str = ""
    disputes: str = ""
    llm_url: str = ""
    llm_model: str = ""
    llm_key: str = ""
    llm_timeout_s: str = ""
    """Checked when the model is called, so that a bad value costs a commentary and never a testament."""


class EvaluationVariables(Variables):
    scales: str | None = None
    scales_file: Path | None = None
    prices: str = ""
    trace_url: str | None = None
    """The address of a trace in the owner's viewer, with `{trace_id}` and perhaps `{span_id}` in it."""


class AccountVariables(Variables):
    account_jwt: str | None = None
    account_jwt_file: Path | None = None
    account_key: str | None = None
    account_key_file: Path | None = None


class WebhookVariables(Variables):
    webhook_urls: str | None = None
    webhook_urls_file: Path | None = None
    webhook_secret: str | None = None
    webhook_secret_file: Path | None = None


class BackupVariables(Variables):
    backup_key: str = ""
