import polars as pl


def query(records: pl.LazyFrame) -> pl.LazyFrame:
    start = (pl.col("timestamp") // 1_800_000 * 1_800_000).alias("window_start")
    totals = records.group_by(start, "plant", "sensor_id").agg(n=pl.len(), bytes=pl.sum("bytes"), coldest=pl.min("temperature"))
    return totals.with_columns(pl.col("coldest").cast(pl.Float64), window_end=pl.col("window_start") + 1_800_000)
