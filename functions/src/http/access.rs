//! Who may call a route. What they may then see and change is for the project's rules to say.

use datablock_model::{Error, Kind};
use datablock_store::project::Identity;

use super::credentials::Credentials;
use super::route::{Caller, Route};
use super::token::Role;

/// Gives nothing if the caller may, and otherwise who would be needed. A viewer may call an owner's
/// write only if it `may_be_no_op`.
pub(super) fn needed(
    route: &Route,
    may_be_no_op: bool,
    credentials: &Credentials,
    caller: &Identity,
) -> Option<&'static str> {
    let is_open_to_viewers = !route.writes() || may_be_no_op;
    let (is_allowed, needed) = match route.caller {
        Caller::Anyone | Caller::Graphql | Caller::Iam => return None,
        Caller::Owner => {
            (caller.is_owner || (caller.is_viewer && is_open_to_viewers), "this project's owner")
        }
        Caller::Librarian => (credentials.holds(Role::Librarian), "a librarian"),
        Caller::Admin => (credentials.holds(Role::Admin), "an admin"),
    };
    (!is_allowed).then_some(needed)
}

pub(super) fn refusal(needed: &str, credentials: &Credentials, is_known: bool) -> Error {
    if credentials.has_forgeable_cookie {
        Kind::Forbidden
            .because("A write that is authorised by a cookie needs the header X-Requested-With.")
    } else if is_known {
        Kind::Forbidden.because(format!("Only {needed} may do this."))
    } else {
        Kind::Unauthorized.because(format!("This needs a valid token for {needed}."))
    }
}

pub(super) fn unsigned() -> Error {
    Kind::Unauthorized.because(
        "This route takes requests that are signed with AWS credentials, which only API Gateway can check.",
    )
}
