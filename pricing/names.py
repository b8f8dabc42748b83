"""Which spellings name the same model or provider. A merely similar name never does."""

import re
from collections.abc import Iterator

PROVIDER_SPELLINGS = {
    "aws": "bedrock aws.bedrock aws_bedrock aws-bedrock amazon amazon-bedrock bedrock_converse",
    "azure": "azure_ai azure-openai azure_openai azure.ai.openai azure.ai.inference az.ai.openai",
    "cohere": "cohere_chat",
    "fireworks": "fireworks_ai fireworks-ai",
    "google": "gemini google-gla google_genai google-genai gcp.gemini gcp.gen_ai google_ai_studio"
    " vertex vertexai vertex_ai vertex-ai vertex_ai_beta google-vertex gcp.vertex_ai",
    "mistral": "mistralai mistral_ai mistral-ai",
    "moonshotai": "moonshot moonshot_ai kimi",
    "stepfun": "step",
    "together": "together_ai together-ai togetherai",
    "voyageai": "voyage",
    "x-ai": "xai x_ai grok",
    "zai": "z-ai z.ai",
}
_PROVIDERS = {other: name for name, others in PROVIDER_SPELLINGS.items() for other in others.split()}

_DATE = r"[-@](?:20\d{6}|20\d\d-\d\d-\d\d)"
_REGION = r"(?:us|eu|apac|au|jp|ca|us-gov|global|regional)\."
# Taken off one after another, the least telling first.
_WRAPPINGS = [
    re.compile(pattern)
    for pattern in (
        r"\[\d+[km]\]$",  # a context size, as Claude Code writes it
        r":(?:nitro|floor|online|exacto|beta)$",  # OpenRouter's routing hints
        r"@(?:default|latest)$",
        rf"^(?:{_REGION})?(?:anthropic|openai)[.:-](?=claude|gpt|o\d)|(?<=\d)-v\d(?::\d)?$",
        rf"{_DATE}$",
    )
]
_NOISE = re.compile(
    rf"^.*/|{_REGION}|^(?:anthropic|amazon|meta)\.|(?<=\d)::?[a-z].*$|\.ft-.*$|{_DATE}|-(?:\d\d-\d\d(?:\d\d)?|\d{{3,4}})\b"
    r"|-v\d(?::\d)?$|:\d+$|[-@:](?:latest|default|preview|exp|beta|thinking|customtools)\b|[-@.:]0?$"
)


def provider_id(name: str) -> str:
    name = name.strip().lower()
    return _PROVIDERS.get(name, name)


def spellings(model: str) -> Iterator[str]:
    """The name, then each plainer way to write it."""
    name = model.strip().lower()
    if "application-inference-profile/" in name or "provisioned-model/" in name:
        yield name  # its last part is an opaque id
        return
    seen = set()
    for wrapping in (None, *_WRAPPINGS):
        name = wrapping.sub("", name) if wrapping else name
        path = name.split("/")
        for start in range(len(path)):
            if (tail := "/".join(path[start:])) not in seen:
                seen.add(tail)
                yield tail


def core(model: str) -> str:
    """The name less its dates, regions and release labels, for checking a loose match."""
    return _NOISE.sub("", _NOISE.sub("", model.lower()))
