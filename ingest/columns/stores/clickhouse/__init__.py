"""The copy in ClickHouse. Only an install with CLICKHOUSE_URL imports this, or the packages that it needs."""
