import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.sql.Timestamp;
import java.sql.Types;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.postgresql.PGConnection;
import org.postgresql.util.PGInterval;
import org.postgresql.util.PSQLException;

/** Keeps a warehouse's stock, through a connection with the options in its argument. */
final class Stock {
    /** More runs than it takes the driver to name a statement, and to ask for its results in binary. */
    private static final int RUNS = 7;

    private final Connection db;

    private interface Work {
        void run() throws SQLException;
    }

    private Stock(Connection db) {
        this.db = db;
    }

    public static void main(String[] arguments) throws SQLException, IOException {
        try (Connection db = Server.connect(arguments[0])) {
            var stock = new Stock(db);
            stock.schema();
            stock.transactions();
            stock.values();
            stock.batches();
            stock.copyAndFetch();
            stock.updatableResults();
            stock.calls();
            stock.notifications();
            stock.cancel();
        }
    }

    private void schema() throws SQLException {
        run("""
            CREATE TYPE unit AS ENUM ('piece', 'box');
            CREATE TABLE parts (id serial PRIMARY KEY, name varchar(20) UNIQUE, count int CHECK (count >= 0), unit unit)
            """);
        String sql = "INSERT INTO parts (name, count, unit) VALUES (?, ?, ?)";
        try (var insert = db.prepareStatement(sql, Statement.RETURN_GENERATED_KEYS)) {
            insert.setString(1, "bolt");
            insert.setLong(2, 10);
            insert.setObject(3, "box", Types.OTHER);
            expect(insert.executeUpdate(), 1);
            expect(first(insert.getGeneratedKeys()).getInt("id"), 1);
        }
        expect(one("SELECT {fn ucase(name)} || unit || {d '2024-02-29'} FROM parts"), "BOLTbox2024-02-29");
    }

    private void transactions() throws SQLException {
        db.setAutoCommit(false);
        db.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
        run("UPDATE parts SET count = count - 4");
        expect(db.getTransactionIsolation(), Connection.TRANSACTION_SERIALIZABLE);
        Savepoint savepoint = db.setSavepoint();
        var error = (PSQLException) fails("23514", () -> run("UPDATE parts SET count = count - 7"));
        expect(error.getServerErrorMessage().getConstraint(), "parts_count_check");
        db.rollback(savepoint);
        db.commit();
        db.setReadOnly(true);
        fails("25006", () -> run("DELETE FROM parts"));
        db.rollback();
        db.setReadOnly(false);
        db.setAutoCommit(true);
        db.setClientInfo("ApplicationName", "stock");
        expect(db.getClientInfo("ApplicationName"), "stock");
        expect(one("SELECT count FROM parts"), 6);
    }

    private void values() throws SQLException {
        List<Object> values = List.of(true, (short) -1, Integer.MIN_VALUE, Long.MAX_VALUE, 0.1f, Double.NaN,
                new BigDecimal("-12345678901234567890.0010"), "Zo\u00eb '\\", UUID.nameUUIDFromBytes(new byte[1]),
                LocalDate.of(-43, 3, 15), LocalTime.of(1, 2, 3, 4000), LocalDateTime.parse("1999-12-31T23:59:59.5"),
                OffsetDateTime.parse("2024-03-10T07:00:00Z"));
        for (Object value : values) {
            try (var select = db.prepareStatement("SELECT ?")) {
                for (int n = 0; n < RUNS; n++) {
                    select.setObject(1, value);
                    expect(first(select.executeQuery()).getObject(1, value.getClass()), value);
                }
            }
        }
        var moment = Timestamp.valueOf("2024-07-01 12:00:00.123456");
        var period = new PGInterval(1, 2, 3, 4, 5, 6.5);
        try (var select = db.prepareStatement("SELECT ?, ?, ?, ?::timestamptz, ?, ?::jsonb ?? 'a', ?")) {
            for (int n = 0; n < RUNS; n++) {
                select.setBytes(1, new byte[] {0, -1});
                select.setObject(2, new long[][] {{1}, {2}});
                select.setArray(3, db.createArrayOf("unit", new String[] {"box", null}));
                select.setTimestamp(4, moment);
                select.setObject(5, period);
                select.setString(6, "{\"a\": 1}");
                select.setNull(7, Types.INTEGER);
                ResultSet row = first(select.executeQuery());
                expect(row.getBytes(1), new byte[] {0, -1});
                expect(row.getArray(2).getArray(), new Long[][] {{1L}, {2L}});
                expect(row.getArray(3).getArray(), new String[] {"box", null});
                expect(Arrays.asList(row.getTimestamp(4), row.getObject(5), row.getObject(6), row.getObject(7)),
                        Arrays.asList(moment, period, true, null));
            }
        }
    }

