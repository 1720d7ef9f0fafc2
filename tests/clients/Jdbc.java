import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import org.postgresql.PGConnection;

/** pgJDBC: metadata, prepared statements, batches, portals, timeouts and transactions. */
public class Jdbc {
    /** Columns of metadata that tell of storage. */
    static final Set<String> UNSTABLE = Set.of("PAGES", "CARDINALITY", "SPECIFIC_NAME");
    static final String URL = "jdbc:postgresql://127.0.0.1:" + System.getenv("PGPORT") + "/clients?user=postgres";

    interface Step {
        void run() throws Exception;
    }

    public static void main(String[] args) throws Exception {
        try (Connection c = DriverManager.getConnection(URL + "&currentSchema=sales,public&ApplicationName=steps&options=-c%20statement_timeout=90s")) {
            query(c, "SELECT current_setting('application_name'), current_setting('statement_timeout'), current_schemas(true)");
            System.out.println(c.isValid(60) + " " + c.getSchema() + " " + c.getCatalog());
            metadata(c);
            values(c);
            documents(c);
            changedColumns(c);
            batches(c);
            portals(c);
            transactions(c);
        }
    }

    static void metadata(Connection c) throws Exception {
        DatabaseMetaData m = c.getMetaData();
        System.out.println(m.getDatabaseMajorVersion() + " " + m.getMaxColumnsInIndex() + " " + m.getMaxTableNameLength() + " "
                + m.getDefaultTransactionIsolation() + " " + m.getUserName());
        System.out.println(m.getSQLKeywords());
        print(m.getSchemas(null, "%al%"));
        for (String schema : List.of("public", "sales")) {
            print(m.getTables(null, schema, "%", null));
            print(m.getTables(null, schema, "%", new String[] {"TABLE", "VIEW"}));
            print(m.getColumns(null, schema, "%", "%"));
            print(m.getFunctions(null, schema, "%"));
            print(m.getProcedures(null, schema, "%"));
            print(m.getProcedureColumns(null, schema, "%", "%"));
            print(m.getUDTs(null, schema, "nothing", null));
        }
        for (String table : List.of("customers", "orders", "Odd \"Name\"")) {
            print(m.getPrimaryKeys(null, null, table));
            print(m.getImportedKeys(null, null, table));
            print(m.getExportedKeys(null, null, table));
            print(m.getIndexInfo(null, null, table, false, true));
            print(m.getBestRowIdentifier(null, null, table, 0, true));
            print(m.getTablePrivileges(null, null, table));
        }
        print(m.getColumnPrivileges(null, "sales", "orders", "price"));
        print(m.getVersionColumns(null, "sales", "orders"));
        List<String> types = new ArrayList<>();
        try (ResultSet r = m.getTypeInfo()) {
            while (r.next()) {
                if (r.getString(1).matches("_?(bool|int[248]|float[48]|numeric|text|varchar|bpchar|bytea|date|time|timestamp|timestamptz|interval|uuid)")) {
                    types.add(row(r));
                }
            }
        }
        types.stream().sorted().forEach(System.out::println);
        try (PreparedStatement p = c.prepareStatement("SELECT o.id, price AS cost, c.*, price + ? FROM orders o, customers c WHERE placed = ? LIMIT ?")) {
            ResultSetMetaData r = p.getMetaData();
            for (int i = 1; i <= r.getColumnCount(); i++) {
                System.out.println(List.of(r.getColumnLabel(i), r.getTableName(i), r.getColumnTypeName(i), r.getPrecision(i), r.getScale(i),
                        r.isNullable(i), r.isAutoIncrement(i), r.getColumnDisplaySize(i)));
            }
            for (int i = 1; i <= 3; i++) {
                System.out.println(p.getParameterMetaData().getParameterTypeName(i));
            }
        }
    }

    /** A question mark is doubled to be an operator. */
    static void documents(Connection c) throws Exception {
        try (PreparedStatement p = c.prepareStatement("SELECT *, doc || ? FROM documents WHERE doc ?? ? ORDER BY id")) {
            p.setObject(1, "{\"more\": 1e2}", Types.OTHER);
            p.setString(2, "of");
            print(p.executeQuery());
        }
    }

