import floodmark.BrokerRecord;
import floodmark.Settings;
import floodmark.flink.FlinkFilter;
import floodmark.flink.KafkaRecords;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import java.util.stream.StreamSupport;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Copies topics on a mini-cluster. It takes a checkpoint only when the file {@code checkpoint} appears. */
final class FlinkJob {
    private static final Path REQUEST = Path.of("checkpoint");
    private static final int SLOTS = 3;

    public static void main(String[] arguments) throws Exception {
        Properties given = new Properties();
        try (Reader file = Files.newBufferedReader(Path.of(arguments[0]))) {
            given.load(file);
        }
        Configuration configuration = ConfigurationUtils.createConfiguration(given);
        MiniCluster cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                .setConfiguration(configuration)
                .setNumSlotsPerTaskManager(SLOTS)
                .build());
        cluster.start();
        JobID job = cluster.submitJob(graph(configuration, given)).get().getJobID();
        cluster.requestJobResult(job).thenAccept(result -> {
            result.getSerializedThrowable().ifPresent(Throwable::printStackTrace);
            Runtime.getRuntime().halt(1);
        });
        while (!isRunning(cluster, job)) {
            Thread.sleep(50);
        }
        System.out.println("all tasks run");
        while (true) {
            if (Files.exists(REQUEST)) {
                tryCheckpoint(cluster, job);
            }
            Thread.sleep(20);
        }
    }

    /** Flink may decline one, as while a task is still reading restored records. The request then stays. */
    private static void tryCheckpoint(MiniCluster cluster, JobID job) throws Exception {
        try {
            System.out.println("checkpoint at " + cluster.triggerCheckpoint(job).get());
            Files.delete(REQUEST);
        } catch (ExecutionException declined) {
            System.out.println("declined: " + declined.getMessage());
            Thread.sleep(500);
        }
    }

    private static boolean isRunning(MiniCluster cluster, JobID job) throws Exception {
        var tasks = cluster.getArchivedExecutionGraph(job).get().getAllExecutionVertices();
        return tasks.iterator().hasNext() && StreamSupport.stream(tasks.spliterator(), false)
                .allMatch(task -> task.getExecutionState() == ExecutionState.RUNNING);
    }

    private static JobGraph graph(Configuration configuration, Properties given) {
        String name = given.getProperty("test.name");
        KafkaSource<BrokerRecord> source = KafkaSource.<BrokerRecord>builder()
                .setBootstrapServers(given.getProperty("test.brokers"))
                .setTopics(given.getProperty("test.topics").split(","))
                .setGroupId(name)
                .setDeserializer(KafkaRecords.whole())
                .build();
        KafkaSink<BrokerRecord> sink = KafkaSink.<BrokerRecord>builder()
                .setBootstrapServers(given.getProperty("test.brokers"))
                .setRecordSerializer(KafkaRecords.into(record -> record.topic() + "-out"))
                .setDeliveryGuarantee(DeliveryGuarantee.valueOf(given.getProperty("test.guarantee")))
                .setTransactionalIdPrefix(name)
                .setProperty("transaction.timeout.ms", "600000")
                .build();
        Settings settings = Settings.defaults().withWindow(Integer.parseInt(given.getProperty("test.window")));
        long pauseMs = Long.parseLong(given.getProperty("test.pause-ms"));

        StreamExecutionEnvironment job = new StreamExecutionEnvironment(configuration);
        FlinkFilter.named(given.getProperty("test.uid"))
                .withSettings(settings)
                .apply(job.fromSource(source, WatermarkStrategy.noWatermarks(), "input").uid("input"))
                .filter(record -> {
                    Thread.sleep(pauseMs);
                    return true;
                })
                .sinkTo(sink)
                .uid("output");
        return job.getStreamGraph().getJobGraph();
    }
}
