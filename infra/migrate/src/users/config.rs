//! A project's password hash parameters, as Firebase's console shows them or as JSON.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use datablock_files::text;
use datablock_sign_in::HashConfig;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub fn read_hash_config(path: &Path) -> Result<HashConfig> {
    let read = || parse(&text::decode(&std::fs::read(path)?)?);
    read().with_context(|| format!("Cannot read the hash config {}", path.display()))
}

/// Firebase writes both of base64's alphabets.
pub(super) fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64.decode(text.replace('-', "+").replace('_', "/")).ok()
}

/// Either form is names and values between punctuation. Google's API spells the names otherwise.
fn parse(text: &str) -> Result<HashConfig> {
    let text = text.replace("\\/", "/").replace("\\u003d", "=");
    let pairs = text.split([',', '\n', '\r', '{', '}']).filter_map(|field| field.split_once(':'));
    let plain = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
    let spelling = |name: &str| {
        plain(name).to_lowercase().replace('_', "").replace("base64", "").replace("memory", "mem")
    };
    let fields: HashMap<_, _> = pairs.map(|(name, value)| (spelling(name), plain(value))).collect();
    let field = |name: &str| {
        fields.get(&spelling(name)).with_context(|| {
            format!("It has no {name}. Copy all of hash_config from Firebase's console.")
        })
    };
    let bytes = |name: &str| decode(field(name)?).with_context(|| format!("{name} is not base64."));
    let number = |name: &str| {
        field(name)?
            .parse::<u8>()
            .ok()
            .with_context(|| format!("{name} is not a small whole number."))
    };
    ensure!(
        field("algorithm").map_or(true, |it| it.eq_ignore_ascii_case("scrypt")),
        "Its algorithm is not SCRYPT."
    );
    HashConfig::new(
        bytes("base64_signer_key")?,
        bytes("base64_salt_separator")?,
        number("rounds")?.into(),
        number("mem_cost")?,
    )
}
