// Written by `cargo xtask generate`.

use datablock_functions::{api, lambda};

fn main() -> Result<(), lambda_http::Error> {
    lambda::serve(&api::cleaning::DELETE_RECORDS)
}
