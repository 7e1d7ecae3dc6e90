//! Tests of the real program, from outside.

mod check;
mod client;
mod command_line;
mod concurrency;
mod history;
mod loads;
mod monitoring;
mod process;
mod protocol;
