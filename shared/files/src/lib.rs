//! Reading and writing users' files. Bytes come in and a grid goes out, with no I/O.

pub mod csv;
pub mod nested;
pub mod text;
