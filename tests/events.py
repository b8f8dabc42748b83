"""Small events with round prices."""

START = 1786795200  # 2026-08-15T12:00:00Z
MONTH = "2026-08"
MODEL = "test-model"  # USD per million: input 2, output 10, write 2.50, 1 h write 4, read 0.20
RATES = {
    "input_cost_per_token": "0.000002",
    "output_cost_per_token": "0.00001",
    "cache_creation_input_token_cost": "0.0000025",
    "cache_creation_input_token_cost_above_1hr": "0.000004",
    "cache_read_input_token_cost": "0.0000002",
}


def event(request_id, uncached=100, write=0, read=0, output=100, at=0, **fields):
    """In Anthropic's shape, `at` seconds after START."""
    usage = {
        "input_tokens": uncached,
        "cache_creation_input_tokens": write,
        "cache_read_input_tokens": read,
        "output_tokens": output,
    }
    base = {"request_id": request_id, "timestamp": START + at, "provider": "anthropic", "model": MODEL}
    return base | {"usage": usage} | fields
