//! Bound queries and expressions.
