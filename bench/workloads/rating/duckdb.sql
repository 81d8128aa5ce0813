SELECT id, user_id, strftime(epoch_ms(timestamp), '%Y-%m-%d %Hh') AS hour, (bytes + 255) // 256 AS units,
    round(units * CASE WHEN minute(epoch_ms(timestamp)) < 30 AND kind = 'data' THEN 0.0042 ELSE 0.0125 END, 2) AS cost
FROM records
