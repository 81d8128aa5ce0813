SELECT minute * 60000 AS window_start, minute * 60000 + 600000 AS window_end, * EXCLUDE (minute)
FROM (
    SELECT MILLIS(timestamp) // 60000 - hops AS minute, plant, unit_id,
        count(*) AS n, avg(temperature) AS mean, stddev_pop(temperature) AS stddev
    FROM records, range(10) AS back (hops)
    GROUP BY minute, plant, unit_id
)
