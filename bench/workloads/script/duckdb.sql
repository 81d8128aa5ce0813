-- A rewrite in SQL, which runs no script.
SELECT sum(bytes) AS total, user_id, max(millis) AS timestamp
FROM (
    SELECT user_id, bytes, millis, (row_number() OVER (PARTITION BY user_id ORDER BY arrival) - 1) // 100 AS hundred
    FROM (SELECT user_id, bytes, MILLIS(timestamp) AS millis, row_number() OVER () AS arrival FROM records)
)
GROUP BY user_id, hundred
HAVING count(*) = 100
