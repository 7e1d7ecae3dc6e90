//! The engine through its public interface, on the simulated disk.

mod faults;
mod history;
mod locks;
mod model;
mod rig;
mod serializable;
mod space;
