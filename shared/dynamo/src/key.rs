//! The keys of items, and ranges of them.

use std::fmt;

/// A sort key is the kind of its item, and may go on with `#` and a suffix.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

/// The items of one partition whose sort keys start with this key's.
#[derive(Debug, Clone)]
pub struct Range(pub Key);

impl Key {
    pub fn kind(&self) -> &str {
        self.sort.split('#').next().unwrap_or_default()
    }

    pub fn suffix(&self) -> &str {
        self.sort.split_once('#').map_or("", |(_, suffix)| suffix)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.partition, self.sort)
    }
}
