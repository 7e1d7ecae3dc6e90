//! The SpateDB command line.

fn main() {}
