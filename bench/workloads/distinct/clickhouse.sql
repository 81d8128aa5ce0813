SELECT intDiv(MILLIS(timestamp), 60000) * 60000 AS window_start, window_start + 60000 AS window_end, plant, unit_id,
    uniqExact(user_id) AS users
FROM records
GROUP BY window_start, plant, unit_id
