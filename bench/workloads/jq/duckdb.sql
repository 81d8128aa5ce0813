SELECT id, device.model AS model, list_sum(device.radio.cells) AS cells FROM records WHERE kind != 'sms'
