SELECT * FROM records WHERE kind = 'data'
