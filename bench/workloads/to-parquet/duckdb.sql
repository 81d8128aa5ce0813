SELECT * FROM records WHERE bytes >= 300
