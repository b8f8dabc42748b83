"""Where a call was served, as far as its price depends on that."""

import re

from pricing import names
from pricing.usage import Terms

CHINA = "cn"
VERTEX = "vertex"
# What LiteLLM writes before a model's name, as in azure/eu/gpt-5 and bedrock/eu-west-1/amazon.nova-pro-v1:0.
PLACE = re.compile(
    r"us|eu|apac|au|jp|ca|in|cn|us-gov|global(-standard)?|mantle|claude_platform"
    r"|(us|eu|ap|sa|ca|me|il|af|mx|cn)(-gov)?-[a-z]+(-\d)?"
)
_PROFILE = re.compile(r"(us|eu|apac|au|jp|ca|in|us-gov|global)\.(?=[a-z0-9]+\.)")
_ARN = re.compile(r"arn:aws[\w-]*:bedrock:([a-z0-9-]+):")
# Billers that price by region, each with the places where its plain list price holds.
_LIST_PRICE_HOLDS = {
    "aws": ("us", "us-east-1", "us-east-2", "us-west-2", "global", "mantle"),
    "azure": ("global", "global-standard"),
}


def region_of(terms: Terms) -> str:
    """The region that the model's name gives, or else the call's own."""
    biller, model = names.biller(terms.provider), terms.model.strip().lower()
    folders = model.split("/")[:-1]
    if biller in _LIST_PRICE_HOLDS:
        if place := next(filter(PLACE.fullmatch, folders), ""):
            return place
        if arn := _ARN.search(model):
            return terms.region or arn[1]
    if biller == "google" and any(folder.startswith(VERTEX) for folder in folders):
        return terms.region or VERTEX
    if names.ALIBABA_CHINA in (terms.provider, *folders):
        return CHINA
    return terms.region


def split_profile(name: str) -> tuple[str, str]:
    """Bedrock's cross-region id `eu.amazon.nova-pro-v1:0` gives `eu` and `amazon.nova-pro-v1:0`."""
    if found := _PROFILE.match(name):
        return found[1], name[found.end() :]
    return "", name


def without_place(name: str) -> str:
    return split_profile(name.rpartition("/")[2])[1]


def priced_apart(biller: str, model: str, region: str) -> str:
    """The call's place, if the biller's plain list price may not hold there."""
    if region == CHINA and biller not in ("zhipuai", "volcengine"):  # their lists are the Chinese ones
        return region
    if biller not in _LIST_PRICE_HOLDS:
        return ""
    place = region or split_profile(model.lower().rpartition("/")[2])[0]
    return place if PLACE.fullmatch(place) and place not in _LIST_PRICE_HOLDS[biller] else ""
