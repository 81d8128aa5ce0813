SELECT id, `timestamp`, user_id, sensor_id, plant, unit_id, kind, growth AS `value`, `bytes`, temperature, last_timestamp
FROM (
    SELECT *, `value` - LAG(`value`) OVER series AS growth, LAG(`timestamp`) OVER series AS last_timestamp
    FROM records
    WINDOW series AS (PARTITION BY user_id, sensor_id ORDER BY arrival)
)
WHERE last_timestamp IS NOT NULL
