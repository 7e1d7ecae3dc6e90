//! `spatedb load`: turns files as people save them into the strict stream that COPY wants, in one transaction.
//!
//! 1. [`input`] finds each file's compression, encoding, format and layout, and reads it as records.
//! 2. [`value`] notes *facts* about each value: that it is a number, that its comma can only be a decimal mark.
//! 3. [`plan`] decides from the facts which column a field goes to, its type, and how its values are spelled.
//! 4. [`encode`] rewrites a record by the plan, and [`transfer`] sends it.
//!
//! The first plan rests on the first rows. Facts are still gathered while loading, and if a late one changes the plan
//! the transaction is rolled back, all the input is surveyed, and the load starts again. So the result is always that
//! of a plan made from every row, and most files are read once.

mod command;
mod console;
mod encode;
mod facts;
mod failure;
mod input;
mod journal;
mod names;
mod options;
mod plan;
mod preview;
mod survey;
mod table;
mod transfer;
mod value;

pub use command::run;
pub use failure::exit_code;
pub use options::Options;
