SELECT * EXCLUDE (arrival)
FROM (SELECT *, row_number() OVER () AS arrival FROM records)
QUALIFY row_number() OVER (PARTITION BY id ORDER BY arrival) = 1
