//! Tests of the real program, from outside.

mod check;
mod client;
mod command_line;
mod concurrency;
mod configuration;
mod copies;
mod disturbance;
mod formats;
mod history;
mod hostile;
mod interrupts;
mod load_command;
mod loads;
mod logins;
mod memory;
mod monitoring;
mod neighbours;
mod pauses;
mod process;
mod protocol;
mod upserts;
mod views;
