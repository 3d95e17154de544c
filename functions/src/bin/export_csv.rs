// Written by `cargo xtask generate`.

use datablock_functions::{api, lambda};

fn main() -> Result<(), lambda_http::Error> {
    lambda::serve_with_bucket(&api::csv::EXPORT_CSV)
}
