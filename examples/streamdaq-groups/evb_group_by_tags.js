export const sources = {
  // Reads EVB messages from MQTT, and adds a column that combines some of their tags.
  mqtt_evb_grouped: {
    /**
     * @param {{uri: string, topic: string}} params The task's connector_params.
     * @returns {object} The built-in input to read.
     */
    input: ({uri, topic}) => ({type: 'mqtt', params: {data_type: 'compact', uri, topic}}),
    /**
     * @param {object} row One row of a message.
     * @param {{group_by_tags: string[]}} params The task's connector_params.
     * @returns {object} The row with its group, in which a missing tag is null.
     */
    transform(row, {group_by_tags}) {
      row.group = group_by_tags.map(tag => row[tag] ?? null);
      return row;
    },
  },
};
