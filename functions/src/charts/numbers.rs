//! Numbers as a person would write them.

use datablock_model::json;

/// To three digits, or a whole number if it has more.
pub(super) fn rounded(number: f64) -> String {
    let is_plain = (100.0..1e15).contains(&number.abs());
    grouped(if is_plain {
        number.round()
    } else {
        format!("{number:.2e}").parse().unwrap_or(number).clamp(f64::MIN, f64::MAX)
    })
}

/// With every digit, and commas between the thousands.
pub(super) fn grouped(number: f64) -> String {
    if number.abs() >= 1e15 {
        return format!("{number:e}");
    }
    let mut text = json::number(number + 0.0);
    let start = usize::from(text.starts_with('-'));
    let end = text.find(['.', 'e']).unwrap_or(text.len());
    (start + 1..end).rev().skip(2).step_by(3).for_each(|at| text.insert(at, ','));
    text
}

#[test]
fn numbers_are_rounded_as_a_person_would() {
    for (number, text) in [
        (5076.016, "5,076"),
        (-1234567.5, "-1,234,568"),
        (43.92, "43.9"),
        (0.012_345, "0.0123"),
        (-100.0, "-100"),
        (99.99, "100"),
        (0.0, "0"),
        (1.234e20, "1.23e20"),
    ] {
        assert_eq!(rounded(number), text);
    }
}
