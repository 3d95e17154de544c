//! What a deployment relies on. The built binaries and SAM are tested in `tests/deploy`.

mod callers;
mod large_replies;
mod local_table;
mod rate_limit;
mod rolling;
mod rollout;
mod sizes;
