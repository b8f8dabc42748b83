"""OpenTelemetry's exports: the wire format, then one module for each vocabulary."""
