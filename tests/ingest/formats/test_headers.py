import pytest

from ingest.formats.bodies import read_body
from ingest.formats.headers import read_headers
from ingest.formats.normalize import normalize

SHORT, LONG = "Msh-Usage-Cache-Write-Tokens-5m", "Msh-Usage-Cache-Write-Tokens-1h"
CHAT = {"prompt_tokens": 1200, "completion_tokens": 30, "prompt_tokens_details": {"cache_write_tokens": 1000}}
MESSAGES = {"input_tokens": 200, "output_tokens": 30, "cache_creation_input_tokens": 1000}
SPLIT = {"cache_creation": {"ephemeral_5m_input_tokens": 400, "ephemeral_1h_input_tokens": 600}}


def read(headers, usage=CHAT):
    body = read_body([{"model": "prod", "usage": usage}])
    read_headers(body, headers)
    return body


@pytest.mark.parametrize("usage", [CHAT, MESSAGES, MESSAGES | SPLIT])
@pytest.mark.parametrize("prefix", ["", "llm_provider-"])
def test_a_write_is_split_by_lifetime_and_counted_once(usage, prefix):
    reading = normalize(read({prefix + SHORT: "400", prefix + LONG: 600}, usage).usage)
    tokens = reading.tokens
    assert (tokens.uncached_input, tokens.cache_write, tokens.parts["cache_write_1h"]) == (200, 1000, 600)
    assert (reading.counts.unread, reading.counts.odd) == ([], False)


def test_the_served_model_replaces_the_deployments_name():
    assert read({"X-Ms-Served-Model": " gpt-4o-2024-11-20 "}).model == "gpt-4o-2024-11-20"


@pytest.mark.parametrize("value", ["", None, ["1"], {"a": 1}])
def test_an_empty_or_odd_value_and_other_headers_change_nothing(value):
    assert read({"x-ms-served-model": value, LONG: value, "authorization": "Bearer swordfish"}) == read({})


def test_headers_alone_are_no_usage():
    assert read({LONG: "600"}, usage=None).usage == {}