    private void batches() throws SQLException {
        db.setAutoCommit(false);
        try (var insert = db.prepareStatement("INSERT INTO parts (name, count) VALUES (?, ?)")) {
            for (int n = 0; n < 600; n++) {
                insert.setString(1, "nut " + n);
                insert.setInt(2, n);
                insert.addBatch();
            }
            expect(insert.executeBatch().length, 600);
            db.commit();
            for (String name : List.of("washer", "bolt", "screw")) {
                insert.setString(1, name);
                insert.addBatch();
            }
            fails("23505", insert::executeBatch);
            db.rollback();
        }
        db.setAutoCommit(true);
        expect(one("SELECT count(*) FROM parts"), 601L);
    }

    private void copyAndFetch() throws SQLException, IOException {
        var copier = db.unwrap(PGConnection.class).getCopyAPI();
        expect(copier.copyIn("COPY parts (name, count) FROM STDIN", new StringReader("pin\t1000\n\\N\t1001\n")), 2L);
        var output = new StringWriter();
        copier.copyOut("COPY (SELECT name, count FROM parts WHERE count >= 1000 ORDER BY 2) TO STDOUT CSV", output);
        expect(output.toString(), "pin,1000\n,1001\n");
        db.setAutoCommit(false);
        try (var select = db.prepareStatement("SELECT count FROM parts WHERE name LIKE 'nut%' ORDER BY count")) {
            select.setFetchSize(100);
            ResultSet rows = select.executeQuery();
            run("DELETE FROM parts WHERE id > 1");
            for (int n = 0; n < 600; n++) {
                expect(first(rows).getInt(1), n);
            }
            expect(rows.next(), false);
        }
        db.setAutoCommit(true);
    }

    private void updatableResults() throws SQLException {
        try (var statement = db.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_UPDATABLE)) {
            ResultSet row = first(statement.executeQuery("SELECT id, count FROM parts"));
            row.updateInt("count", 99);
            row.updateRow();
        }
        expect(one("SELECT count FROM parts"), 99);
    }

    private void calls() throws SQLException {
        run("""
            CREATE FUNCTION twice(n int) RETURNS int LANGUAGE sql AS 'SELECT 2 * n';
            CREATE PROCEDURE take(wanted int, INOUT remaining int) LANGUAGE plpgsql AS $$
            BEGIN
                UPDATE parts SET count = count - wanted RETURNING count INTO remaining;
                RAISE NOTICE 'took %', wanted;
            END $$
            """);
        try (var call = db.prepareCall("{? = call twice(?)}")) {
            call.registerOutParameter(1, Types.INTEGER);
            call.setInt(2, 21);
            call.execute();
            expect(call.getInt(1), 42);
        }
        try (var call = db.prepareCall("CALL take(?, ?)")) {
            call.setInt(1, 9);
            call.setNull(2, Types.INTEGER);
            call.registerOutParameter(2, Types.INTEGER);
            call.execute();
            expect(call.getInt(2), 90);
            expect(call.getWarnings().getMessage(), "took 9");
        }
    }

    private void notifications() throws SQLException {
        run("LISTEN low");
        try (Connection other = Server.connect("")) {
            new Stock(other).run("NOTIFY low, 'bolt'");
        }
        expect(db.unwrap(PGConnection.class).getNotifications(0)[0].getParameter(), "bolt");
    }

    private void cancel() throws SQLException {
        try (var statement = db.createStatement()) {
            statement.setQueryTimeout(1);
            fails("57014", () -> statement.execute("SELECT pg_sleep(600)"));
        }
        expect(db.isValid(0), true);
    }

    private void run(String sql) throws SQLException {
        try (var statement = db.createStatement()) {
            statement.execute(sql);
        }
    }

    private Object one(String sql) throws SQLException {
        try (var statement = db.createStatement()) {
            return first(statement.executeQuery(sql)).getObject(1);
        }
    }

    private static ResultSet first(ResultSet rows) throws SQLException {
        expect(rows.next(), true);
        return rows;
    }

    private static SQLException fails(String state, Work work) {
        try {
            work.run();
        } catch (SQLException error) {
            expect(error.getSQLState(), state);
            return error;
        }
        throw new AssertionError("expected the error " + state);
    }

    private static void expect(Object found, Object wanted) {
        if (!Objects.deepEquals(found, wanted)) {
            throw new AssertionError("found and wanted: " + Arrays.deepToString(new Object[] {found, wanted}));
        }
    }
}
