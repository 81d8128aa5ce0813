SELECT period * 1800000 AS window_start, period * 1800000 + 1800000 AS window_end, * EXCLUDE (period)
FROM (
    SELECT timestamp // 1800000 AS period, plant, sensor_id, count(*) AS n, sum(bytes) AS bytes, min(temperature) AS coldest
    FROM records
    GROUP BY ALL
)
