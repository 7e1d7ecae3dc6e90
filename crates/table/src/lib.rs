//! Typed rows and indexes over the engine.
