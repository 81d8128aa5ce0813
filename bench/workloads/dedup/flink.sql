SELECT id, `timestamp`, user_id, sensor_id, plant, unit_id, kind, `value`, `bytes`, temperature
FROM (
    SELECT *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY arrival) AS occurrence
    FROM records
)
WHERE occurrence = 1
