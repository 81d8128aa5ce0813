SELECT intDiv(MILLIS(timestamp), 60000) * 60000 AS window_start, window_start + 60000 AS window_end,
    device.model AS "device.model", device.radio.band AS "device.radio.band",
    count() AS n, avg(temperature) AS mean, stddevPop(temperature) AS stddev
FROM records
GROUP BY ALL
