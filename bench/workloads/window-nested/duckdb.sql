SELECT minute * 60000 AS window_start, minute * 60000 + 60000 AS window_end, * EXCLUDE (minute)
FROM (
    SELECT MILLIS(timestamp) // 60000 AS minute, device.model AS "device.model", device.radio.band AS "device.radio.band",
        count(*) AS n, avg(temperature) AS mean, stddev_pop(temperature) AS stddev
    FROM records
    GROUP BY ALL
)
