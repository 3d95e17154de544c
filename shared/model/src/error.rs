//! The one error type: a kind for programs and a sentence for people.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    /// How many seconds to wait, when waiting will help.
    pub retry_after: Option<u64>,
}

/// Why a request failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Kind {
    // The request is wrong, and changed nothing.
    BadRequest,
    CannotConvertColumnType,
    ColumnNotFound,
    ConditionFailed,
    DatasetNotFound,
    DuplicateColumnName,
    DuplicateTableName,
    ImportFailed,
    InvalidRecord,
    KeyInvalid,
    ManifestInvalid,
    RecordNotFound,
    SchemaMismatch,
    StaleCursor,
    TableNameInvalid,
    TableNotFound,
    UndoPointNotFound,
    VersionNotFound,
    EditConflict,

    // It would pass a limit, and changed nothing.
    BodyTooLarge,
    MaxColumnsExceeded,
    MaxKvpsExceeded,
    MaxRecordLengthExceeded,
    MaxRowsExceeded,
    MaxSubscriptionsExceeded,
    MaxTablesExceeded,
    MaxValueLengthExceeded,
    RateLimited,
    ReplyTooLarge,
    TableTooLarge,

    // This caller cannot reach this data.
    Forbidden,
    ProjectErased,
    ProjectNotEmpty,
    ProjectNotFound,
    ProjectOnFirebase,
    ProjectSuspended,
    RouteNotFound,
    Unauthorized,

    // The database gave no answer in time. After `Busy` nothing was applied.
    Busy,
    OutcomeUnknown,

    // An operator must look. These messages never hold a student's data.
    DataDamaged,
    Internal,
}

impl Kind {
    /// Whether the fault is the server's, so that the same request may succeed later.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::Busy | Self::OutcomeUnknown | Self::DataDamaged | Self::Internal)
    }

    pub fn because(self, message: impl Into<String>) -> Error {
        let retry_after = matches!(self, Self::Busy | Self::OutcomeUnknown).then_some(1);
        Error { kind: self, message: message.into(), retry_after }
    }
}

impl Error {
    pub fn busy() -> Self {
        Kind::Busy.because("The database is busy, and nothing was changed. Try again.")
    }

    pub fn outcome_unknown() -> Self {
        Kind::OutcomeUnknown.because(
            "The database did not say whether the change was made. Read before trying again.",
        )
    }

    pub fn damaged(what: impl std::fmt::Display) -> Self {
        Kind::DataDamaged.because(format!("Stored data is damaged: {what}."))
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Kind::Internal.because(cause.to_string())
    }

    /// For a step that no reader can see: whatever became of it, the action was not applied.
    pub fn unapplied(self) -> Self {
        if self.kind == Kind::OutcomeUnknown { Self::busy() } else { self }
    }

    /// Says where in a larger input the error lies.
    pub fn at(mut self, place: impl std::fmt::Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }
}

/// Quotes a user's text for a message, cut short so that the message stays readable.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
