//! Telling the operators of datasets that have failed, are overdue, or wait for review.

use aws_sdk_sns::Client;
use aws_sdk_sns::error::DisplayErrorContext;
use datablock_library::{DatasetState, Library};
use datablock_model::{Error, Result};
use datablock_store::Store;

/// SNS takes 256 KB. The rest are told by the next run.
const DATASETS_A_MESSAGE: usize = 40;
const ADVICE: &str = "`datablock library list` shows every dataset. To review a draft, use \
                      `library diff NAME`, which says how to approve or discard it.";

/// The stack's SNS topic.
pub struct Topic {
    pub client: Client,
    pub arn: String,
}

/// Sends one message about all that is new or a day old, and says how many datasets it names.
pub async fn send(store: &Store, topic: &Topic) -> Result<usize> {
    let library = Library::of(store).states().await?.into_iter();
    let troubled: Vec<_> =
        library.filter(DatasetState::has_news).take(DATASETS_A_MESSAGE).collect();
    if troubled.is_empty() {
        return Ok(0);
    }
    let lines: Vec<_> = troubled.iter().flat_map(DatasetState::describe_troubles).collect();
    let publish = topic.client.publish().topic_arn(&topic.arn);
    let publish = publish
        .subject("Datablock: the data library needs attention")
        .message(format!("{}\n\n{ADVICE}", lines.join("\n")));
    publish.send().await.map_err(|cause| Error::internal(DisplayErrorContext(cause)))?;
    // Only now, so that a crash repeats a message and never loses one.
    for state in &troubled {
        Library::of(store).dataset(state.name()).mark_told(state).await?;
    }
    Ok(troubled.len())
}
