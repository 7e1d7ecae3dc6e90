//! psql's connection flags.

use clap::{ArgAction, Args};

use crate::config::{Config, Prompt};
use crate::{Result, conninfo};

// As in psql, `-h` is the host, so help has only its long flag.
#[derive(Args, Clone, Default)]
#[command(disable_help_flag = true, next_help_heading = "Connection")]
pub struct ConnectArgs {
    /// The database, a postgresql:// URL, or settings such as "host=db sslmode=require" [env: PGDATABASE]
    #[arg(short, long, value_name = "NAME|URL")]
    dbname: Option<String>,
    /// The server's host, or the directory of its socket [env: PGHOST]
    #[arg(short, long)]
    host: Option<String>,
    /// The server's port [env: PGPORT] [default: 5432]
    #[arg(short, long)]
    port: Option<String>,
    /// The user to log in as [env: PGUSER]
    #[arg(short = 'U', long, value_name = "NAME")]
    username: Option<String>,
    /// Never ask for a password
    #[arg(short = 'w', long)]
    no_password: bool,
    /// Ask for a password before connecting
    #[arg(short = 'W', long, conflicts_with = "no_password")]
    password: bool,
    /// Print help
    #[arg(long, action = ArgAction::Help, help_heading = None)]
    help: Option<bool>,
}

impl ConnectArgs {
    /// As in psql, what a URL says wins over the other flags.
    pub fn config(&self) -> Result<Config> {
        let flags = [("host", &self.host), ("port", &self.port), ("user", &self.username)];
        let mut settings: Vec<_> =
            flags.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value.clone()?))).collect();
        settings.extend(conninfo::parse(self.dbname.as_deref().unwrap_or_default())?);
        let mut config = Config::complete(settings)?;
        config.prompt = match (self.no_password, self.password) {
            (true, _) => Prompt::Never,
            (_, true) => Prompt::First,
            _ => Prompt::IfNeeded,
        };
        Ok(config)
    }
}
