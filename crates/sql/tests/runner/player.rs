//! Takes a script's steps on its connections.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::Duration;

use spatedb_testclient::{Body, Client, Reply};

use crate::script::{Step, next_step};
use crate::transcript::{RowOrder, Transcript};

const LEVELS: [&str; 3] = ["read committed", "repeatable read", "serializable"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    Spate,
    Postgres,
}

/// What the script says of its next statement.
#[derive(Clone, Copy, Default)]
enum Expectation {
    #[default]
    Answers,
    Blocks,
    Refused,
}

pub struct Player<'a> {
    address: SocketAddr,
    database: &'a str,
    product: Product,
    /// Watches for lock waits.
    observer: &'a mut Client,
    connections: HashMap<&'a str, Client>,
    current: &'a str,
    /// The default isolation level of new connections.
    level: &'static str,
    expectation: Expectation,
    transcript: Transcript,
}

impl<'a> Player<'a> {
    pub fn new(address: SocketAddr, database: &'a str, product: Product, observer: &'a mut Client) -> Self {
        let (connections, expectation, transcript) = Default::default();
        Self {
            address,
            database,
            product,
            observer,
            connections,
            current: "main",
            level: LEVELS[0],
            expectation,
            transcript,
        }
    }

    pub fn play(mut self, script: &'a str) -> String {
        self.take_steps(script);
        self.transcript.finish()
    }

    fn take_steps(&mut self, mut script: &'a str) {
        while let Some((echo, step)) = next_step(&mut script) {
            self.transcript.echo(echo);
            match step {
                Step::Remark => {}
                Step::Command { name: "levels", .. } => return self.at_each_level(script),
                Step::Command { name, arguments } => self.command(name, arguments),
                Step::Statement { sql, copy_data } => self.statement(sql, copy_data),
            }
        }
    }

    fn at_each_level(&mut self, script: &'a str) {
        for level in LEVELS {
            self.connections.clear();
            (self.current, self.level) = ("main", level);
            self.transcript.line(format_args!("==== {level}"));
            self.take_steps(script);
        }
    }

    fn client(&mut self) -> &mut Client {
        self.connections.entry(self.current).or_insert_with(|| {
            let parameters = [
                ("user", "postgres"),
                ("database", self.database),
                ("TimeZone", "UTC"),
                ("default_transaction_isolation", self.level),
            ];
            Client::connect_with(self.address, &parameters).expect("the server lets us in")
        })
    }

    fn statement(&mut self, sql: &str, copy_data: &str) {
        match std::mem::take(&mut self.expectation) {
            Expectation::Answers => {
                self.client().send_query(sql);
                self.show_answer(RowOrder::of(sql), copy_data);
            }
            Expectation::Blocks => {
                self.client().send_query(sql);
                self.await_blocking();
            }
            Expectation::Refused if self.product == Product::Postgres => {}
            Expectation::Refused => match self.client().query(sql) {
                Err(report) if report.state() == "0A000" => {}
                other => self.transcript.line(format_args!("was not refused: {other:?}")),
            },
        }
    }

    fn show_answer(&mut self, order: RowOrder, copy_data: &str) {
        let (client, mut replies) = (self.client(), Vec::new());
        while !replies.last().is_some_and(Reply::ends_cycle) {
            match client.receive() {
                Reply::CopyIn => {
                    // Small pieces, so that rows and characters straddle messages.
                    copy_data.as_bytes().chunks(7).for_each(|piece| client.send(b'd', Body::default().bytes(piece)));
                    client.send(b'c', Body::default());
                }
                reply => replies.push(reply),
            }
        }
        // How far a result got before its error depends on the plan.
        let finished = replies.iter().rposition(|reply| matches!(reply, Reply::Complete(_)));
        for (position, reply) in replies.into_iter().enumerate() {
            match reply {
                Reply::Columns(_) | Reply::Row(_) | Reply::CopyData(_) if Some(position) > finished => {}
                Reply::Ready(_) => {}
                Reply::Closed => {
                    self.connections.remove(self.current);
                    self.transcript.reply(Reply::Closed, order);
                }
                reply => self.transcript.reply(reply, order),
            }
        }
    }

    fn await_blocking(&mut self) {
        let question = format!("SELECT pg_blocking_pids({})", self.client().process_id);
        for _ in 0..5000 {
            if self.observer.run(&question) != ["{}"] {
                return;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        self.transcript.line("did not block");
    }

    fn command(&mut self, name: &str, arguments: &'a str) {
        match name {
            "ours" => {}
            "verbose" => self.transcript.verbose = true,
            "refused" => self.expectation = Expectation::Refused,
            "blocks" => self.expectation = Expectation::Blocks,
            "on" => self.current = arguments,
            "resume" => self.show_answer(RowOrder::Sorted, ""),
            "cancel" => self.client().cancel(),
            "sync" => {
                self.client().send(b'S', Body::default());
                self.client()
                    .until_ready()
                    .into_iter()
                    .for_each(|reply| self.transcript.reply(reply, RowOrder::AsSent));
            }
            "flush" => {
                self.client().send(b'H', Body::default());
                for _ in 0..number(arguments) {
                    let reply = self.client().receive();
                    self.transcript.reply(reply, RowOrder::AsSent);
                }
            }
            _ => {
                let (kind, body) = message(name, arguments);
                self.client().send(kind, body);
            }
        }
    }
}

fn message(command: &str, arguments: &str) -> (u8, Body) {
    let (words, tail) = arguments.split_once(" :").unwrap_or((arguments, ""));
    let words: Vec<_> = words.split_whitespace().map(|word| if word == "-" { "" } else { word }).collect();
    let body = Body::default();
    match (command, words.as_slice()) {
        ("parse", [name, types @ ..]) => {
            (b'P', list(body.string(name).string(tail.trim()), types, |body, oid| body.int32(number(oid))))
        }
        ("bind", [portal, statement, values @ ..]) => {
            let body =
                list(body.string(portal).string(statement), values, |body, v| body.int16(v.starts_with("0x").into()));
            let formats: Vec<_> = tail.split_whitespace().collect();
            (b'B', list(list(body, values, value), &formats, |body, format| body.int16(number(format) as i16)))
        }
        ("describe", [kind, name]) => (b'D', body.bytes(kind.as_bytes()).string(name)),
        ("close", [kind, name]) => (b'C', body.bytes(kind.as_bytes()).string(name)),
        ("execute", [portal, rows @ ..]) => {
            (b'E', body.string(portal).int32(rows.first().map_or(0, |rows| number(rows))))
        }
        _ => panic!("unknown command \\{command} {arguments}"),
    }
}

fn list(body: Body, words: &[&str], item: fn(Body, &str) -> Body) -> Body {
    words.iter().fold(body.int16(words.len() as i16), |body, word| item(body, word))
}

fn value(body: Body, word: &str) -> Body {
    let byte = |digits: &str| u8::from_str_radix(digits, 16).expect("two hexadecimal digits");
    let bytes = match word.strip_prefix("0x") {
        Some(digits) => (0..digits.len()).step_by(2).map(|at| byte(&digits[at..at + 2])).collect(),
        None if word == "null" => return body.int32(-1),
        None => word.as_bytes().to_vec(),
    };
    body.int32(bytes.len() as i32).bytes(&bytes)
}

fn number(word: &str) -> i32 {
    word.parse().expect("a number")
}
