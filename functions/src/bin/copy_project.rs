// Written by `cargo xtask generate`.

use datablock_functions::{api, lambda};

fn main() -> Result<(), lambda_http::Error> {
    lambda::serve(&api::admin::COPY_PROJECT)
}
