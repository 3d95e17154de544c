// Written by `cargo xtask generate`.

use datablock_functions::events;

fn main() -> Result<(), lambda_http::Error> {
    events::push::main()
}
