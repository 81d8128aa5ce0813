import polars as pl


def query(records: pl.LazyFrame) -> pl.LazyFrame:
    return records.filter(pl.col("bytes") >= 300)
