import polars as pl


def query(records: pl.LazyFrame) -> pl.LazyFrame:
    start = (pl.col("timestamp") // 1_200_000 * 1_200_000).alias("window_start")
    totals = records.group_by(start, "user_id", "sensor_id").agg(n=pl.len(), bytes=pl.sum("bytes"))
    return totals.with_columns(window_end=pl.col("window_start") + 1_200_000)
