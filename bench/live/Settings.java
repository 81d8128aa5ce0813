import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;

/** What the Kafka Streams programs share. Their arguments: broker, input topic, output topic, state folder. */
final class Settings {
  static Properties of(String[] args, Class<?> keySerde) {
    Properties settings = new Properties();
    settings.put("application.id", args[2]);
    settings.put("bootstrap.servers", args[0]);
    settings.put("state.dir", args[3]);
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("num.stream.threads", Runtime.getRuntime().availableProcessors());
    settings.put("default.key.serde", keySerde);
    settings.put("default.value.serde", Serdes.ByteArraySerde.class);
    settings.put("producer.compression.type", "snappy");
    settings.put("producer.batch.size", 256 << 10);
    return settings;
  }
}
