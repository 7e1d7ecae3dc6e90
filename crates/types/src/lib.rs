//! SQL values, their text and binary forms, operators and functions.
