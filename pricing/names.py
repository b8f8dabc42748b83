"""Which spellings name the same model or provider. A merely similar name never does."""

import re
from collections.abc import Iterator
from functools import lru_cache

PROVIDER_SPELLINGS = {
    "anthropic": "anthropic.messages",
    "aws": "bedrock aws.bedrock aws_bedrock aws-bedrock amazon amazon-bedrock bedrock_converse",
    "azure": "azure_ai azure-openai azure_openai azure.ai.openai azure.ai.inference az.ai.openai",
    "cohere": "cohere_chat",
    "fireworks": "fireworks_ai fireworks-ai",
    "google": "gemini google-gla google_genai google-genai gcp.gemini gcp.gen_ai google_ai_studio"
    " google.generative-ai vertex vertexai vertex_ai vertex-ai vertex_ai_beta google-vertex gcp.vertex_ai",
    "mistral": "mistralai mistral_ai mistral-ai",
    "moonshotai": "moonshot moonshot_ai kimi",
    "openai": "openai.chat openai.responses openai-chat openai-responses",
    "stepfun": "step",
    "together": "together_ai together-ai togetherai",
    "voyageai": "voyage",
    "x-ai": "xai x_ai grok",
    "zai": "z-ai z.ai",
    "zhipuai": "zhipu",
}
_PROVIDERS = {other: name for name, others in PROVIDER_SPELLINGS.items() for other in others.split()}
# The API hosts of billers that only LiteLLM's list knows.
HOSTS = {
    "ai-gateway.vercel.sh": "vercel_ai_gateway",
    "aihubmix.com": "aihubmix",
    "api.ai21.com": "ai21",
    "api.deepinfra.com": "deepinfra",
    "api.gmi-serving.com": "gmi",
    "api.hyperbolic.xyz": "hyperbolic",
    "api.inference.wandb.ai": "wandb",
    "api.jina.ai": "jina_ai",
    "api.lambda.ai": "lambda_ai",
    "api.replicate.com": "replicate",
    "api.sambanova.ai": "sambanova",
    "api.scaleway.ai": "scaleway",
    "api.studio.nebius.ai": "nebius",
    "api.studio.nebius.com": "nebius",
    "api.tokenfactory.nebius.com": "nebius",
    "api.xiaomimimo.com": "xiaomi_mimo",
    "ark.cn-beijing.volces.com": "volcengine",
    "inference.api.nscale.com": "nscale",
}
ALIBABA_CHINA = "qwen_ai_platform"
# Providers that keep their own name in requests, and are priced from another's list.
_SAME_LIST = HOSTS | {
    "alibaba": "dashscope",
    "alibaba-cloud": "dashscope",
    "aliyun": "dashscope",
    "bailian": "dashscope",
    "qwen": "dashscope",
    "qwencloud": "dashscope",
    ALIBABA_CHINA: "dashscope",
    "ark": "volcengine",
    "doubao": "volcengine",
    "azure_text": "azure",
    "bedrock_mantle": "aws",
    "bigmodel": "zhipuai",
    "deep-infra": "deepinfra",
    "github_copilot": "github-copilot",
    "text-completion-openai": "openai",
}

_DATE = r"[-@](?:20\d{6}|20\d\d-\d\d-\d\d)"
_REGION = r"(?:us|eu|apac|au|jp|ca|in|us-gov|global|regional)\."
_EFFORT = r"(?:none|minimal|low|medium|high|xhigh|(?:no-?)?thinking(?:-\d{1,6}k?)?)"
# Elsewhere such words name a model, as in mistral-medium, qwen-max and kimi-k2-thinking.
_TAKES_EFFORT = r"(?:^|[/.])(?:claude|gpt-(?!image)|o\d|gemini|grok|glm-|deepseek-v|doubao)"
_LONGEST_PATH = 4  # accounts/fireworks/models/NAME
# Parts of a name that are rewritten one after another, starting with those that say least about its price.
_REWRITES = [
    (re.compile(pattern), plainer)
    for pattern, plainer in (
        (rf"^(?:{'|'.join([*PROVIDER_SPELLINGS, *_PROVIDERS])}|deepseek|groq|openrouter):", ""),  # pydantic-ai's way
        (r"\[\d+[km]\]$", ""),  # a context size, as Claude Code writes it
        (r":(?:nitro|floor|online|exacto|beta)$", ""),  # OpenRouter's routing hints
        (r"@(?:default|latest)$", ""),
        (r"((?:claude|deepseek-v)[^/]*?)-max(?:-thinking)?$", r"\1"),  # the highest effort
        (rf"({_TAKES_EFFORT}[^/]*?)(?:[-:@]{_EFFORT}| ?\({_EFFORT}\)){{1,2}}$", r"\1"),
        (rf"(?<![^/])(?:{_REGION})?(?:anthropic|openai|databricks)[.-](?=claude|gpt|o\d)|(?<=\d)-v\d(?::\d)?$", ""),
        (rf"{_DATE}$", ""),
        (r"claude-([4-9](?:[.-]\d)?)-([a-z]+)", r"claude-\2-\1"),  # claude-4.5-sonnet, as Cursor writes it
        (r"(claude-[a-z]+-\d)\.(\d)", r"\1-\2"),
    )
]
# Coding tools drop `-preview` when they add an effort.
_GEMINI_WITH_EFFORT = re.compile(rf"(gemini-[\d.]+-(?:pro|flash))-{_EFFORT}$")
_NOISE = re.compile(
    rf"^.*/|\b{_REGION}|^(?:anthropic|amazon|meta)\.|\.ft-.*$|{_DATE}|-(?:\d\d-\d\d(?:\d\d)?|\d{{3,4}})\b"
    r"|-v\d(?::\d)?$|:\d+$|[-@](?:latest|default|preview|exp|beta|customtools|instruct)\b|[-:]thinking\b"
    r"|(?<=live-2\.5-flash)-native-audio|[-@.:]0?$"
)


def provider_id(name: str) -> str:
    name = name.strip().lower()
    return _PROVIDERS.get(name.replace(" ", "-"), name)


def biller(provider: str) -> str:
    """Whose price list holds for a provider."""
    provider = provider_id(provider)
    return _SAME_LIST.get(provider, provider)


def spellings(model: str) -> Iterator[str]:
    """The name, then each plainer way to write it."""
    name = model.strip().lower()
    if "application-inference-profile/" in name or "provisioned-model/" in name:
        yield name  # its last part is an opaque id
        return
    seen = set()
    for rewrite in (None, *_REWRITES):
        name = rewrite[0].sub(rewrite[1], name) if rewrite else name
        path = name.split("/")
        for start in (0, *range(len(path))[-_LONGEST_PATH:]):
            if (tail := "/".join(path[start:])) not in seen:
                seen.add(tail)
                yield tail
    if found := _GEMINI_WITH_EFFORT.search(model.strip().lower()):
        yield f"{found[1]}-preview"


@lru_cache(8192)
def plainest(model: str) -> str:
    """The name that a model's spellings share: `claude-sonnet-4-5` for `us.anthropic.claude-sonnet-4-5-v1:0`."""
    name = model.strip().lower()
    for pattern, plainer in _REWRITES:
        name = pattern.sub(plainer, name)
    return name.rpartition("/")[2] or model.strip().lower()


def core(model: str) -> str:
    """The name less its dates, regions and release labels, for checking a loose match."""
    name = re.sub(r"^(ft:[^:]+):.*", r"\1", model.lower())  # a fine-tune's owner and id
    return _NOISE.sub("", _NOISE.sub("", name))
