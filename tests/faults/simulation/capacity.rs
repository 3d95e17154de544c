//! What calls cost, and the limit of each partition, by DynamoDB's documented rules. It shares no
//! code with the product's own meter.

use std::collections::HashMap;

use serde_json::Value;
use tokio::time::Instant;

const INDEX_KEYS: [&str; 3] = ["facet", "source", "due"];

/// One kind of unit. Each partition earns them at a steady rate, and can save up one second's worth.
pub(super) struct Capacity {
    a_second: f64,
    balances: HashMap<String, (f64, Instant)>,
    pub spent: f64,
}

impl Capacity {
    pub(super) fn of_writes() -> Self {
        Self { a_second: 1_000.0, balances: HashMap::new(), spent: 0.0 }
    }

    pub(super) fn of_reads() -> Self {
        Self { a_second: 3_000.0, ..Self::of_writes() }
    }

    /// A call that needs more than a second's worth gets it from a partition that is at rest.
    pub(super) fn has(&mut self, partition: &str, units: f64) -> bool {
        let most = self.a_second;
        *self.balance(partition) >= units.min(most)
    }

    pub(super) fn spend(&mut self, partition: &str, units: f64) {
        *self.balance(partition) -= units;
        self.spent += units;
    }

    fn balance(&mut self, partition: &str) -> &mut f64 {
        let full = (self.a_second, Instant::now());
        let (balance, since) = self.balances.entry(partition.to_owned()).or_insert(full);
        *balance = (*balance + since.elapsed().as_secs_f64() * self.a_second).min(self.a_second);
        *since = Instant::now();
        balance
    }
}

/// The larger of the item before and after. Either may be `null`.
pub(super) fn write_units(before: &Value, after: &Value) -> f64 {
    item_bytes(before).max(item_bytes(after)).div_ceil(1024).max(1) as f64
}

/// An index pays to remove an entry, and to add one.
pub(super) fn index_units(before: &Value, after: &Value) -> f64 {
    let changed = INDEX_KEYS.into_iter().filter(|key| before[key] != after[key]);
    changed.flat_map(|key| [&before[key], &after[key]]).filter(|key| !key.is_null()).count() as f64
}

pub(super) fn read_units<'a>(items: impl IntoIterator<Item = &'a Value>) -> f64 {
    items.into_iter().map(item_bytes).sum::<usize>().div_ceil(4096).max(1) as f64
}

fn item_bytes(item: &Value) -> usize {
    item.as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| name.len() + value_bytes(value))
        .sum()
}

fn value_bytes(value: &Value) -> usize {
    let (kind, inner) = value.as_object().and_then(|tagged| tagged.iter().next()).unwrap();
    match (kind.as_str(), inner) {
        ("S", Value::String(text)) => text.len(),
        ("B", Value::String(base64)) => base64.trim_end_matches('=').len() * 3 / 4,
        ("N", Value::String(digits)) => digits.len().div_ceil(2) + 1,
        ("L", Value::Array(list)) => 3 + list.len() + list.iter().map(value_bytes).sum::<usize>(),
        ("M", Value::Object(map)) => 3 + map.len() + item_bytes(inner),
        _ => 1,
    }
}
