import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.types.RowKind;

/**
 * Runs Flink in this process. The arguments are its settings, each as key=value.
 *
 * <p>Each line of input is a job, with tabs between its parts: "thorough" or "quick", some statements, and a query. The
 * reply is a line with the nanoseconds taken, the number of rows in the result, and a total for each column. The time
 * runs from when the first sink opens until the last has seen the end of its input, so it leaves out planning and
 * deployment. A quick job totals only integers and times, which costs next to nothing.
 */
public final class FlinkDriver implements DynamicTableSinkFactory {
    private static final long MILLISECONDS_A_DAY = 86_400_000;

    /** Of the job at hand. The sinks run in this process, so they reach it directly. */
    private static volatile Outcome outcome;

    /** Flink finds the sink's factory by this class's name. */
    public FlinkDriver() {}

    public static void main(String[] settings) throws Exception {
        var jobs = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String job = jobs.readLine(); job != null; job = jobs.readLine()) {
            var configuration = new Configuration();
            for (String setting : settings) {
                String[] pair = setting.split("=", 2);
                configuration.setString(pair[0], pair[1]);
            }
            var tables = TableEnvironment.create(
                    EnvironmentSettings.newInstance().inStreamingMode().withConfiguration(configuration).build());
            String[] parts = job.split("\t");
            Arrays.stream(parts, 1, parts.length - 1).forEach(tables::executeSql);
            var query = tables.sqlQuery(parts[parts.length - 1]);
            outcome = new Outcome(parts[0].equals("thorough"), query.getResolvedSchema().getColumnCount());
            query.executeInsert(TableDescriptor.forConnector("totals").build()).await();
            // So that the job's state is not collected in the time of a later one.
            System.gc();
            System.out.println(outcome);
        }
    }

    @Override
    public String factoryIdentifier() {
        return "totals";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        return new Totals(context.getPhysicalRowDataType().getLogicalType().getChildren());
    }

    private static final class Outcome {
        private final boolean isThorough;
        private final long[] totals;
        private Long start;
        private long end;

        Outcome(boolean isThorough, int columns) {
            this.isThorough = isThorough;
            totals = new long[1 + columns];
        }

        synchronized void begin() {
            if (start == null) {
                start = System.nanoTime();
            }
        }

        synchronized void finish(long[] share) {
            end = System.nanoTime();
            Arrays.setAll(totals, at -> totals[at] + share[at]);
        }

        @Override
        public synchronized String toString() {
            return (end - start) + " " + Arrays.stream(totals).mapToObj(Long::toString).collect(Collectors.joining(" "));
        }
    }

    private record Totals(List<LogicalType> types) implements DynamicTableSink, Sink<RowData> {
        @Override
        public ChangelogMode getChangelogMode(ChangelogMode requested) {
            return ChangelogMode.all();
        }

        @Override
        public SinkRuntimeProvider getSinkRuntimeProvider(DynamicTableSink.Context context) {
            return SinkV2Provider.of(this);
        }

        @Override
        public DynamicTableSink copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return "totals";
        }

        @Override
        public SinkWriter<RowData> createWriter(WriterInitContext context) {
            outcome.begin();
            return new Adder(types.toArray(LogicalType[]::new));
        }
    }

    private static final class Adder implements SinkWriter<RowData> {
        private final boolean isThorough = outcome.isThorough;
        private final LogicalType[] types;
        private final long[] totals;

        Adder(LogicalType[] types) {
            this.types = types;
            totals = new long[1 + types.length];
        }

        @Override
        public void write(RowData row, SinkWriter.Context context) {
            long sign = row.getRowKind() == RowKind.INSERT || row.getRowKind() == RowKind.UPDATE_AFTER ? 1 : -1;
            totals[0] += sign;
            for (int column = 0; column < types.length; column++) {
                totals[1 + column] += sign * measure(row, column);
            }
        }

        private long measure(RowData row, int column) {
            LogicalType type = types[column];
            return switch (type.getTypeRoot()) {
                case BIGINT -> row.getLong(column);
                case TIMESTAMP_WITHOUT_TIME_ZONE -> row.getTimestamp(column, 3).getMillisecond() % MILLISECONDS_A_DAY;
                case VARCHAR -> isThorough ? row.getString(column).toString().length() : 0;
                case DECIMAL -> isThorough ? wholePart(row, column, (DecimalType) type) : 0;
                default -> throw new IllegalArgumentException("a column of type " + type + " has no total");
            };
        }

        private static long wholePart(RowData row, int column, DecimalType type) {
            return row.getDecimal(column, type.getPrecision(), type.getScale()).toBigDecimal().longValue();
        }

        @Override
        public void flush(boolean isEnd) {
            if (isEnd) {
                outcome.finish(totals);
            }
        }

        @Override
        public void close() {}
    }
}
