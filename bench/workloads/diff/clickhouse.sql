SELECT * EXCEPT (previous) REPLACE (value - previous AS value)
FROM (
    SELECT *, lagInFrame(value) OVER series AS previous, lagInFrame(MILLIS(timestamp)) OVER series AS last_timestamp
    FROM records
    WINDOW series AS (PARTITION BY user_id, sensor_id ORDER BY timestamp, value, bytes DESC ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)
)
WHERE last_timestamp != 0
