//! Backups, archives and standbys of the real engine, on simulated disks.
//!
//! The work and its judge are the engine's own: random histories of updates, splits, large values, loads, savepoints and
//! DDL. `SPATEDB_CRASH_POINTS` sets how many faults the random tests plant, and `SPATEDB_SEED` where they start.

#[path = "../../../engine/tests/engine/history.rs"]
pub mod history;
#[path = "../../../engine/tests/engine/rig.rs"]
pub mod rig;

mod archive;
mod backup;
mod site;
mod standby;
mod syncs;
