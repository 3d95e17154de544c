//! Who may see and change what: the rules, and every kind of caller.

mod credentials;
mod leaks;
mod matrix;
mod pool;
mod rules;
