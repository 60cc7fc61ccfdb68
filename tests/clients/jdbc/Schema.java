import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** Prints all that the driver's metadata tells of the library. */
final class Schema {
    private Schema() {}

    public static void main(String[] arguments) throws SQLException {
        try (Connection db = Server.connect("")) {
            DatabaseMetaData meta = db.getMetaData();
            System.out.println(List.of(meta.getDatabaseMajorVersion(), meta.getMaxTableNameLength(),
                    meta.getMaxColumnsInIndex(), meta.getDefaultTransactionIsolation(), db.getSchema()));
            print("schemas", meta.getSchemas(null, "%i%"));
            print("tables", meta.getTables(null, "public", "%", null));
            print("columns", meta.getColumns(null, "public", "%", "%"));
            print("table privileges", meta.getTablePrivileges(null, "public", "%"));
            print("column privileges", meta.getColumnPrivileges(null, "public", "members", "%"));
            print("types", meta.getUDTs(null, "public", "%", null));
            for (String table : List.of("books", "copies", "loans")) {
                print("primary key", meta.getPrimaryKeys(null, "public", table));
                print("imported keys", meta.getImportedKeys(null, "public", table));
                print("exported keys", meta.getExportedKeys(null, "public", table));
                print("identifier", meta.getBestRowIdentifier(null, "public", table, 0, true));
                print("indexes", meta.getIndexInfo(null, "public", table, false, true));
            }
            for (String routine : List.of("due", "titles_by", "forgive")) {
                print("functions", meta.getFunctions(null, "public", routine));
                print("function columns", meta.getFunctionColumns(null, "public", routine, "%"));
                print("procedures", meta.getProcedures(null, "public", routine));
                print("procedure columns", meta.getProcedureColumns(null, "public", routine, "%"));
            }
            for (String line : lines(meta.getTypeInfo())) {
                if (line.matches("(int4|numeric|_text|condition|isbn)\\|.*")) {
                    System.out.println(line);
                }
            }
            System.out.println(lines(meta.getCatalogs()).contains(db.getCatalog()));
            System.out.println(meta.getSQLKeywords().contains("ilike"));
            try (var statement = db.prepareStatement("SELECT *, 1 + ? FROM books, copies, members WHERE isbn = ?")) {
                ResultSetMetaData result = statement.getMetaData();
                for (int n = 1; n <= result.getColumnCount(); n++) {
                    System.out.println(List.of(result.getTableName(n), result.getColumnName(n),
                            result.getColumnTypeName(n), result.getColumnType(n), result.getPrecision(n),
                            result.isNullable(n), result.isAutoIncrement(n)));
                }
                System.out.println(statement.getParameterMetaData().getParameterTypeName(2));
            }
        }
    }

    private static void print(String title, ResultSet rows) throws SQLException {
        System.out.println("== " + title);
        lines(rows).stream().sorted().forEach(System.out::println);
    }

    /** Without sizes and object ids, which differ from server to server. */
    private static List<String> lines(ResultSet rows) throws SQLException {
        var lines = new ArrayList<String>();
        while (rows.next()) {
            var values = new ArrayList<String>();
            for (int n = 1; n <= rows.getMetaData().getColumnCount(); n++) {
                if (!rows.getMetaData().getColumnLabel(n).matches("(?i)cardinality|pages|specific_name")) {
                    values.add(rows.getString(n));
                }
            }
            lines.add(String.join("|", values));
        }
        return lines;
    }
}
