//! Copying a Cloud Storage bucket to S3.
//!
//! Each copy's metadata says which version of which original it is. So S3 itself is the record of
//! what has been done, and a run that is killed loses only the files that it was in the middle of.

mod download;
mod headers;
mod listing;
mod object;
mod run;
mod upload;

pub use object::Bucket;
pub use run::Migration;
