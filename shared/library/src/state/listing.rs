use datablock_model::limits::MAX_LISTING_BYTES;
use datablock_model::{Kind, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

/// What a publish says about its dataset in the manifest. What it does not say stays.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Listing {
    pub description: Option<String>,
    pub doc_url: Option<String>,
    /// The dataset moves there from its other categories. The empty name means none.
    pub category: Option<String>,
}

impl Listing {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn check(&self) -> Result<()> {
        let is_web =
            |link: &str| Url::parse(link).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        if self.doc_url.as_deref().is_some_and(|link| !link.is_empty() && !is_web(link)) {
            return Err(Kind::ManifestInvalid
                .because("A dataset's link must start with https:// or http://."));
        }
        let texts = [&self.description, &self.doc_url, &self.category].into_iter().flatten();
        if texts.map(String::len).sum::<usize>() > MAX_LISTING_BYTES {
            return Err(Kind::ManifestInvalid.because(format!(
                "A description, link and category may be {MAX_LISTING_BYTES} bytes together."
            )));
        }
        Ok(())
    }
}
