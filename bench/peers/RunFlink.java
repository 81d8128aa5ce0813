import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/**
 * Runs a workload's query on Flink in this process, and prints the seconds that the job took.
 *
 * <p>Usage: RunFlink QUERY_FILE INPUT OUTPUT_FOLDER
 *
 * <p>The query reads {@code records}, which has the processing time {@code arrival}, or {@code timed_records},
 * which has the event time {@code moment}. Flink streams, keeps its state on the heap and takes no checkpoints.
 * Starting Java and Flink and planning the query are not timed.
 */
public final class RunFlink {
    private static final String TABLE = """
        CREATE TABLE %s (
            id STRING, `timestamp` BIGINT, user_id STRING, sensor_id STRING, plant STRING, unit_id STRING,
            kind STRING, `value` BIGINT, `bytes` BIGINT, temperature DOUBLE, %s
        ) WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = '%s')""";

    private static final String EVENT_TIME =
        "moment AS TO_TIMESTAMP_LTZ(`timestamp`, 3), WATERMARK FOR moment AS moment - INTERVAL '1' SECOND";

    private static final String[] ADDRESSES = {
        "jobmanager.bind-host", "jobmanager.rpc.address", "rest.address", "rest.bind-address", "taskmanager.bind-host", "taskmanager.host",
    };

    private RunFlink() {}

    public static void main(String[] args) throws Exception {
        String query = Files.readString(Path.of(args[0]));
        String input = args[1];
        TableDescriptor output = TableDescriptor.forConnector("filesystem").format("json").option("path", args[2]).build();

        TableEnvironment flink = TableEnvironment.create(EnvironmentSettings.newInstance().inStreamingMode().withConfiguration(settings()).build());
        flink.executeSql(TABLE.formatted("records", "arrival AS PROCTIME()", input));
        flink.executeSql(TABLE.formatted("timed_records", EVENT_TIME, input));
        TableResult job = flink.sqlQuery(query).executeInsert(output);
        System.out.println(job.getJobClient().orElseThrow().getJobExecutionResult().get().getNetRuntime() / 1e3);
        System.exit(0);
    }

    private static Configuration settings() {
        Configuration settings = new Configuration();
        for (String address : ADDRESSES) {
            settings.setString(address, "127.0.0.1");
        }
        settings.setString("parallelism.default", Integer.toString(Runtime.getRuntime().availableProcessors()));
        settings.setString("pipeline.object-reuse", "true");
        settings.setString("table.local-time-zone", "UTC");
        settings.setString("taskmanager.memory.managed.size", "512m");
        return settings;
    }
}
