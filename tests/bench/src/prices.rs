//! US dollars in us-east-1, at the first tier and before free allowances.

pub(crate) const GB: f64 = 1024.0 * 1024.0 * 1024.0;

pub(crate) const READ_UNIT: f64 = 0.125 / 1e6;
pub(crate) const WRITE_UNIT: f64 = 0.625 / 1e6;
pub(crate) const STORED_GB_MONTH: f64 = 0.25;
pub(crate) const BACKUP_GB_MONTH: f64 = 0.20;
pub(crate) const GATEWAY_REQUEST: f64 = 1.0 / 1e6;
pub(crate) const SOCKET_MESSAGE: f64 = 1.0 / 1e6;
pub(crate) const SOCKET_MINUTE: f64 = 0.25 / 1e6;
pub(crate) const LAMBDA_REQUEST: f64 = 0.20 / 1e6;
/// On arm64.
pub(crate) const LAMBDA_GB_SECOND: f64 = 0.000_013_333_4;
pub(crate) const TRANSFER_GB: f64 = 0.09;
/// Taken in, and kept for a month.
pub(crate) const LOG_GB: f64 = 0.50 + 0.03;

pub(crate) fn database(read_units: f64, write_units: f64) -> f64 {
    read_units * READ_UNIT + write_units * WRITE_UNIT
}
