//! Every project, with its size and its last write. No record is read for that.

use datablock_model::time::Millis;
use datablock_model::{Channel, Result};
use futures::{StreamExt, TryStreamExt, stream};

use crate::key_values::KeyValue;
use crate::project::{Backend, ProjectState, Status};
use crate::schema::index::Facet;
use crate::schema::range;
use crate::store::Store;

const PARALLEL_PROJECTS: usize = 32;

pub struct Overview {
    pub channel: Channel,
    pub backend: Backend,
    pub status: Status,
    pub tables: u64,
    pub keys: u64,
    /// The library's too.
    pub rows: u64,
    /// Roughly, of its keys and its cells before compression, less those that are the library's.
    pub bytes: u64,
    /// Or when it was made, if nothing has been written.
    pub last_write: Millis,
    /// Why its figures are incomplete.
    pub problem: Option<String>,
}

impl Store {
    /// In no order. The index lags, so a project that is a second old may be missing.
    pub async fn fleet(&self, is_wanted: impl Fn(&ProjectState) -> bool) -> Result<Vec<Overview>> {
        let overview = async |key| {
            let Some(state) = self.db.get(key).await?.filter(&is_wanted) else { return Ok(None) };
            let mut overview = Overview::of(&state);
            // One damaged project must not hide the others.
            let measured = overview.measure(self, &state).await;
            Ok(Some(Overview { problem: measured.err().map(|it| self.explain(&it)), ..overview }))
        };
        let overviews = stream::iter(Facet::Project.keys(&self.db).await?).map(overview);
        overviews
            .buffer_unordered(PARALLEL_PROJECTS)
            .try_filter_map(async |it| Ok(it))
            .try_collect()
            .await
    }
}

impl Overview {
    fn of(state: &ProjectState) -> Self {
        Self {
            channel: state.channel.clone(),
            backend: state.backend,
            status: state.status,
            tables: state.table_count,
            keys: state.key_count,
            rows: 0,
            bytes: 0,
            last_write: state.created_at.max(state.committed_at).max(state.recounted_at),
            problem: None,
        }
    }

    async fn measure(&mut self, store: &Store, state: &ProjectState) -> Result<()> {
        if state.table_count > 0 {
            for table in
                store.project_as_operator(state.channel.digest()).tables().open_all().await?
            {
                self.rows += table.rows();
                self.bytes += table.own_bytes();
                self.last_write = self.last_write.max(table.head.changed_at());
            }
        }
        // Overwriting a key changes nothing but its own item.
        let mut pages = store.db.pages(range::key_values(state.key_generation));
        while state.key_count > 0
            && let Some(page) = pages.next().await?
        {
            for item in page {
                let KeyValue { key, json, written_at, .. } = item.parse()?;
                self.bytes += (key.len() + json.len()) as u64;
                self.last_write = self.last_write.max(written_at);
            }
        }
        Ok(())
    }
}
