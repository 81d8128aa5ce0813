SELECT 1000 * UNIX_TIMESTAMP(DATE_FORMAT(window_start, 'yyyy-MM-dd HH:mm:ss')) AS window_start,
    1000 * UNIX_TIMESTAMP(DATE_FORMAT(window_end, 'yyyy-MM-dd HH:mm:ss')) AS window_end,
    plant, unit_id, n, mean, `stddev`
FROM (
    SELECT window_start, window_end, plant, unit_id,
        COUNT(*) AS n, AVG(temperature) AS mean, STDDEV_POP(temperature) AS `stddev`
    FROM TUMBLE(TABLE timed_records, DESCRIPTOR(moment), INTERVAL '1' MINUTE)
    GROUP BY window_start, window_end, plant, unit_id
)
