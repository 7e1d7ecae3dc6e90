//! SQL sessions: statements, transactions and settings.
