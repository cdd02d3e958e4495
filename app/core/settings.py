"""Settings, from environment variables or a .env file."""

from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.core.errors import BadInput


def _origins(value: object) -> object:
    if isinstance(value, str):
        return [origin.rstrip("/") for origin in value.replace(",", " ").split()]
    return value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PANNIER_", env_file=".env", env_ignore_empty=True, extra="ignore", frozen=True
    )

    home: Path = Path(".pannier")
    database_url: SecretStr | None = None
    artifacts: str | None = None
    timezone: ZoneInfo = ZoneInfo("UTC")
    api_key: SecretStr | None = None
    shopify_secret: SecretStr | None = None
    woocommerce_secret: SecretStr | None = None
    cors_origins: Annotated[list[str], NoDecode, BeforeValidator(_origins)] = []

    @property
    def resolved_database_url(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.home.expanduser().absolute() / 'pannier.db'}"

    @property
    def webhook_secrets(self) -> dict[str, bytes]:
        """By platform, for those that have one."""
        secrets = {"shopify": self.shopify_secret, "woocommerce": self.woocommerce_secret}
        return {name: secret.get_secret_value().encode() for name, secret in secrets.items() if secret}


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as invalid:
        faults = (f"PANNIER_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in invalid.errors())
        raise BadInput(f"{'; '.join(faults)}. Correct it in the environment or in .env.") from None
