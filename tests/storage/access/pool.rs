//! A user pool that signs whatever claims a test gives it, and publishes its key as Cognito does.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256};
use axum::routing::get;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use datablock_functions::http::PoolSettings;
use datablock_tests::{Client, Options, Stack};
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub(super) struct Pool {
    key: KeyPair,
    issuer: String,
    pub fetches: Arc<AtomicUsize>,
}

impl Pool {
    pub(super) async fn start() -> Self {
        let key = KeyPair::generate(KeySize::Rsa2048).unwrap();
        let public = key.public_key();
        let n = BASE64.encode(public.modulus().big_endian_without_leading_zero());
        let keys =
            json!({"keys": [{"kid": "one", "kty": "RSA", "alg": "RS256", "n": n, "e": "AQAB"}]});
        let (listener, fetches) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(AtomicUsize::new(0)));
        let (issuer, counter) =
            (format!("http://{}/pool", listener.local_addr().unwrap()), fetches.clone());
        let publish = get(move || {
            counter.fetch_add(1, Ordering::Relaxed);
            std::future::ready(keys.to_string())
        });
        let router = axum::Router::new().route("/pool/.well-known/jwks.json", publish);
        tokio::spawn(datablock::serve::connections::serve(listener, router));
        Self { key, issuer, fetches }
    }

    /// A new stack that trusts this pool's client `app`.
    pub(super) async fn stack(&self) -> Stack {
        let clients = vec!["app".to_owned()];
        let pool =
            PoolSettings { issuer: self.issuer.clone(), clients, keys_url: None, id_claim: None };
        Stack::start().await.instances(Options { user_pool: Some(pool), ..Options::default() })
    }

    /// A caller with an ID token, which has these claims in place of the usual ones.
    pub(super) fn user(&self, of: &Client, claims: Value) -> Client {
        self.signed(of, json!({"alg": "RS256", "kid": "one"}), claims)
    }

    pub(super) fn signed(&self, of: &Client, header: Value, claims: Value) -> Client {
        let expires = jsonwebtoken::get_current_timestamp() + 3600;
        let mut all = json!({"iss": self.issuer, "aud": "app", "token_use": "id", "sub": "ann", "exp": expires});
        all.as_object_mut().unwrap().extend(claims.as_object().unwrap().clone());
        let text = [header, all].map(|part| BASE64.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), text.as_bytes(), &mut signature)
            .unwrap();
        Client { token: Some(format!("{text}.{}", BASE64.encode(signature))), ..of.anonymous() }
    }
}
