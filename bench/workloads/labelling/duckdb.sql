SELECT id, upper(user_id) || '/' || plant AS account, replace(sensor_id, 'sensor_', 'S') AS sensor,
    CASE WHEN temperature < 18 THEN 'cold' WHEN temperature < 23 THEN 'mild' ELSE 'warm' END AS band,
    least(greatest(bytes - 200, 0), 1000) AS billed, ((billed * 1300 + 30) // 60 + 200) * 0.0001 AS cost
FROM records
WHERE kind IN ('data', 'roaming') AND bytes > 100
