//! Updates and deletes that wait for a row without a thread, in both protocols.

use spatedb_testclient::{Body, Client};

use crate::process::Process;

type Send = fn(&mut Client, &str);

const PROTOCOLS: [Send; 2] = [Client::send_query, send_extended];
const TABLE: &str = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)";

fn send_extended(client: &mut Client, sql: &str) {
    client.send(b'P', Body::default().string("").string(sql).int16(0));
    client.send(b'B', Body::default().string("").string("").int16(0).int16(0).int16(0));
    client.send(b'E', Body::default().string("").int32(0));
    client.send(b'S', Body::default());
}

fn send_and_see_wait(send: Send, waiter: &mut Client, sql: &str, watcher: &mut Client) {
    send(waiter, sql);
    waiter.flush();
    let blocked = format!("SELECT cardinality(pg_blocking_pids({})) > 0", waiter.process_id);
    while watcher.run(&blocked) != ["t"] {
        std::thread::yield_now();
    }
}

#[test]
fn a_statement_goes_on_from_the_row_at_which_it_stopped() {
    let (_directory, process) = Process::fresh(&[]);
    let [mut first, mut second, mut waiter] = [(); 3].map(|()| process.connect());
    for send in PROTOCOLS {
        first.run(TABLE);
        first.run("BEGIN; UPDATE t SET n = 10 WHERE id = 2; INSERT INTO t VALUES (4, 0)");
        second.run("BEGIN; DELETE FROM t WHERE id = 3");
        send_and_see_wait(send, &mut waiter, "UPDATE t SET n = n + 1 RETURNING id, n", &mut first);
        // A request that arrives meanwhile keeps its place.
        send(&mut waiter, "SELECT sum(n) FROM t");
        waiter.flush();
        first.run("COMMIT");
        second.run("ROLLBACK");
        assert_eq!(waiter.outcome().unwrap(), ["1|1", "2|11", "3|1"]);
        assert_eq!(waiter.outcome().unwrap(), ["13"]);
        first.run("DROP TABLE t");
    }
}

#[test]
fn a_wait_that_fails_leaves_the_queue() {
    let (_directory, process) = Process::fresh(&["-c", "deadlock_timeout=1h"]);
    let [mut holder, mut quitter, mut next] = [(); 3].map(|()| process.connect());
    holder.run(TABLE);
    for (send, total) in PROTOCOLS.into_iter().zip(["11", "22"]) {
        holder.run("BEGIN; UPDATE t SET n = n + 10 WHERE id = 1");
        for (setting, state) in [("lock_timeout", "55P03"), ("statement_timeout", "57014")] {
            quitter.run(&format!("BEGIN; SET LOCAL {setting} = 200"));
            send(&mut quitter, "DELETE FROM t WHERE id = 1");
            assert_eq!(quitter.outcome().unwrap_err().state(), state);
            quitter.run("ROLLBACK");
        }
        send_and_see_wait(send, &mut quitter, "DELETE FROM t WHERE id = 1", &mut holder);
        send_and_see_wait(send, &mut next, "UPDATE t SET n = n + 1 WHERE id = 1 RETURNING n", &mut holder);
        quitter.cancel();
        assert_eq!(quitter.outcome().unwrap_err().state(), "57014");
        holder.run("COMMIT");
        assert_eq!(next.outcome().unwrap(), [total]);
    }
}

#[test]
fn a_deadlock_among_paused_statements_is_found() {
    let (_directory, process) = Process::fresh(&["-c", "deadlock_timeout=50"]);
    let mut clients = [(); 2].map(|()| process.connect());
    clients[0].run(TABLE);
    for (client, id) in clients.iter_mut().zip(1..) {
        client.run(&format!("BEGIN; UPDATE t SET n = 1 WHERE id = {id}"));
    }
    for ((client, send), id) in clients.iter_mut().zip(PROTOCOLS).zip([2, 1]) {
        send(client, &format!("UPDATE t SET n = 2 WHERE id = {id}"));
        client.flush();
    }
    let errors: Vec<_> = clients.iter_mut().filter_map(|client| client.outcome().err()).collect();
    assert_eq!(errors.iter().map(|error| error.state()).collect::<Vec<_>>(), ["40P01"]);
}
