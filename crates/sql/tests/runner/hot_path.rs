//! What a warm transaction may cost: no allocation, and no latch that the whole server shares.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use libtest_mimic::Failed;
use spatedb_engine::{WaitClass, waits};
use spatedb_sql::{Connection, Format, Formats};

use crate::local::{Exchange, Session};

const TRANSACTIONS: u64 = 500;

/// A transfer and a lookup, with `$1` for the account.
const STATEMENTS: [&str; 6] = [
    "BEGIN",
    "UPDATE account SET balance = balance + 1 WHERE id = $1",
    "SELECT balance FROM account WHERE id = $1",
    "INSERT INTO history VALUES ($1, CURRENT_TIMESTAMP)",
    "END",
    "SELECT id, note FROM account WHERE id = $1",
];

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code, reason = "there is no safe way to watch the allocator")]
// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `System`, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

pub fn check() -> Result<(), Failed> {
    let cluster = crate::new_cluster(spatedb_sql::SimDisk::new(0))?;
    let (Session(mut connection), mut client) = (Session::open(&cluster)?, Exchange::default());
    let schema = "CREATE TABLE account (id int PRIMARY KEY, balance int, note text); CREATE TABLE history (id int, at timestamp);
                  INSERT INTO account SELECT n, 0, 'short' FROM generate_series(0, 999) n";
    connection.query(schema.as_bytes(), &mut client).map_err(|failure| failure.error)?;
    for text in STATEMENTS {
        connection.prepare(text.as_bytes(), text.as_bytes(), &[], &mut client).map_err(|failure| failure.error)?;
    }
    transact(&mut connection, &mut client).map_err(|failure| failure.error)?;

    let before = (ALLOCATIONS.get(), server_wide_latches());
    transact(&mut connection, &mut client).map_err(|failure| failure.error)?;
    let (allocations, latches) = (ALLOCATIONS.get() - before.0, server_wide_latches() - before.1);
    assert_eq!(client.output.iter().filter(|byte| **byte == 0).count() as u64, 4 * TRANSACTIONS);
    // A table that grows takes a new page now and then, which costs some of each.
    assert!(allocations < TRANSACTIONS / 10, "{allocations} allocations in {TRANSACTIONS} transactions");
    assert!(latches < TRANSACTIONS / 10, "{latches} server-wide latches in {TRANSACTIONS} transactions");
    drop(connection);
    Ok(cluster.shutdown()?)
}

fn transact(connection: &mut Connection, client: &mut Exchange) -> Result<(), spatedb_sql::Failure> {
    for account in 0..TRANSACTIONS as u32 {
        let id = account.to_be_bytes();
        for text in STATEMENTS {
            let arguments = text.contains('$').then_some((Format::Binary, Some(&id[..])));
            connection.bind(b"", text.as_bytes(), arguments.into_iter(), Formats::TEXT)?;
            connection.describe_portal(b"")?;
            connection.execute(b"", None, client)?;
            connection.sync(client)?;
            connection.report(client);
        }
    }
    Ok(())
}

fn server_wide_latches() -> u64 {
    let thread = waits::this_thread();
    let classes = WaitClass::ALL.iter().filter(|class| class.reach() == waits::Reach::Server);
    classes.map(|&class| thread.counts(class)).map(|counts| counts.shared + counts.exclusive).sum()
}
