//! A client with no socket.

use std::sync::Arc;

use spatedb_error::{Error, Result};
use spatedb_sql::{
    Client, Cluster, Column, CommandTag, Connection, CopyClient, Encoding, Formats, Login, Row, SessionHandle,
    Severity, Waker,
};

pub struct Session(pub Connection);

impl Session {
    pub fn open(cluster: &Cluster) -> Result<Self> {
        let login = Login { user: "postgres".into(), database: "postgres".into(), ..Login::default() };
        cluster.connect(login, Arc::new(Exchange::default())).map(Self)
    }

    /// The rows, with `|` between their values, once a real client could have been shown them.
    pub fn run(&mut self, sql: &str) -> Result<Vec<String>> {
        self.run_with(sql, String::new())
    }

    /// The same, with the data for a `COPY`.
    pub fn run_with(&mut self, sql: &str, input: String) -> Result<Vec<String>> {
        let rows = self.execute(sql, input)?;
        self.handle().await_durable(&|| false)?;
        Ok(rows)
    }

    pub fn handle(&self) -> SessionHandle {
        self.0.handle()
    }

    /// Stops where a server would wait for the log before it replied.
    pub fn execute(&mut self, sql: &str, input: String) -> Result<Vec<String>> {
        let mut exchange = Exchange { input, output: Vec::new() };
        if let Err(failure) = self.0.query(sql.as_bytes(), &mut exchange) {
            self.0.abort(&mut exchange)?;
            return Err(failure.error.context(sql.to_owned()));
        }
        self.0.report(&mut exchange);
        let output = String::from_utf8(exchange.output).expect("rows are text");
        Ok(output.split_terminator('\0').map(String::from).collect())
    }
}

#[derive(Default)]
pub struct Exchange {
    input: String,
    /// Each row ends with a zero byte.
    pub output: Vec<u8>,
}

impl Client for Exchange {
    fn row(&mut self, row: &Row<'_>) -> Result<()> {
        for column in 0..row.width() {
            self.output.extend((column > 0).then_some(b'|'));
            row.write(column, &mut self.output)?;
        }
        self.output.push(0);
        Ok(())
    }

    fn notice(&mut self, _: Severity, _: &Error) -> Result<()> {
        Ok(())
    }

    fn copy(&mut self) -> &mut dyn CopyClient {
        self
    }

    fn describe(&mut self, _: &[Column], _: Formats<'_>) {}
    fn complete(&mut self, _: CommandTag, _: bool) {}
    fn empty(&mut self) {}
    fn suspended(&mut self) {}
    fn setting_changed(&mut self, _: &str, _: &str) {}
    fn set_encoding(&mut self, _: Encoding) {}
    fn notification(&mut self, _: u32, _: &str, _: &str) {}
}

impl CopyClient for Exchange {
    fn begin_copy_in(&mut self, _: bool, _: usize) -> Result<()> {
        Ok(())
    }

    fn read_copy_data(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        let input = std::mem::take(&mut self.input);
        into.extend(input.bytes());
        Ok(!input.is_empty())
    }

    fn begin_copy_out(&mut self, _: bool, _: usize) -> Result<()> {
        Err(Error::unsupported("COPY TO"))
    }

    fn write_copy_data(&mut self, _: &[u8]) -> Result<()> {
        Err(Error::unsupported("COPY TO"))
    }

    fn end_copy_out(&mut self) -> Result<()> {
        Err(Error::unsupported("COPY TO"))
    }
}

impl Waker for Exchange {
    fn wake(&self) {}
    fn hang_up(&self) {}
}
