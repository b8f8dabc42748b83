"""Records requests, and keeps every figure derived from them in step."""
