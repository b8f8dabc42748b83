"""The column copy: the requests again, by column, for quick questions. It is disposable, and never out of date.

Requests are cut by id into blocks. The transaction that changes a request gives its block a new version, and a file
names the version of each block that it holds. A query reads only current blocks, and first writes any that no file has.

One of `stores` keeps the files and runs the queries: the data folder with DuckDB, or ClickHouse.
"""
