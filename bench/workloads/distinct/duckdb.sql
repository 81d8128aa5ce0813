SELECT minute * 60000 AS window_start, minute * 60000 + 60000 AS window_end, * EXCLUDE (minute)
FROM (
    SELECT MILLIS(timestamp) // 60000 AS minute, plant, unit_id,
        count(DISTINCT user_id) AS users
    FROM records
    GROUP BY minute, plant, unit_id
)
