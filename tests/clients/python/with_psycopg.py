"""psycopg: pipelines, savepoints, COPY, server-side cursors and notifications."""

from contextlib import suppress

import psycopg

with psycopg.connect(autocommit=True) as db, psycopg.connect(autocommit=True) as listener:
    db.execute("CREATE TABLE job (id int PRIMARY KEY, tags text[])")
    listener.execute("LISTEN jobs")

    # A batch is one transaction, so its duplicate undoes it all.
    with suppress(psycopg.errors.UniqueViolation):
        db.cursor().executemany("INSERT INTO job VALUES (%s)", [(1,), (2,), (1,)])
    assert db.execute("SELECT count(*) FROM job").fetchone() == (0,)

    with db.transaction():
        with db.cursor().copy("COPY job FROM STDIN") as copy:
            for n in range(1000):
                copy.write_row((n, ["a\tb", None]))
        with db.transaction():
            db.execute("DELETE FROM job")
            raise psycopg.Rollback
        db.execute("SELECT pg_notify('jobs', %s)", ["loaded"])
        with db.cursor("some", scrollable=True, binary=True) as cursor:
            cursor.execute("SELECT * FROM job WHERE id >= %s ORDER BY id", [990])
            assert len(cursor.fetchall()) == 10
            cursor.scroll(1, mode="absolute")
            assert cursor.fetchone() == (991, ["a\tb", None])

    assert [note.payload for note in listener.notifies(stop_after=1)] == ["loaded"]
