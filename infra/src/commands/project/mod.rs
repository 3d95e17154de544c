mod export;
mod find;
mod limits;
mod show;

use anyhow::{Context, Result, ensure};
use datablock_migrate::firestore::remove_mirror;
use datablock_store::project::Status;
use serde_json::json;

pub(super) use self::find::register_if_new;
use self::find::{find, not_found};
use super::report::Output;
use super::target::{Purpose, Target};

#[derive(clap::Subcommand)]
pub(super) enum ProjectCommand {
    #[command(flatten)]
    Action(Action),
    Export(export::Export),
    Limits(limits::SetLimits),
}

#[derive(clap::Subcommand)]
pub(super) enum Action {
    /// Describes a project and its tables.
    #[command(after_help = "Example:\n  datablock project show demo")]
    Show(Which),

    /// Refuses every request for a project's data, and keeps the data.
    #[command(
        after_help = "Example:\n  datablock project suspend 3q2-7wAAQk6rZ0sT1mC9xg --table datablock-production"
    )]
    Suspend(Which),
    /// Ends a suspension.
    #[command(after_help = "Example:\n  datablock project resume demo")]
    Resume(Which),
    /// Erases a project and its undo points, for good.
    #[command(after_help = "Example:\n  datablock project erase demo")]
    Erase(Which),
}

#[derive(clap::Args)]
pub(super) struct Which {
    /// The channel id, or its digest as the logs give it.
    #[arg(allow_hyphen_values = true)]
    id: String,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

impl ProjectCommand {
    pub(super) async fn run(self) -> Result<()> {
        match self {
            Self::Action(action) => action.run().await,
            Self::Export(export) => export.run().await,
            Self::Limits(limits) => limits.run().await,
        }
    }
}

impl Action {
    async fn run(self) -> Result<()> {
        let (Self::Show(which) | Self::Suspend(which) | Self::Resume(which) | Self::Erase(which)) =
            &self;
        let reads = matches!(self, Self::Show(_));
        let store = which.target.open(if reads { Purpose::Read } else { Purpose::Change }).await?;
        let state = find(&store, &which.id).await?.with_context(|| not_found(&which.id))?;
        let (channel, id) = (&state.channel, state.channel.digest());
        ensure!(
            state.status != Status::Erased || matches!(self, Self::Show(_) | Self::Erase(_)),
            "The project {channel} was erased."
        );
        let (status, news) = match self {
            Self::Show(_) => {
                let summary = show::Summary::of(&store, &state).await?;
                return which.output.report(&summary, &summary);
            }

            Self::Suspend(_) => {
                store.projects().set_suspended(id, true).await?;
                (Status::Suspended, "is suspended.")
            }
            Self::Resume(_) => {
                store.projects().set_suspended(id, false).await?;
                (Status::Live, "is live.")
            }
            Self::Erase(_) => {
                store.projects().erase(channel).await?;
                remove_mirror(which.target.folder()?, channel)?;
                (Status::Erased, "is erased. The next sweep deletes its data.")
            }
        };
        let report = json!({"channel": channel, "digest": id, "status": status});
        which.output.report(&report, format_args!("The project {channel} {news}"))
    }
}
