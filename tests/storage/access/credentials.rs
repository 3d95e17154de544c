//! What counts as a user or an API key, and for how long.

use std::sync::atomic::Ordering;

use datablock_model::time::DAY;
use datablock_store::Clock;
use datablock_store::project::RateLimits;
use datablock_tests::{Client, Options, Stack};
use serde_json::json;

use super::pool::Pool;

async fn status(caller: &Client) -> u16 {
    caller.call("increment_key_value", json!({"key": "k"})).await.status
}

async fn open_to(stack: &Stack, who: &str) -> Client {
    let owner = stack.project().await;
    owner.ok("set_access", json!({"keys": {"read": who, "create": who, "update": who}})).await;
    owner
}

#[tokio::test]
async fn a_wrong_token_of_the_pool_is_no_token() {
    let (pool, other) = (Pool::start().await, Pool::start().await);
    let stack = pool.stack().await;
    let (owner, open) = (open_to(&stack, "user").await, stack.project().await);
    let now = jsonwebtoken::get_current_timestamp();
    let forged = |user: Client| {
        let (real, forged) = (pool.user(&owner, json!({})).token.unwrap(), user.token.unwrap());
        let token =
            format!("{}.{}", real.rsplit_once('.').unwrap().0, forged.rsplit_once('.').unwrap().1);
        Client { token: Some(token), ..owner.clone() }
    };
    let unsigned =
        pool.signed(&owner, json!({"alg": "none", "kid": "one"}), json!({})).token.unwrap();
    let unsigned = Client {
        token: Some(format!("{}.", unsigned.rsplit_once('.').unwrap().0)),
        ..owner.clone()
    };
    for (kind, caller) in [
        ("expired", pool.user(&owner, json!({"exp": now - 5}))),
        ("never expiring", pool.user(&owner, json!({"exp": null}))),
        ("for another client", pool.user(&owner, json!({"aud": "other"}))),
        (
            "for another client's access",
            pool.user(&owner, json!({"token_use": "access", "client_id": "other"})),
        ),
        ("of another use", pool.user(&owner, json!({"token_use": "refresh"}))),
        ("of another issuer", pool.user(&owner, json!({"iss": "https://elsewhere.example"}))),
        ("of nobody", pool.user(&owner, json!({"sub": ""}))),
        (
            "under an unknown key",
            pool.signed(&owner, json!({"alg": "RS256", "kid": "two"}), json!({})),
        ),
        (
            "said to be an HMAC",
            pool.signed(&owner, json!({"alg": "HS256", "kid": "one"}), json!({})),
        ),
        ("forged", forged(other.user(&owner, json!({})))),
        ("unsigned", unsigned),
    ] {
        assert_eq!(status(&caller).await, 401, "{kind}");
        assert_eq!(status(&Client { token: caller.token, ..open.clone() }).await, 200, "{kind}");
    }
    assert_eq!(owner.ok("get_key_values", json!({})).await, json!({}));

    let access = json!({"token_use": "access", "aud": null, "client_id": "app"});
    for claims in [json!({}), access] {
        assert_eq!(status(&pool.user(&owner, claims)).await, 200);
    }
    let as_owner = pool.user(&owner, json!({"role": "owner", "channel": owner.channel}));
    assert_eq!(as_owner.refused("clear_all_data", json!({})).await, "FORBIDDEN");
    assert_eq!(pool.fetches.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn a_key_works_until_it_expires_or_is_revoked_and_is_not_stored() {
    let stack = Stack::start().await;
    let owner = open_to(&stack, "api_key").await;
    let (revoked, expiring) = (owner.key_holder().await, owner.key_holder().await);
    let secret = revoked.api_key.as_deref().unwrap();
    assert!(
        !format!("{:?}", owner.project().state().await.unwrap()).contains(&secret["dbk_".len()..])
    );
    assert_eq!(status(&revoked).await, 200);
    owner.project().revoke_api_key(secret).await.unwrap();
    assert_eq!((status(&revoked).await, status(&expiring).await), (401, 200));
    stack.clock.advance(DAY);
    assert_eq!(status(&expiring).await, 401);
}

#[tokio::test]
async fn each_key_and_user_has_an_allowance_of_its_own() {
    let stack = Stack::start().await;
    let now = stack.store.now();
    let (rate_limits, clock) = (RateLimits { reads: 2, writes: 2 }, Some(Clock::new(move || now)));
    let owner = stack.project().await.through(&stack.instances(Options {
        rate_limits,
        clock,
        ..Options::default()
    }));
    let keys = [owner.key_holder().await, owner.key_holder().await];
    for caller in
        keys.into_iter().chain([owner.user("ann", &[]), owner.user("bob", &[]), owner.anonymous()])
    {
        for expected in [200, 200, 200, 429] {
            assert_eq!(status(&caller).await, expected);
        }
    }
    let made_up = Client { api_key: Some("dbk_1".to_owned()), ..owner.anonymous() };
    assert_eq!(status(&made_up).await, 429);
}

#[tokio::test]
async fn rules_cost_no_trip_on_a_warm_instance() {
    let stack = Stack::start().await;
    let trips = async |rule: &str| {
        let owner = stack.project().await;
        let all = json!({"read": rule, "create": rule, "update": rule, "delete": rule});
        owner.ok("set_access", json!({"tables": {"t": all}})).await;
        let caller =
            Client { api_key: owner.key_holder().await.api_key, ..owner.user("ann", &["staff"]) };
        let (table, record) = (
            json!({"table_name": "t"}),
            json!({"table_name": "t", "record_id": 1, "record_json": {"by": "ann"}}),
        );
        let mut trips = Vec::new();
        for (route, params) in
            [("create_record", &record), ("update_record", &record), ("read_records", &table)]
        {
            caller.ok(route, params.clone()).await;
            trips.push(caller.call(route, params.clone()).await.cost().trips);
        }
        trips
    };
    let open = trips("anyone").await;
    for rule in ["api_key", "user", "group:staff", "column:by"] {
        assert_eq!(trips(rule).await, open, "{rule}");
    }
}
