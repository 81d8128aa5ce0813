SELECT * EXCLUDE (arrival) REPLACE (value - lag(value) OVER series AS value),
    lag(MILLIS(timestamp)) OVER series AS last_timestamp
FROM (SELECT *, row_number() OVER () AS arrival FROM records)
WINDOW series AS (PARTITION BY user_id, sensor_id ORDER BY arrival)
QUALIFY last_timestamp IS NOT NULL
