"""The logs that coding agents keep on disk."""
