//! Listing a project's undo points, and using one.

use datablock_model::limits::{MAX_PAGE_UNDO_POINTS, MAX_UNDO_PAGE_BYTES};
use datablock_model::{Kind, Result};

use super::reverse::{Reversal, reverse};
use crate::commit::{
    HeadChange, KeptTable, ProjectCommit, Retention, UndoPoint, UndoPointId, back_off_with_lease,
};
use crate::project::{Project, ProjectState};
use crate::schema::key;
use crate::table::Head;

const MAX_ID_BYTES: usize = 64;

pub struct UndoPoints<'a>(&'a Project);

impl Project {
    pub fn undo_points(&self) -> UndoPoints<'_> {
        UndoPoints(self)
    }
}

impl UndoPoints<'_> {
    /// The newest points, or those before one. Newest first.
    pub async fn list(
        &self,
        before: Option<&UndoPointId>,
    ) -> Result<Vec<(UndoPointId, UndoPoint)>> {
        Ok(futures::try_join!(self.0.state(), self.list_points(before))?.1)
    }

    /// Takes an action back. That is itself an action, whose undo point this gives.
    pub async fn undo(&self, id: &UndoPointId) -> Result<Option<UndoPointId>> {
        let mut attempts = self.0.store.db.attempts();
        loop {
            let point = self.get(id).await?;
            let keys =
                point.tables.iter().map(|table| key::head(self.0.id, table.name_digest)).collect();
            let (state, mut found) = self.0.state_with(keys).await?;
            let current = |table: &KeptTable| found.take(&key::head(self.0.id, table.name_digest));
            let heads: Vec<Option<Head>> =
                point.tables.iter().map(current).collect::<Result<_>>()?;
            let commit = match self.plan_undo(&state, point, &heads).await {
                // The point may have been used or swept while its table was read.
                Err(error) => return self.get(id).await.and(Err(error)),
                Ok(commit) => commit,
            };
            let release = Some(Retention::release(key::retention(self.0.id, &id.0)));
            if let Some(commit) = commit
                && let Some(committed) =
                    (ProjectCommit { release, ..commit }).apply(&self.0.store, &state).await?
            {
                return Ok(committed.undo_point);
            }
            back_off_with_lease(
                self.0,
                &mut attempts,
                &Vec::from_iter(heads.into_iter().flatten()),
            )
            .await?;
        }
    }

    /// Gives nothing if the table changed while it was read.
    async fn plan_undo(
        &self,
        state: &ProjectState,
        point: UndoPoint,
        heads: &[Option<Head>],
    ) -> Result<Option<ProjectCommit>> {
        if let ([kept], [Some(current)]) = (&point.tables[..], heads) {
            match reverse(self.0, state, kept, current).await? {
                Reversal::Staged(commit) => return Ok(Some(*commit)),
                Reversal::Lost => return Ok(None),
                Reversal::PutBack => {}
            }
        }
        let put_back = |(kept, before): (KeptTable, &Option<Head>)| HeadChange {
            name_digest: kept.name_digest,
            after: kept.head.map(|head| head.restored_over(before.as_ref(), self.0.store.now())),
            before: before.clone(),
        };
        Ok(Some(ProjectCommit {
            table_name: point.table_name,
            tables: point.tables.into_iter().zip(heads).map(put_back).collect(),
            keys: point.keys,
            is_always_undoable: true,
            tables_allowed: point.table_count,
            ..ProjectCommit::new("undo")
        }))
    }

    async fn get(&self, id: &UndoPointId) -> Result<UndoPoint> {
        let retention = match id.0.len() {
            ..=MAX_ID_BYTES => {
                self.0.store.db.get::<Retention>(key::retention(self.0.id, &id.0)).await?
            }
            _ => None,
        };
        retention
            .and_then(|retention| self.unexpired(retention))
            .map(|(_, point)| point)
            .ok_or_else(|| {
                Kind::UndoPointNotFound
                    .because("There is no such undo point. It may have expired, or been used.")
            })
    }

    async fn list_points(
        &self,
        before: Option<&UndoPointId>,
    ) -> Result<Vec<(UndoPointId, UndoPoint)>> {
        // Ids start with the time, in digits.
        let last =
            before.map_or("~", |UndoPointId(id)| &id[..id.floor_char_boundary(MAX_ID_BYTES)]);
        let pages = self
            .0
            .store
            .db
            .pages_between(key::retention(self.0.id, ""), key::retention(self.0.id, last));
        let mut pages = pages.backwards().of_at_most(MAX_PAGE_UNDO_POINTS);
        let (mut points, mut bytes) = (Vec::new(), 0);
        while (points.is_empty()
            || (points.len() < MAX_PAGE_UNDO_POINTS && bytes < MAX_UNDO_PAGE_BYTES))
            && let Some(page) = pages.next().await?
        {
            for item in page {
                bytes += item.bytes();
                points.extend(self.unexpired(item.parse()?).filter(|(id, _)| Some(id) != before));
            }
        }
        points.sort_by_key(|(_, point)| std::cmp::Reverse(point.number));
        Ok(points)
    }

    fn unexpired(&self, retention: Retention) -> Option<(UndoPointId, UndoPoint)> {
        let is_usable = !retention.claimed && retention.due_at > self.0.store.now();
        Some((UndoPointId(retention.id), retention.undo.filter(|_| is_usable)?))
    }
}
