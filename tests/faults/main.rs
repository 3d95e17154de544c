//! The promises of `docs/durability.md`, under the faults that an emulator hides.

mod auditing;
mod batches;
mod bursts;
mod folding;
mod histories;
mod kills;
mod loops;
mod mirror;
mod model;
mod pushing;
mod races;
mod sequences;
mod sharing;
mod simulation;
