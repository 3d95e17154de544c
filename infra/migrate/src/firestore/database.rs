//! Which database, and where it is served.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::google::{Endpoint, Service};

const FIRESTORE: Service =
    Service { name: "Firestore", emulator_variable: "FIRESTORE_EMULATOR_HOST" };
const GOOGLE: &str = "https://firestore.googleapis.com";

#[derive(Debug, Clone)]
pub struct Database {
    pub endpoint: Endpoint,
    /// `projects/P/databases/D`.
    pub(super) name: String,
}

impl Database {
    /// What every document's name starts with, less the slash.
    pub(super) fn root(&self) -> String {
        format!("{}/documents", self.name)
    }
}

/// A Google project's id, a database's name, or the REST address of its documents.
impl FromStr for Database {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let address = match text.trim_end_matches('/') {
            url if url.contains("://") => url.to_owned(),
            name if name.contains('/') => {
                format!("{GOOGLE}/v1/{}/documents", name.trim_end_matches("/documents"))
            }
            project => format!("{GOOGLE}/v1/projects/{project}/databases/(default)/documents"),
        };
        let mut url = Url::parse(&address)?;
        let form = "it must end in /v1/projects/PROJECT/databases/DATABASE/documents, or be a project's id";
        ensure!(url.query().or(url.fragment()).is_none(), form);
        let path = url.path().to_owned();
        let (prefix, rest) = path.rsplit_once("/v1/").context(form)?;
        let name = match Vec::from_iter(percent_decode_str(rest).decode_utf8()?.split('/'))[..] {
            ["projects", project, "databases", database, "documents"] if !project.is_empty() => {
                format!("projects/{project}/databases/{database}")
            }
            _ => bail!(form),
        };
        url.set_path(prefix);
        Ok(Self { endpoint: Endpoint::new(FIRESTORE, url)?, name })
    }
}

/// An emulator or a proxy can serve other data under the same name, so the host is part of it.
impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.name, self.endpoint.origin())
    }
}
