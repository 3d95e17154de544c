//! Adding to a stored number.

use super::print;

/// Whole numbers are added exactly. A sum that would round a whole number is refused, with words
/// that can follow the value's name.
pub fn sum(old: &str, by: &str) -> Result<String, &'static str> {
    let whole = |text: &str| text.parse::<i128>().ok();
    if let Some((old, by)) = whole(old).zip(whole(by)) {
        return print::whole_number(old + by).ok_or("would be too long to keep every digit");
    }
    let is_long = |whole: i128| whole.unsigned_abs() >= 1 << f64::MANTISSA_DIGITS;
    if [old, by].into_iter().filter_map(whole).any(is_long) {
        return Err("cannot take that increment without losing digits");
    }
    let sum = old.parse::<f64>().ok().zip(by.parse::<f64>().ok()).map(|(old, by)| old + by);
    let sum = sum.filter(|sum| sum.is_finite());
    sum.map(print::number).ok_or("is not a number, or the sum is too large")
}
