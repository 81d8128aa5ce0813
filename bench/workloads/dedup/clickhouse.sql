-- Only one query thread keeps the file's order. Parsing stays parallel.
SELECT DISTINCT ON (id) * FROM records
SETTINGS max_threads = 1, input_format_parallel_parsing = 1
