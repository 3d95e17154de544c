//! List prices in US dollars, for estimates.

use datablock_store::Cost;

/// DynamoDB on demand, in us-east-1.
pub(crate) const WRITE_UNIT: f64 = 0.625 / 1e6;
pub(crate) const READ_UNIT: f64 = 0.125 / 1e6;
/// In the multi-region `nam5`. A single region costs about half.
pub(crate) const FIRESTORE_READ: f64 = 0.06 / 1e5;
/// Out of Google Cloud.
pub(crate) const EGRESS_BYTE: f64 = 0.12 / (1u64 << 30) as f64;

pub(crate) fn of(cost: Cost) -> f64 {
    cost.write_units * WRITE_UNIT + cost.read_units * READ_UNIT
}
