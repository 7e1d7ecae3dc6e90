//! Reaching a server that is to be copied.

use std::time::Duration;

use spatedb_client::{Config, Connection};
use spatedb_error::{Error, Result, SqlState};
use spatedb_replication::{Link, PATIENCE};

struct ServerLink {
    connection: Connection,
    patience: Option<Duration>,
}

pub fn connect(config: &Config) -> Result<Box<dyn Link>> {
    let mut config = config.clone();
    config.set_parameter("replication", "true");
    if config.get("connect_timeout").is_none() {
        config.set("connect_timeout", &PATIENCE.as_secs().to_string())?;
    }
    let connection = config.connect()?;
    if !connection.parameter("server_version").is_some_and(|version| version.contains("SpateDB")) {
        return Err(Error::new(SqlState::FEATURE_NOT_SUPPORTED, "cannot copy a server that is not SpateDB")
            .hint("Move its data with pg_dump."));
    }
    Ok(Box::new(ServerLink { connection, patience: None }))
}

impl Link for ServerLink {
    fn request(
        &mut self,
        request: &str,
        patience: Option<Duration>,
        receive: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        if std::mem::replace(&mut self.patience, patience) != patience {
            self.connection.set_timeout(patience)?;
        }
        let mut answer = self.connection.copy_out(request)?;
        while let Some(message) = answer.receive()? {
            receive(message)?;
        }
        Ok(())
    }
}
