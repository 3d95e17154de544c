//! The files of `functions/web`, embedded as they are.

use bytes::Bytes;
use datablock_model::{Kind, Result};
use rust_embed::Embed;

use crate::http::{Call, Media, NoParams, Reply, routes};

routes! {
    /// The data browser. Its link carries a token after `#token=`.
    BROWSER_PAGE: GET browser_page at "/browser/{channel_id}" {
        effect: Read, caller: Anyone, input: Query, memory: Small, uses: &[],
        unknown_params: Ignore,
    }
    /// The library and manifest editors. Their link carries a token after `#token=`.
    DATASETS_PAGE: GET datasets_page at "/datasets" {
        effect: Read, caller: Anyone, input: Query, memory: Small, uses: &[],
        unknown_params: Ignore,
    }
    /// The browser client, as an ES module.
    CLIENT_SCRIPT: GET client_script at "/client.js" {
        effect: Read, caller: Anyone, input: Query, memory: Small, uses: &[],
        unknown_params: Ignore,
    }
    /// A script, style sheet or picture of the pages and the client.
    ASSET: GET asset at "/assets/{folder}/{file}" {
        effect: Read, caller: Anyone, input: Query, memory: Small, uses: &[],
        unknown_params: Ignore,
        example: r#"{"folder": "ui", "file": "base.css"}"#,
    }
}

/// Visitors write the cells that owners read. So no script runs but our own files, and the browser
/// refuses any attempt of theirs to parse a string as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'self'; \
    require-trusted-types-for 'script'";

#[derive(Embed)]
#[folder = "web/assets"]
struct Assets;

pub struct Html;

impl Media for Html {
    const CONTENT_TYPE: &'static str = "text/html; charset=utf-8";
}

pub struct Script;

impl Media for Script {
    const CONTENT_TYPE: &'static str = "text/javascript; charset=utf-8";
}

pub struct Asset;

impl Media for Asset {
    const CONTENT_TYPE: &'static str = "*/*";
}

async fn browser_page(call: &Call, _: NoParams) -> Result<Reply<Html>> {
    Ok(file(call, include_str!("../../web/browser.html")))
}

async fn datasets_page(call: &Call, _: NoParams) -> Result<Reply<Html>> {
    Ok(file(call, include_str!("../../web/datasets.html")))
}

async fn client_script(call: &Call, _: NoParams) -> Result<Reply<Script>> {
    Ok(file(call, include_str!("../../web/client.js")))
}

async fn asset(call: &Call, _: NoParams) -> Result<Reply<Asset>> {
    let name = format!("{}/{}", call.path_parameter("folder"), call.path_parameter("file"));
    let asset =
        Assets::get(&name).ok_or_else(|| Kind::RouteNotFound.because("There is no such file."))?;
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("html") => Html::CONTENT_TYPE,
        _ => Script::CONTENT_TYPE,
    };
    Ok(file(call, asset.data.into_owned()).with_header("content-type", content_type))
}

fn file<T: Media>(call: &Call, text: impl Into<Bytes>) -> Reply<T> {
    // A large reply comes from the bucket, and the policy applies to where a redirect leads too.
    let elsewhere = call.settings.bucket_url.iter().chain(&call.settings.socket_url);
    let elsewhere: String = elsewhere.map(|url| format!(" {url}")).collect();
    let policy = format!("{POLICY}; connect-src 'self'{elsewhere}");
    Reply::rendered(text)
        .with_header("content-security-policy", &policy)
        .with_header("referrer-policy", "no-referrer")
}
