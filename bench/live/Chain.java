import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * chain.yaml in Kafka Streams.
 *
 * <p>A repartition topic does not keep records in order of time, so its differences and sums are
 * not Weir's. It is spared the work of ordering, and of forgetting ids.
 */
public final class Chain {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final long WINDOW = 10_000;
  /** Upstream partitions drift apart, and windows that closed too soon would be written many times. */
  private static final long GRACE = 300_000;

  private static ObjectNode parse(byte[] text) {
    try {
      return (ObjectNode) JSON.readTree(text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static byte[] write(ObjectNode object) {
    try {
      return JSON.writeValueAsBytes(object);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static byte[] pair(long first, long second) {
    return ByteBuffer.allocate(16).putLong(first).putLong(second).array();
  }

  /** Each step forwards its records under the next one's key. */
  private abstract static class Step extends ContextualProcessor<String, byte[], String, byte[]> {
    private final String name;
    KeyValueStore<String, byte[]> store;

    Step(String name) {
      this.name = name;
    }

    @Override
    public void init(ProcessorContext<String, byte[]> context) {
      super.init(context);
      store = context.getStateStore(name);
    }
  }

  private static final class Dedup extends Step {
    Dedup() {
      super("dedup");
    }

    @Override
    public void process(Record<String, byte[]> record) {
      if (store.putIfAbsent(record.key(), new byte[] {1}) == null) {
        ObjectNode reading = parse(record.value());
        context().forward(record.withKey(reading.get("user_id").asText() + '/' + reading.get("sensor_id").asText()));
      }
    }
  }

  private static final class Diff extends Step {
    Diff() {
      super("diff");
    }

    @Override
    public void process(Record<String, byte[]> record) {
      ObjectNode reading = parse(record.value());
      long value = reading.get("value").asLong();
      byte[] stored = store.get(record.key());
      store.put(record.key(), pair(record.timestamp(), value));
      if (stored != null) {
        ByteBuffer before = ByteBuffer.wrap(stored);
        reading.put("last_timestamp", before.getLong()).put("value", value - before.getLong());
        context().forward(record.withKey(reading.get("user_id").asText() + '/' + reading.get("region").asText()).withValue(write(reading)));
      }
    }
  }

  private static final class Window extends Step {
    Window() {
      super("window");
    }

    @Override
    public void init(ProcessorContext<String, byte[]> context) {
      super.init(context);
      context.schedule(Duration.ofMillis(WINDOW), PunctuationType.STREAM_TIME, now -> closeBefore(now - GRACE));
    }

    @Override
    public void process(Record<String, byte[]> record) {
      String key = (record.timestamp() / WINDOW + 1) * WINDOW + "/" + record.key();
      byte[] stored = store.get(key);
      ByteBuffer sums = ByteBuffer.wrap(stored == null ? new byte[16] : stored);
      store.put(key, pair(sums.getLong() + 1, sums.getLong() + parse(record.value()).get("value").asLong()));
    }

    private String closedUntil = "0";

    private void closeBefore(long time) {
      try (var closed = store.range(closedUntil, Long.toString(time))) {
        closedUntil = Long.toString(time);
        while (closed.hasNext()) {
          KeyValue<String, byte[]> window = closed.next();
          String[] parts = window.key.split("/");
          long end = Long.parseLong(parts[0]);
          ByteBuffer sums = ByteBuffer.wrap(window.value);
          ObjectNode row = JSON.createObjectNode().put("window_start", end - WINDOW).put("window_end", end);
          row.put("user_id", parts[1]).put("region", parts[2]).put("readings", sums.getLong()).put("used", sums.getLong());
          context().forward(new Record<>(parts[2], write(row), end - 1));
          store.delete(window.key);
        }
      }
    }
  }

  private static final class Total extends Step {
    Total() {
      super("total");
    }

    @Override
    public void process(Record<String, byte[]> record) {
      ObjectNode row = parse(record.value());
      byte[] stored = store.get(record.key());
      long total = (stored == null ? 0 : ByteBuffer.wrap(stored).getLong()) + row.get("used").asLong();
      store.put(record.key(), pair(total, 0));
      context().forward(record.withValue(write(row.put("region_total", total))));
    }
  }

  public static void main(String[] args) {
    Properties settings = Settings.of(args, Serdes.StringSerde.class);
    settings.put("commit.interval.ms", 1000);
    settings.put("statestore.cache.max.bytes", 256 << 20);
    StreamsBuilder builder = new StreamsBuilder();
    for (String name : new String[] {"dedup", "diff", "window", "total"}) {
      builder.addStateStore(
          Stores.keyValueStoreBuilder(Stores.persistentKeyValueStore(name), Serdes.String(), Serdes.ByteArray()).withCachingEnabled());
    }
    builder
        .stream(args[1], Consumed.with(Serdes.String(), Serdes.ByteArray()))
        .selectKey((key, value) -> parse(value).get("id").asText())
        .repartition(Repartitioned.as("dedup"))
        .process(Dedup::new, "dedup")
        .repartition(Repartitioned.as("diff"))
        .process(Diff::new, "diff")
        .repartition(Repartitioned.as("window"))
        .process(Window::new, "window")
        .repartition(Repartitioned.as("total"))
        .process(Total::new, "total")
        .to(args[2]);
    new KafkaStreams(builder.build(), settings).start();
  }
}
