import java.sql.*;
import java.util.Objects;

/** JDBC: rewritten batches, generated keys, a fetch size, and metadata. */
public class Main {
    static void expect(Object expected, Object actual) {
        if (!Objects.equals(expected, actual)) throw new AssertionError(expected + " was expected, not " + actual);
    }

    static String column(ResultSet rows, String name) throws SQLException {
        StringBuilder values = new StringBuilder();
        while (rows.next()) values.append(rows.getString(name)).append(' ');
        return values.toString().trim();
    }

    public static void main(String[] arguments) throws SQLException {
        Connection db = DriverManager.getConnection(arguments[0] + "&reWriteBatchedInserts=true");
        db.setAutoCommit(false);
        db.createStatement().execute("CREATE TABLE item (id serial PRIMARY KEY, name varchar(20) NOT NULL, at timestamp)");

        PreparedStatement insert = db.prepareStatement("INSERT INTO item (name, at) VALUES (?, ?)");
        for (int n = 0; n < 700; n++) {
            insert.setString(1, "item " + n);
            insert.setTimestamp(2, new Timestamp(n));
            insert.addBatch();
        }
        insert.executeBatch();
        Statement keyed = db.createStatement();
        keyed.executeUpdate("INSERT INTO item (name) VALUES ('last')", Statement.RETURN_GENERATED_KEYS);
        expect("701", column(keyed.getGeneratedKeys(), "id"));
        db.commit();

        PreparedStatement select = db.prepareStatement("SELECT name AS label FROM item WHERE id > ? ORDER BY id");
        select.setFetchSize(2);
        select.setLong(1, 698);
        // From the fifth run the statement is a named one, with binary results.
        for (int run = 0; run < 7; run++) expect("item 698 item 699 last", column(select.executeQuery(), "label"));
        ResultSetMetaData shape = select.getMetaData();
        expect("item 20", shape.getTableName(1) + " " + shape.getPrecision(1));
        expect("id name at", column(db.getMetaData().getColumns(null, "public", "item", "%"), "COLUMN_NAME"));
        expect("id", column(db.getMetaData().getPrimaryKeys(null, "public", "item"), "COLUMN_NAME"));
    }
}
