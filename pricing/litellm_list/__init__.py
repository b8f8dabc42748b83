"""The second price list: the figures of LiteLLM's model_prices_and_context_window.json, under the LICENSE here."""
