//! The downloads stack's function.

use std::convert::Infallible;

use aws_config::BehaviorVersion;
use datablock_downloads::Downloads;
use lambda_http::{Error, Request, RequestExt, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let config = aws_config::load_defaults(BehaviorVersion::v2026_12_14()).await;
    let downloads = &Downloads::new(&config, std::env::var("DATABLOCK_FILES")?.parse()?);
    lambda_http::run(service_fn(|request: Request| async move {
        // The gateway decodes the path, so a `?` or a `#` in a name would spoil the request's URI.
        let (path, query) = (request.path_parameters(), request.query_string_parameters());
        let name = path.first("name").or(query.first("name"));
        Ok::<_, Infallible>(downloads.respond(name, query.first("token")).await)
    }))
    .await
}
