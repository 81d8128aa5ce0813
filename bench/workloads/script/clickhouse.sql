SELECT sum(bytes) AS total, user_id, max(millis) AS timestamp
FROM (
    SELECT user_id, bytes, MILLIS(timestamp) AS millis,
        intDiv(row_number() OVER (PARTITION BY user_id ORDER BY timestamp) - 1, 100) AS hundred
    FROM records
)
GROUP BY user_id, hundred
HAVING count() = 100
