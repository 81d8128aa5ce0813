SELECT plant, device.model AS model, count(*) AS n, sum(bytes) AS bytes, max(device.radio.band) AS top_band
FROM (SELECT DISTINCT ON (id, timestamp, user_id) * FROM records)
WHERE device.radio.band >= 8
GROUP BY plant, model, timestamp // 86400000
