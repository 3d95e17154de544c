//! `datablock migrate`: a file for each source.

mod app_lab;
mod files;
mod firebase;
mod firestore;
mod mysql;
mod options;
mod secrets;
mod status;
mod users;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub(super) enum Migrate {
    Mysql(mysql::Mysql),
    Firebase(firebase::Firebase),
    Firestore(firestore::Firestore),
    Users(users::Users),
    Files(files::Files),
    Secrets(secrets::Secrets),
    Status(status::Status),
}

impl Migrate {
    pub(super) async fn run(self) -> Result<()> {
        match self {
            Self::Mysql(mysql) => mysql.run().await,
            Self::Firebase(firebase) => firebase.run().await,
            Self::Firestore(firestore) => firestore.run().await,
            Self::Users(users) => users.run().await,
            Self::Files(files) => files.run().await,
            Self::Secrets(secrets) => secrets.run().await,
            Self::Status(status) => status.run().await,
        }
    }
}