    /** From its fifth run a statement is named, and its values are binary. */
    static void values(Connection c) throws Exception {
        Object[] values = {true, (short) -3, Long.MIN_VALUE, 0.1f, -1e-300, new BigDecimal("-12345678901234567890.000012345"), new BigDecimal("1E+4"),
            "é😀", "ten", "a", new byte[] {0, -1}, LocalDate.of(1901, 2, 3), LocalTime.of(23, 59, 59, 999_999_000),
            Timestamp.valueOf("1969-12-31 23:59:59.999"), OffsetDateTime.parse("1999-12-31T23:00:00.5-01:30"), "-1 mon 2 days", new UUID(1, 2)};
        try (PreparedStatement insert = c.prepareStatement("INSERT INTO every_type VALUES (?" + ", ?".repeat(values.length - 2) + ", ?::interval, ?)");
                PreparedStatement select = c.prepareStatement("SELECT * FROM every_type WHERE id = ANY (?) ORDER BY id")) {
            for (int id = 10; id < 18; id++) {
                insert.setInt(1, id);
                for (int i = 0; i < values.length; i++) {
                    insert.setObject(i + 2, id == 16 ? null : values[i]);
                }
                insert.executeUpdate();
                select.setArray(1, c.createArrayOf("int4", new Integer[] {1, 2, id}));
                print(select.executeQuery());
            }
        }
        try (PreparedStatement p = c.prepareStatement("INSERT INTO lists VALUES (?, ?, ?) RETURNING tags, grid")) {
            for (int id = 10; id < 17; id++) {
                p.setInt(1, id);
                p.setArray(2, c.createArrayOf("varchar", new String[] {"é", null}));
                p.setObject(3, new int[][] {{1, id}, {2, 3}});
                ResultSet r = p.executeQuery();
                r.next();
                System.out.println(Arrays.deepToString(new Object[] {r.getArray(1).getArray(), r.getArray(2).getArray(), r.getArray(2).getBaseTypeName()}));
            }
        }
        try (PreparedStatement p = c.prepareStatement("INSERT INTO orders (customer, placed) VALUES (?, ?)", Statement.RETURN_GENERATED_KEYS)) {
            p.setInt(1, 1);
            p.setDate(2, Date.valueOf("2024-05-06"));
            p.executeUpdate();
            print(p.getGeneratedKeys());
        }
        query(c, "SELECT {fn ucase('a')}, {fn dayofweek({d '2024-01-01'})}, {fn timestampadd(SQL_TSI_DAY, 2, {ts '2024-01-01 00:00:00'})}");
    }

    /** The driver prepares a statement again when told that its columns have changed. */
    static void changedColumns(Connection c) throws Exception {
        execute(c, "CREATE TABLE growing AS SELECT 1 AS a");
        try (PreparedStatement p = c.prepareStatement("SELECT * FROM growing")) {
            for (int i = 0; i < 6; i++) {
                p.executeQuery().close();
            }
            execute(c, "ALTER TABLE growing ADD b text DEFAULT 'new'");
            print(p.executeQuery());
        }
    }

    static void batches(Connection plain) throws Exception {
        execute(plain, "CREATE TABLE batched (id int PRIMARY KEY, at timestamp)");
        try (Connection rewriting = DriverManager.getConnection(URL + "&reWriteBatchedInserts=true&currentSchema=sales")) {
            int id = 0;
            for (Connection c : List.of(plain, rewriting)) {
                try (PreparedStatement p = c.prepareStatement("INSERT INTO batched VALUES (?, ?)")) {
                    for (int i = 0; i < 300; i++) {
                        p.setInt(1, ++id);
                        p.setTimestamp(2, new Timestamp(id * 1000L));
                        p.addBatch();
                    }
                    System.out.println(Arrays.stream(p.executeBatch()).sum());
                    for (int again : new int[] {-1, 1, -2}) {
                        p.setInt(1, again);
                        p.addBatch();
                    }
                    attempt(p::executeBatch);
                }
            }
        }
        var copier = plain.unwrap(PGConnection.class).getCopyAPI();
        System.out.println(copier.copyIn("COPY batched FROM STDIN (FORMAT csv)", new StringReader("1000,2024-01-01\n1001,\n"), 3));
        StringWriter out = new StringWriter();
        copier.copyOut("COPY (SELECT count(*), min(id), max(at) FROM batched) TO STDOUT", out);
        System.out.print(out);
    }

