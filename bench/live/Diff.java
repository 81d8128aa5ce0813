import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** The counter diff in Kafka Streams. */
public final class Diff extends ContextualProcessor<byte[], byte[], byte[], byte[]> {
  private static final ObjectMapper JSON = new ObjectMapper();

  @Override
  public void process(Record<byte[], byte[]> record) {
    KeyValueStore<String, byte[]> last = context().getStateStore("last");
    try {
      ObjectNode reading = (ObjectNode) JSON.readTree(record.value());
      String key = reading.get("user_id").asText() + '\0' + reading.get("sensor_id").asText();
      long time = reading.get("timestamp").asLong();
      long value = reading.get("value").asLong();
      byte[] stored = last.get(key);
      last.put(key, ByteBuffer.allocate(16).putLong(time).putLong(value).array());
      if (stored != null) {
        ByteBuffer before = ByteBuffer.wrap(stored);
        reading.put("last_timestamp", before.getLong()).put("value", value - before.getLong());
        context().forward(record.withValue(JSON.writeValueAsBytes(reading)));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static void main(String[] args) {
    Properties settings = Settings.of(args, Serdes.ByteArraySerde.class);
    // The input is keyed by user, so it needs no repartitioning.
    Topology topology =
        new Topology()
            .addSource("in", args[1])
            .addProcessor("diff", Diff::new, "in")
            .addStateStore(
                Stores.keyValueStoreBuilder(Stores.persistentKeyValueStore("last"), Serdes.String(), Serdes.ByteArray())
                    .withCachingEnabled(),
                "diff")
            .addSink("out", args[2], "diff");
    new KafkaStreams(topology, settings).start();
  }
}
