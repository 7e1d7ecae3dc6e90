//! Random transactions that append to lists and read them, searched for the cycles that each isolation level forbids.
//!
//! Every appended number is unique, so a list's final value gives the order of its writes and each read names the
//! write that it saw. That yields the whole dependency graph.

use std::collections::{HashMap, HashSet};

use spatedb_testclient::Client;

use crate::concurrency::{attempt, in_parallel};
use crate::process::Process;

const KEYS: usize = 5;

#[derive(Default)]
struct Transaction {
    reads: Vec<(usize, Vec<u64>)>,
    appends: Vec<(usize, u64)>,
}

fn numbers(list: &str) -> Vec<u64> {
    list.split_whitespace().map(|number| number.parse().unwrap()).collect()
}

/// `None` unless it commits.
fn run_transaction(client: &mut Client, dice: &mut fastrand::Rng, level: &str) -> Option<Transaction> {
    let mut transaction = Transaction::default();
    client.run(&format!("BEGIN ISOLATION LEVEL {level}"));
    for _ in 0..dice.usize(2..6) {
        let (key, number) = (dice.usize(..KEYS), dice.u64(..));
        if dice.u32(..3) > 0 {
            let rows = attempt(client, &format!("SELECT items FROM list WHERE key = {key}"))?;
            transaction.reads.push((key, numbers(&rows[0])));
        } else {
            attempt(client, &format!("UPDATE list SET items = items || ' {number}' WHERE key = {key}"))?;
            transaction.appends.push((key, number));
        }
    }
    let kept = dice.u32(..8) > 0;
    attempt(client, if kept { "COMMIT" } else { "ROLLBACK" }).filter(|_| kept).map(|_| transaction)
}

type Edges = HashSet<(usize, usize)>;

/// Edges lead from the transaction that must come first.
struct Graph {
    /// The second overwrote, or read, what the first wrote.
    dependencies: Edges,
    /// The second overwrote what the first read.
    anti_dependencies: Edges,
}

impl Graph {
    fn record(level: &str) -> Self {
        let (_directory, process) = Process::fresh(&["-c", "deadlock_timeout=5", "-c", "synchronous_commit=off"]);
        let mut judge = process.connect();
        judge.run("CREATE TABLE list (key int PRIMARY KEY, items text)");
        judge.run(&format!("INSERT INTO list SELECT n, '' FROM generate_series(0, {KEYS} - 1) n"));
        let histories = in_parallel(&process, |client, dice| {
            (0..150).filter_map(|_| run_transaction(client, dice, level)).collect::<Vec<_>>()
        });
        let lists: Vec<_> = judge.run("SELECT items FROM list ORDER BY key").iter().map(|list| numbers(list)).collect();
        Self::infer(&histories.into_iter().flatten().collect::<Vec<_>>(), &lists)
    }

    fn infer(committed: &[Transaction], lists: &[Vec<u64>]) -> Self {
        let appended = committed
            .iter()
            .enumerate()
            .flat_map(|(at, writer)| writer.appends.iter().map(move |append| (append.1, at)));
        let writers: HashMap<u64, usize> = appended.collect();
        assert_eq!(
            lists.iter().map(Vec::len).sum::<usize>(),
            writers.len(),
            "a write was lost, or outlived its rollback"
        );
        let overwrites =
            lists.iter().flat_map(|list| list.windows(2)).map(|pair| (writers[&pair[0]], writers[&pair[1]]));
        let mut graph = Self { dependencies: overwrites.collect(), anti_dependencies: Edges::new() };
        for (reader, transaction) in committed.iter().enumerate() {
            for (key, seen) in &transaction.reads {
                assert!(lists[*key].starts_with(seen), "an aborted write was read");
                let [last, next] =
                    [seen.last(), lists[*key].get(seen.len())].map(|number| number.map(|number| writers[number]));
                assert!(last.is_none() || last != next || last == Some(reader), "an intermediate write was read");
                graph.dependencies.extend(last.map(|writer| (writer, reader)));
                graph.anti_dependencies.extend(next.map(|writer| (reader, writer)));
            }
        }
        graph.dependencies.retain(|(from, to)| from != to);
        graph.anti_dependencies.retain(|(from, to)| from != to);
        graph
    }

    /// Snapshot isolation allows only the cycles that have two anti-dependencies in a row.
    fn breaks_snapshot_isolation(&self) -> bool {
        let mut steps = self.dependencies.clone();
        for &(from, middle) in &self.dependencies {
            steps.extend(self.anti_dependencies.iter().filter(|edge| edge.0 == middle).map(|edge| (from, edge.1)));
        }
        has_cycle(&steps)
    }
}

/// Takes away the nodes that nothing leads to. Whatever edges are left lie on a cycle, or behind one.
fn has_cycle(edges: &Edges) -> bool {
    let (mut successors, mut incoming) = (HashMap::<usize, Vec<usize>>::new(), HashMap::<usize, usize>::new());
    for &(from, to) in edges {
        successors.entry(from).or_default().push(to);
        *incoming.entry(to).or_default() += 1;
    }
    let mut free: Vec<_> = successors.keys().copied().filter(|node| !incoming.contains_key(node)).collect();
    while let Some(node) = free.pop() {
        for next in successors.remove(&node).unwrap_or_default() {
            if *incoming.entry(next).and_modify(|count| *count -= 1).or_default() == 0 {
                free.push(next);
            }
        }
    }
    !successors.is_empty()
}

#[test]
fn read_committed_has_no_cycle_of_dependencies_but_does_have_read_skew() {
    let graph = Graph::record("READ COMMITTED");
    assert!(!has_cycle(&graph.dependencies));
    assert!(graph.breaks_snapshot_isolation());
}

#[test]
fn repeatable_read_is_snapshot_isolation_with_its_write_skew() {
    let graph = Graph::record("REPEATABLE READ");
    assert!(!graph.breaks_snapshot_isolation());
    assert!(has_cycle(&(&graph.dependencies | &graph.anti_dependencies)));
}

#[test]
fn serializable_has_no_cycle_at_all() {
    let graph = Graph::record("SERIALIZABLE");
    assert!(!graph.anti_dependencies.is_empty());
    assert!(!has_cycle(&(&graph.dependencies | &graph.anti_dependencies)));
}
