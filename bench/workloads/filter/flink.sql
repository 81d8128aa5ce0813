SELECT id, `timestamp`, user_id, sensor_id, plant, unit_id, kind, `value`, `bytes`, temperature
FROM records
WHERE kind = 'data'
