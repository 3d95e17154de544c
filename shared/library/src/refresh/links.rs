//! The `Link` header, by which a reply names its next page (RFC 8288).

use reqwest::header::{HeaderMap, LINK};

pub(super) fn next(headers: &HeaderMap) -> Option<String> {
    let values = headers.get_all(LINK).iter().filter_map(|value| value.to_str().ok());
    // An address may hold commas, so links are told apart by their brackets.
    let mut links = values.flat_map(|value| value.split('<')).filter_map(|it| it.split_once('>'));
    let (address, _) = links.find(|(_, parameters)| parameters.split([';', ',']).any(is_next))?;
    Some(address.to_owned())
}

fn is_next(parameter: &str) -> bool {
    parameter.split_once('=').is_some_and(|(name, relations)| {
        name.trim().eq_ignore_ascii_case("rel")
            && relations.split(['"', ' ']).any(|relation| relation.eq_ignore_ascii_case("next"))
    })
}
