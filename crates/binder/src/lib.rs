//! Name and type resolution.
