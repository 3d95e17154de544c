//! Parameter Store: what it can hold, and which of its parameters are our copies.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use aws_sdk_ssm::Client;
use aws_sdk_ssm::error::ProvideErrorMetadata;
use aws_sdk_ssm::types::{ParameterStringFilter, ParameterTier, ParameterType};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

const STANDARD_BYTES: usize = 4_096;
const ADVANCED_BYTES: usize = 8_192;
const MAX_LEVELS: usize = 15;
/// A name may be 1,011 characters with its ARN, and a secret's id 255.
const MAX_PREFIX_BYTES: usize = 650;
/// No secret's id has a full stop, so this is no other secret's name.
const ENCODED: &str = ".base64";

/// A path, with a slash before it and none after.
#[derive(Debug, Clone)]
pub struct Prefix(String);

/// A secret as Parameter Store can hold it. It has no `Debug`, so that it cannot reach a log.
pub(super) struct Parameter {
    pub name: String,
    pub value: String,
    pub is_encoded: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub version: i64,
    /// Whether we wrote that version.
    pub is_copy: bool,
    pub is_advanced: bool,
}

pub(super) struct Parameters<'a> {
    pub client: &'a Client,
    pub source: String,
}

impl Prefix {
    /// The two names that a secret's copy can have.
    pub(super) fn names(&self, id: &str) -> [String; 2] {
        [format!("{self}/{id}"), format!("{self}/{id}{ENCODED}")]
    }

    pub(super) fn parameter(
        &self,
        id: &str,
        bytes: &[u8],
        may_be_advanced: bool,
    ) -> Result<Parameter> {
        ensure!(!bytes.is_empty(), "It is empty, and a parameter cannot be.");
        let has_reference =
            |text: &str| text.split_once("{{").is_some_and(|(_, rest)| rest.contains("}}"));
        let text =
            str::from_utf8(bytes).ok().filter(|text| !text.contains('\0') && !has_reference(text));
        let ([plain, encoded], is_encoded) = (self.names(id), text.is_none());
        let value = text.map_or_else(|| BASE64_STANDARD.encode(bytes), str::to_owned);
        let size =
            format!("It is {} bytes{}", value.len(), if is_encoded { " in base64" } else { "" });
        ensure!(value.len() <= ADVANCED_BYTES, "{size}, and a parameter holds {ADVANCED_BYTES}.");
        ensure!(
            value.len() <= STANDARD_BYTES || may_be_advanced,
            "{size}, which needs the advanced tier. That is billed monthly, so it takes --advanced."
        );
        Ok(Parameter { name: if is_encoded { encoded } else { plain }, value, is_encoded })
    }
}

impl Parameters<'_> {
    /// By their names.
    pub(super) async fn list(&self, prefix: &Prefix) -> Result<BTreeMap<String, Stored>> {
        let filter = ParameterStringFilter::builder()
            .key("Path")
            .option("OneLevel")
            .values(&prefix.0)
            .build()?;
        let list = self.client.describe_parameters().parameter_filters(filter).max_results(50);
        let pages = list.into_paginator().send().try_collect().await;
        let pages = pages.with_context(|| format!("Cannot list the parameters in {prefix}"))?;
        let stored =
            pages.into_iter().flat_map(|page| page.parameters).flatten().filter_map(|it| {
                let is_copy = it.description == Some(self.description(it.version));
                let is_advanced = it.tier == Some(ParameterTier::Advanced);
                Some((it.name?, Stored { version: it.version, is_copy, is_advanced }))
            });
        Ok(stored.collect())
    }

    /// Whether it is there with this value, and encrypted.
    pub(super) async fn holds(&self, parameter: &Parameter) -> Result<bool> {
        let stored =
            self.client.get_parameter().name(&parameter.name).with_decryption(true).send().await?;
        Ok(stored.parameter().is_some_and(|it| {
            it.value() == Some(&parameter.value)
                && it.r#type() == Some(&ParameterType::SecureString)
        }))
    }

    pub(super) async fn put(&self, parameter: &Parameter, replaces: Option<Stored>) -> Result<()> {
        // A parameter cannot go back to the standard tier.
        let is_advanced =
            parameter.value.len() > STANDARD_BYTES || replaces.is_some_and(|it| it.is_advanced);
        let put = self.client.put_parameter().name(&parameter.name).value(&parameter.value);
        let put = put.r#type(ParameterType::SecureString).overwrite(replaces.is_some());
        let put =
            put.tier(if is_advanced { ParameterTier::Advanced } else { ParameterTier::Standard });
        let sent =
            put.description(self.description(replaces.map_or(1, |it| it.version + 1))).send().await;
        // AWS quotes a value that it refuses.
        sent.map(drop).map_err(|error| {
            anyhow!("Parameter Store answered {}.", error.code().unwrap_or("nothing"))
        })
    }

    pub(super) async fn delete(&self, name: &str) -> Result<()> {
        self.client.delete_parameter().name(name).send().await?;
        Ok(())
    }

    /// It names the version, since a later write by someone else may keep the description.
    fn description(&self, version: i64) -> String {
        format!("Version {version} was copied from {}", self.source)
    }
}

impl FromStr for Prefix {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let path = text.trim_matches('/');
        let is_plain = |level: &str| {
            !level.is_empty()
                && level.bytes().all(|it| it.is_ascii_alphanumeric() || b"_.-".contains(&it))
        };
        ensure!(
            path.split('/').all(is_plain),
            "it must be a path such as /garden/secrets, of letters, digits and _.-"
        );
        let is_reserved =
            ["aws", "ssm"].iter().any(|word| path.to_ascii_lowercase().starts_with(word));
        ensure!(!is_reserved, "Parameter Store keeps paths that begin with aws or ssm for itself");
        ensure!(
            path.split('/').count() < MAX_LEVELS && path.len() <= MAX_PREFIX_BYTES,
            "it may have {} levels and {MAX_PREFIX_BYTES} characters",
            MAX_LEVELS - 1
        );
        Ok(Self(format!("/{path}")))
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
