//! Tests of the real program, from outside.

mod command_line;
mod concurrency;
mod history;
mod process;
mod protocol;
