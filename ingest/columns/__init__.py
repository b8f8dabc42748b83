"""The column copy: the requests again, in Parquet files that DuckDB reads. It is disposable, and never out of date.

Requests are cut by id into blocks. The transaction that changes a request gives its block a new version, and a file
names the version of each block that it holds. A query reads only current blocks, and first writes any that no file has.
"""