    static void portals(Connection c) throws Exception {
        c.setAutoCommit(false);
        try (Statement first = c.createStatement(); Statement second = c.createStatement()) {
            first.setFetchSize(7);
            second.setFetchSize(100);
            ResultSet up = first.executeQuery("SELECT id FROM orders ORDER BY id"), down = second.executeQuery("SELECT id FROM orders ORDER BY id DESC");
            long sum = 0;
            while (up.next() && down.next()) {
                sum += up.getLong(1) * down.getLong(1);
                if (up.getLong(1) == 20) {
                    execute(c, "DELETE FROM orders WHERE id BETWEEN 400 AND 600");
                }
            }
            System.out.println(sum);
            first.setMaxRows(2);
            print(first.executeQuery("SELECT id FROM orders WHERE id > 398 ORDER BY id"));
        }
        c.rollback();
        c.setAutoCommit(true);
        try (Statement s = c.createStatement()) {
            s.setQueryTimeout(1);
            attempt(() -> s.execute("SELECT count(*) FROM orders a, orders b, orders c, orders d WHERE a.id + b.id <> c.id * d.id"));
            s.setQueryTimeout(0);
            s.execute("DROP TABLE IF EXISTS nothing");
            System.out.println(s.getWarnings().getMessage());
        }
    }

    static void transactions(Connection c) throws Exception {
        for (int level : new int[] {Connection.TRANSACTION_READ_UNCOMMITTED, Connection.TRANSACTION_REPEATABLE_READ}) {
            c.setTransactionIsolation(level);
            System.out.println(c.getTransactionIsolation());
        }
        c.setAutoCommit(false);
        c.setReadOnly(true);
        attempt(() -> execute(c, "DELETE FROM batched"));
        c.rollback();
        c.setReadOnly(false);
        execute(c, "DELETE FROM batched WHERE id > 2");
        Savepoint kept = c.setSavepoint();
        execute(c, "DELETE FROM batched");
        attempt(() -> execute(c, "SELECT 1 / 0"));
        attempt(() -> execute(c, "SELECT 1"));
        c.rollback(kept);
        c.commit();
        try (Statement s = c.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_UPDATABLE)) {
            ResultSet r = s.executeQuery("SELECT id, at FROM batched ORDER BY id");
            r.last();
            r.updateNull("at");
            r.updateRow();
        }
        query(c, "SELECT * FROM batched ORDER BY id");
    }

    static void attempt(Step step) throws Exception {
        try {
            step.run();
            System.out.println("no error");
        } catch (SQLException e) {
            System.out.println("error " + e.getSQLState());
        }
    }

    static void execute(Connection c, String sql) throws SQLException {
        try (Statement s = c.createStatement()) {
            s.execute(sql);
        }
    }

    static void query(Connection c, String sql) throws SQLException {
        try (Statement s = c.createStatement()) {
            print(s.executeQuery(sql));
        }
    }

    static void print(ResultSet r) throws SQLException {
        System.out.println("--");
        while (r.next()) {
            System.out.println(row(r));
        }
        r.close();
    }

    static String row(ResultSet r) throws SQLException {
        List<String> cells = new ArrayList<>();
        for (int i = 1; i <= r.getMetaData().getColumnCount(); i++) {
            String name = r.getMetaData().getColumnLabel(i);
            if (!UNSTABLE.contains(name.toUpperCase())) {
                cells.add(name + "=" + (r.getObject(i) instanceof byte[] bytes ? Arrays.toString(bytes) : r.getObject(i)));
            }
        }
        return String.join(" ", cells);
    }
}
