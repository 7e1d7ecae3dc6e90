//! The PostgreSQL wire protocol and its connections.
