//! How a JSON reply says that it is one page of several.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::settings::bare_name;

/// The fields that APIs use for it, by their bare names.
const MARKERS: [&str; 13] = [
    "exceededtransferlimit",
    "hasmore",
    "hasnext",
    "hasnextpage",
    "next",
    "nextcursor",
    "nextlink",
    "nextpage",
    "nextpagetoken",
    "nextpageurl",
    "nexttoken",
    "nexturl",
    "odatanextlink",
];
/// The objects in which APIs gather those fields.
const ENVELOPES: [&str; 6] = ["info", "links", "meta", "pageinfo", "pagination", "paging"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum NextPage {
    /// Its address, which may be relative.
    At(String),
    /// This field says that there is one, by a flag, a number or a cursor.
    Unaddressed(String),
}

pub(super) type Fields<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Deserialize)]
struct Link {
    rel: Option<String>,
    #[serde(alias = "url")]
    href: String,
}

/// Looks in the objects that enclose the rows.
pub(super) fn next_page(enclosing: &[Fields]) -> Option<NextPage> {
    let outer = enclosing.iter().flatten();
    let envelopes = outer.clone().filter(|(name, _)| ENVELOPES.contains(&bare_name(name).as_str()));
    let envelopes: Vec<&str> = envelopes.map(|(_, envelope)| envelope.get()).collect();
    let inner: Vec<Fields> =
        envelopes.iter().filter_map(|it| serde_json::from_str(it).ok()).collect();
    let markers: Vec<(&String, &str)> = outer
        .chain(inner.iter().flatten())
        .filter(|(name, _)| MARKERS.contains(&bare_name(name).as_str()))
        .map(|(name, value)| (name, value.get()))
        .collect();
    // `has_more: false` overrules a cursor that is always there.
    if markers.iter().any(|(_, value)| *value == "false") {
        return None;
    }
    let lists = envelopes.iter().filter_map(|it| serde_json::from_str::<Vec<Link>>(it).ok());
    let listed = lists.flatten().find(|link| link.rel.as_deref() == Some("next"));
    let address = markers.iter().find_map(|(_, value)| address(value));
    address.or(listed.map(|link| link.href)).map(NextPage::At).or_else(|| {
        let (name, _) = markers.iter().find(|(_, value)| is_set(value))?;
        Some(NextPage::Unaddressed((*name).clone()))
    })
}

fn address(json: &str) -> Option<String> {
    let link = || serde_json::from_str::<Link>(json).ok().map(|link| link.href);
    let text = serde_json::from_str::<String>(json).ok().or_else(link)?;
    text.contains(['/', '?', '.']).then_some(text)
}

fn is_set(json: &str) -> bool {
    match serde_json::from_str::<Fields>(json) {
        Ok(fields) => fields.values().any(|value| value.get() != "null"),
        Err(_) => !matches!(json, "null" | "0" | "\"\"" | "[]"),
    }
}
