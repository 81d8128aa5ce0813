SELECT min(millis) AS window_start, max(millis) AS window_end, plant, unit_id, count(*) AS n, sum(bytes)::BIGINT AS bytes
FROM (
    SELECT *, sum(starts) OVER (PARTITION BY plant, unit_id ORDER BY millis) AS session
    FROM (
        SELECT MILLIS(timestamp) AS millis, plant, unit_id, bytes,
            coalesce(millis - lag(millis) OVER (PARTITION BY plant, unit_id ORDER BY millis) >= 5000, true)::INTEGER AS starts
        FROM records
    )
)
GROUP BY plant, unit_id, session
