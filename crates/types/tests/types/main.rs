//! Properties that hold across all types. What each function answers is tested in SQL, by the `spatedb-sql` crate.

mod converters;
mod forms;
mod resolution;
mod samples;
