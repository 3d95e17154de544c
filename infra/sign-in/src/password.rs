//! Firebase's variant of scrypt.
//!
//! Its hash is a project's signer key, encrypted in counter mode under the scrypt of the password.
//! Taking the signer key out again leaves the key stream, so a check needs only a digest of that,
//! and the signer key is stored nowhere.

use aes::Aes256;
use aes::cipher::{KeyIvInit, StreamCipher};
use anyhow::{Result, ensure};
use datablock_model::Digest;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

/// These are also the most that Firebase allows.
const USUAL_ROUNDS: u32 = 8;
const USUAL_MEM_COST: u8 = 14;

/// A project's "password hash parameters".
pub struct HashConfig {
    signer_key: Vec<u8>,
    salt_separator: Vec<u8>,
    rounds: u32,
    mem_cost: u8,
}

/// It has no `Debug`, so that it cannot reach a log.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PasswordHash {
    /// With the separator.
    #[serde(with = "serde_bytes")]
    salt: Vec<u8>,
    rounds: u32,
    mem_cost: u8,
    key_stream_bytes: usize,
    key_stream: Digest,
}

impl HashConfig {
    pub fn new(
        signer_key: Vec<u8>,
        salt_separator: Vec<u8>,
        rounds: u32,
        mem_cost: u8,
    ) -> Result<Self> {
        ensure!(signer_key.len() >= 16, "base64_signer_key is too short to be Firebase's.");
        ensure!((1..=USUAL_ROUNDS).contains(&rounds), "rounds must be from 1 to {USUAL_ROUNDS}.");
        ensure!(
            (1..=USUAL_MEM_COST).contains(&mem_cost),
            "mem_cost must be from 1 to {USUAL_MEM_COST}."
        );
        Ok(Self { signer_key, salt_separator, rounds, mem_cost })
    }

    /// Tells one Firebase project's accounts from another's.
    pub fn project(&self) -> Digest {
        Digest::of(&self.signer_key)
    }

    /// From a user's `passwordHash` and `salt`. Gives nothing if this signer key cannot have made it.
    pub fn import(&self, hash: &[u8], salt: &[u8]) -> Option<PasswordHash> {
        let key_stream = Vec::from_iter(hash.iter().zip(&self.signer_key).map(|(a, b)| a ^ b));
        (hash.len() == self.signer_key.len()).then(|| PasswordHash {
            salt: [salt, &self.salt_separator].concat(),
            rounds: self.rounds,
            mem_cost: self.mem_cost,
            key_stream_bytes: key_stream.len(),
            key_stream: Digest::of(key_stream),
        })
    }
}

impl PasswordHash {
    /// It takes as long as a real one, and matches nothing.
    pub(crate) fn dummy() -> Self {
        let (rounds, mem_cost) = (USUAL_ROUNDS, USUAL_MEM_COST);
        Self {
            salt: Vec::new(),
            rounds,
            mem_cost,
            key_stream_bytes: 64,
            key_stream: Digest::default(),
        }
    }

    pub(crate) fn matches(&self, password: &str) -> Result<bool> {
        let (mut key, mut key_stream) = ([0; 32], vec![0; self.key_stream_bytes]);
        let params = scrypt::Params::new(self.mem_cost, self.rounds, 1)?;
        scrypt::scrypt(password.as_bytes(), &self.salt, &params, &mut key)?;
        ctr::Ctr128BE::<Aes256>::new(&key.into(), &[0; 16].into()).apply_keystream(&mut key_stream);
        let [found, stored] = [Digest::of(key_stream), self.key_stream].map(|it| it.to_string());
        Ok(found.as_bytes().ct_eq(stored.as_bytes()).into())
    }
}
