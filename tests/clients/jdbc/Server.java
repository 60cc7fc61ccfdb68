import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;

/** The database that libpq's variables name. */
final class Server {
    private Server() {}

    static Connection connect(String options) throws SQLException {
        var variables = System.getenv();
        String url = "jdbc:postgresql://%s:%s/%s?%s"
                .formatted(variables.get("PGHOST"), variables.get("PGPORT"), variables.get("PGDATABASE"), options);
        return DriverManager.getConnection(url, variables.get("PGUSER"), variables.get("PGPASSWORD"));
    }
}
