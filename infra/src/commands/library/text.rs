//! The library's reports, for people.

use std::fmt::Display;

use datablock_library::refresh::Checked;
use datablock_library::{
    Comparison, DatasetState, Diff, Followers, History, Listing, Outcome, Receipt, Summary,
};
use datablock_model::time::rfc3339;
use serde::Serialize;
use serde_json::json;

use crate::commands::report;

#[derive(Serialize)]
pub(super) struct Listed {
    #[serde(flatten)]
    pub summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub followers: Option<Followers>,
}

pub(super) fn library(datasets: &[Listed], states: &[DatasetState], missing: &[String]) -> String {
    let row = |Listed { summary, followers }: &Listed| {
        let check = summary.last_check.as_ref();
        vec![
            summary.name.clone(),
            or_dash(summary.version),
            summary.rows.to_string(),
            or_dash(summary.changed_at.map(rfc3339)),
            or_dash(summary.source.as_ref().map(|source| source.every)),
            or_dash(check.map(|check| rfc3339(check.at))),
            or_dash(check.map(|check| word(&check.outcome))),
            flags(summary),
            followers.map(|followers| format!("followed by {followers}")).unwrap_or_default(),
        ]
    };
    let header = ["NAME", "VERSION", "ROWS", "CHANGED", "EVERY", "CHECKED", "RESULT", "", ""];
    let listing = match datasets {
        [] => "The library is empty.".to_owned(),
        _ => table(&header, datasets.iter().map(row)),
    };
    let unknown =
        missing.iter().map(|name| format!("The manifest names {name:?}, which is no dataset."));
    let notes: Vec<_> =
        states.iter().flat_map(DatasetState::describe_troubles).chain(unknown).collect();
    if notes.is_empty() { listing } else { format!("{listing}\n\n{}", notes.join("\n")) }
}

pub(super) fn summary(summary: &Summary) -> String {
    let name = &summary.name;
    let mut lines = vec![match summary.version.zip(summary.changed_at) {
        Some((version, at)) => {
            format!(
                "{name:?} is at version {version}, with {} from {}.",
                count(summary.rows, "row"),
                rfc3339(at)
            )
        }
        None => format!("{name:?} has no version yet."),
    }];
    match &summary.source {
        _ if summary.retired => lines.push("It is retired.".to_owned()),
        Some(source) if source.is_pushed() => {
            lines.push(format!("It expects a push every {}.", source.every))
        }
        Some(source) => lines
            .push(format!("It is checked every {}, or now by `library refresh`.", source.every)),
        None => {}
    }
    lines.extend(
        summary.draft.iter().map(|draft| format!("A draft waits for review. {}", draft.reason)),
    );
    lines.join("\n")
}

pub(super) fn history(history: &History) -> String {
    let draft = history.summary.draft.iter().map(|draft| {
        let (rows, content) = (draft.rows.to_string(), draft.content.to_string());
        vec![
            "draft".to_owned(),
            "-".to_owned(),
            rfc3339(draft.as_of),
            rows,
            "-".to_owned(),
            content,
        ]
    });
    let versions = history.versions.iter().map(|version| {
        vec![
            version.number.to_string(),
            rfc3339(version.published_at),
            rfc3339(version.as_of),
            version.rows.to_string(),
            word(&version.origin),
            version.content.to_string(),
            version.note.clone().unwrap_or_default(),
        ]
    });
    let header = ["VERSION", "PUBLISHED", "ROWS FROM", "ROWS", "BY", "CONTENT", "NOTE"];
    let (about, table) = (summary(&history.summary), table(&header, draft.chain(versions)));
    format!("{about}\nIt is followed by {}.\n\n{table}", history.followers)
}

/// A diff, and what else a draft would publish.
pub(super) fn comparison(comparison: &Comparison) -> String {
    let mut lines = vec![diff(&comparison.diff)];
    if let Some(draft) = &comparison.draft {
        let Listing { description, doc_url, category } = &draft.listing;
        for (what, text) in
            [("description", description), ("link", doc_url), ("category", category)]
        {
            lines.extend(text.iter().map(|text| format!("Its {what} becomes {text:?}.")));
        }
    }
    lines.join("\n")
}

fn diff(diff: &Diff) -> String {
    let Diff { added, removed, changed, .. } = diff;
    let mut lines = vec![changes(diff)];
    if !diff.columns_changed.is_empty() {
        lines.push(format!("Cells changed in {}.", names(&diff.columns_changed)));
    }
    lines.extend(added.samples.iter().map(|row| format!("+ {}", json!(row))));
    lines.extend(removed.samples.iter().map(|row| format!("- {}", json!(row))));
    lines.extend(
        changed
            .samples
            .iter()
            .map(|row| format!("< {}\n> {}", json!(row.before), json!(row.after))),
    );
    lines.join("\n")
}

/// A diff in one line.
pub(super) fn changes(diff: &Diff) -> String {
    let (added, removed, changed) = (diff.added.count, diff.removed.count, diff.changed.count);
    let order = if diff.reordered { ", in another order" } else { "" };
    let mut line = format!(
        "Rows: {added} added, {removed} removed, {changed} changed, {} the same{order}.",
        diff.unchanged
    );
    for (verb, columns) in [("added", &diff.columns_added), ("removed", &diff.columns_removed)] {
        if !columns.is_empty() {
            line += &format!(" Columns {verb}: {}.", names(columns));
        }
    }
    line
}

pub(super) fn receipt(name: &str, receipt: &Receipt) -> String {
    let version = receipt.version.unwrap_or(0);
    match (&receipt.preview, receipt.outcome) {
        (Some(preview), _) => {
            let followed = || format!("{name:?} is followed by {}.", preview.followers);
            let effect = preview.loss.clone().unwrap_or_else(followed);
            format!("{}\n{effect} Nothing was written.", diff(&preview.diff))
        }
        (None, Outcome::Updated) => format!("{name:?} is now at version {version}."),
        (None, Outcome::Available) => {
            format!("{name:?} has a draft, which waits for `library approve`.")
        }
        (None, _) => format!("The rows are not new. {name:?} stays at version {version}."),
    }
}

pub(super) fn checks(checks: &[Checked]) -> String {
    let row = |checked: &Checked| vec![checked.name.clone(), word(&checked.check.outcome)];
    if checks.is_empty() {
        "Nothing is due.".to_owned()
    } else {
        table(&["NAME", "RESULT"], checks.iter().map(row))
    }
}

pub(super) fn names(names: &[String]) -> String {
    names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")
}

pub(super) fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// A variant's name, as the JSON has it.
pub(super) fn word(variant: &impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().to_owned()
}

fn flags(summary: &Summary) -> String {
    let flags = [
        (summary.retired, "retired"),
        (summary.overdue, "overdue"),
        (summary.draft.is_some(), "draft"),
    ];
    flags.iter().filter(|(holds, _)| *holds).map(|(_, flag)| *flag).collect::<Vec<_>>().join(", ")
}

fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let header = header.iter().map(|&title| title.to_owned()).collect();
    report::table(std::iter::once(header).chain(rows)).trim_fmt()
}
