//! One way to reach a server.

use std::sync::Arc;
use std::time::Duration;

use rustls::ClientConfig;

use crate::stream::{Server, Stream};
use crate::wire::Wire;
use crate::{Error, Result, tls};

/// One way to reach one server. A cancel request takes the same way as the connection that it is for.
#[derive(Clone)]
pub struct Route {
    pub server: Server,
    pub tls: Option<Arc<ClientConfig>>,
    pub needs_tls: bool,
    pub timeout: Option<Duration>,
}

impl Route {
    pub fn open(&self) -> Result<Wire> {
        let server = &self.server;
        let failed = |cause| Error::cannot_connect(format!("could not connect to {server}: {cause}"));
        let dialled = server.dial(self.timeout).map_err(|cause| failed(cause).hint("Is the server running there?"))?;
        let stream = match (dialled, &self.tls) {
            (Stream::Tcp(socket), Some(tls)) => tls::negotiate(socket, &server.host, tls.clone()).map_err(failed)?,
            (plain, _) => plain,
        };
        if self.needs_tls && matches!(stream, Stream::Tcp(_)) {
            return Err(Error::cannot_connect(format!("{server} does not offer TLS, which sslmode requires")));
        }
        Ok(Wire::new(stream))
    }
}
