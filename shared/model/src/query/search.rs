//! Finding the rows that hold some words.

use memchr::memmem::Finder;

use crate::deadline::Deadline;
use crate::error::Result;
use crate::typed::{Cell, Reading, TypedColumn, fold};

/// Keeps the rows in which each word is in one of the columns. A word is in a cell if it is part of
/// its text, or is another spelling of its number or date, as `1204` is of `1,204`.
pub(super) fn retain_matches(
    rows: &mut Vec<usize>,
    search: &str,
    columns: &[&TypedColumn],
    deadline: Deadline,
) -> Result<()> {
    let words: Vec<&str> = search.split_whitespace().collect();
    let finders: Vec<_> = words.iter().map(|word| Finder::new(&fold(word)).into_owned()).collect();
    // For each row, a bit for each word that is still to be found.
    let mut lacking = vec![(1_u64 << words.len()) - 1; rows.len()];
    for column in columns {
        let reading = column.reading();
        let meant = |word: &&str| {
            reading.fitting(&Cell::Text((*word).into())).filter(|_| reading != Reading::Text)
        };
        let values: Vec<_> = words.iter().map(meant).collect();
        let has_values = values.iter().any(Option::is_some);
        for (turn, (&row, lacking)) in
            rows.iter().zip(&mut lacking).filter(|(_, it)| **it != 0).enumerate()
        {
            deadline.check_at(turn)?;
            let cell = column.cell(row);
            let (text, value) =
                (fold(cell.text()), has_values.then(|| reading.fitting(&cell)).flatten());
            for (bit, (finder, meant)) in finders.iter().zip(&values).enumerate() {
                let is_found =
                    finder.find(text.as_bytes()).is_some() || value.is_some() && value == *meant;
                *lacking &= !(u64::from(is_found) << bit);
            }
        }
    }
    let mut lacking = lacking.into_iter();
    rows.retain(|_| lacking.next() == Some(0));
    Ok(())
}
