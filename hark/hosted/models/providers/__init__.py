"""Reasoning providers. Each imports its SDK on first use."""

from hark.domain.errors import SetupError
from hark.domain.workflows import Secrets
from hark.hosted.models.messages import Model
from hark.hosted.models.providers.bedrock import BedrockModel
from hark.hosted.models.providers.gemini import GeminiModel
from hark.hosted.models.providers.openai import OpenAIModel
from hark.settings import Settings


def route_in(settings: Settings, variable: str) -> list[str]:
    """The models that a setting names, in order."""
    entries = [entry.strip() for entry in (settings.text(variable) or "").split(",") if entry.strip()]
    for entry in entries:
        provider, _, model = entry.partition(":")
        if provider not in {"bedrock", "gemini", "openai", "openai-json"} or model.split() != [model]:
            raise SetupError(
                f"{variable} holds {entry!r}. Write each model as bedrock:ID, gemini:ID, openai:NAME or "
                "openai-json:NAME, with commas between them."
            )
    return list(dict.fromkeys(entries))


def open_model(name: str, settings: Settings, secrets: Secrets) -> Model:
    if name.startswith("bedrock:"):
        return BedrockModel(name)
    if name.startswith("gemini:"):
        return GeminiModel(name, secrets)
    return OpenAIModel(name, settings.text("OPENAI_BASE_URL"), secrets)
