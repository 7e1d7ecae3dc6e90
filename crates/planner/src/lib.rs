//! Turns bound queries into plans.
