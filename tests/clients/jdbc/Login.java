import java.sql.*;
import java.util.Properties;

/** JDBC logs in with SCRAM, bound to a TLS session whose certificate it has checked, and has its role's privileges. */
public class Login {
    interface Attempt {
        void run() throws SQLException;
    }

    static void fails(String state, Attempt attempt) {
        try {
            attempt.run();
        } catch (SQLException error) {
            if (state.equals(error.getSQLState())) return;
            throw new AssertionError(state + " was expected", error);
        }
        throw new AssertionError(state + " was expected");
    }

    public static void main(String[] arguments) throws SQLException {
        Properties login = new Properties();
        login.setProperty("user", "ann");
        login.setProperty("sslmode", "verify-full");
        login.setProperty("sslrootcert", arguments[1]);
        login.setProperty("channelBinding", "require");
        login.setProperty("password", "wrong");
        fails("28P01", () -> DriverManager.getConnection(arguments[0], login).close());

        login.setProperty("password", "pässword");
        try (Connection db = DriverManager.getConnection(arguments[0], login)) {
            Statement statement = db.createStatement();
            ResultSet session = statement.executeQuery("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
            if (!session.next() || !session.getBoolean(1)) throw new AssertionError("the session is not encrypted");
            statement.execute("INSERT INTO note (body) VALUES ('hello')");
            fails("42501", () -> statement.execute("SELECT secret FROM note"));
        }
    }
}
