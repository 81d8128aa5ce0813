SELECT minute * 60000 AS window_start, minute * 60000 + 60000 AS window_end, * EXCLUDE (minute)
FROM (
    SELECT MILLIS(timestamp) // 60000 AS minute, plant, unit_id,
        median(temperature) AS median
    FROM records
    GROUP BY minute, plant, unit_id
)
