//! Connects COPY to the session and to the client.

use std::path::Path;

use spatedb_catalog::Relation;
use spatedb_copy::Progress;
use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_types::Encoding;

use crate::client::{Client, Severity};
use crate::connection::Connection;

impl Connection {
    pub(crate) fn run_copy_from(&mut self, statement: &ast::CopyFrom, client: &mut dyn Client) -> Result<u64> {
        self.begin_query()?;
        self.catalog.refresh(&self.engine);
        spatedb_copy::copy_from(self, client.copy(), statement)
    }

    pub(crate) fn run_copy_to(&mut self, statement: &ast::CopyTo, client: &mut dyn Client) -> Result<u64> {
        self.begin_query()?;
        self.catalog.refresh(&self.engine);
        spatedb_copy::copy_to(self, client.copy(), statement)
    }
}

impl spatedb_copy::Host for Connection {
    fn copy_notice(&mut self, notice: Error) {
        self.notices.push((Severity::Notice, notice));
    }

    fn require_writable(&self, command: &str) -> Result<()> {
        self.transaction.require_writable(command)
    }

    fn is_new_table(&self, table: &Relation) -> bool {
        let before = self.catalog.as_of(self.transaction.catalog_savepoint());
        before.relation(table.oid).is_none_or(|old| old.storage_id() != table.storage_id())
    }

    fn file_directory(&self) -> &Path {
        Path::new(self.settings.get("data_directory").text())
    }

    fn client_encoding(&self) -> Encoding {
        self.effective.encoding
    }

    fn report_copy_progress(&mut self, progress: Option<Progress>) {
        self.backend().activity.lock().copy = progress;
    }
}
