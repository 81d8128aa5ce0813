SELECT period * 1200000 AS window_start, period * 1200000 + 1200000 AS window_end, * EXCLUDE (period)
FROM (SELECT timestamp // 1200000 AS period, user_id, sensor_id, count(*) AS n, sum(bytes) AS bytes FROM records GROUP BY ALL)
