//! Choosing the row groups that a fold rewrites, and writing them as a segment.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use datablock_model::Result;
use datablock_model::snapshot::{Destination, Encoded, Group, GroupWriter, Place, Root};

use crate::commit::StagedWrite;
use crate::loading::{Pacer, Staging};
use crate::project::Project;
use crate::schema::Segment;
use crate::snapshots::Stored;
use crate::table::{Overlay, Select, TableView};

/// Roughly, for weighing a fold's cost.
const GROUP_BYTES: u64 = 100 * 1024;

pub(super) struct Plan<'a> {
    table: &'a TableView,
    /// In a big table, the positions of the groups to rewrite.
    rewritten: BTreeSet<usize>,
}

/// A segment that is staged.
pub(super) struct Written {
    pub staged: StagedWrite,
    pub segment: Segment,
    /// Where the groups are that it kept.
    pub places: Vec<Place>,
}

impl<'a> Plan<'a> {
    /// A segment of which under half is still used is rewritten too, so that it can be deleted.
    pub(super) fn new(table: &'a TableView, overlay: &Overlay, segments: &[Segment]) -> Self {
        let mut rewritten = BTreeSet::new();
        if let Some((base, root)) = table.base.as_ref().zip(table.root()) {
            rewritten.extend(overlay.entries.keys().map(|id| root.position_of(*id)));
            // New records fill up the last group before they start another.
            if rewritten.contains(&root.groups.len()) {
                rewritten.extend(root.groups.len().checked_sub(1));
            }
            let mut kept = HashMap::<Place, Vec<usize>>::new();
            for (position, group) in
                root.groups.iter().enumerate().filter(|(at, _)| !rewritten.contains(at))
            {
                kept.entry(group.place.unwrap_or(base.place)).or_default().push(position);
            }
            for segment in segments {
                let kept = kept.get(&Place::Own(segment.allocation.generation));
                rewritten.extend(
                    kept.filter(|kept| 2 * kept.len() < segment.groups).into_iter().flatten(),
                );
            }
        }
        Self { table, rewritten }
    }

    /// Roughly how much of the snapshot it writes again.
    pub(super) fn stored_bytes(&self) -> u64 {
        let Some(base) = &self.table.base else { return 0 };
        let whole = base.layout.root().map(|root| &*root.summaries).or(base.layout.whole());
        let packs = whole.iter().flat_map(|snapshot| &snapshot.packs);
        packs.map(|pack| pack.stored_bytes as u64).sum::<u64>()
            + GROUP_BYTES * self.rewritten.len() as u64
    }

    /// `overlay` has nothing that is newer than the table's head.
    pub(super) async fn write(self, project: &Project, overlay: Arc<Overlay>) -> Result<Written> {
        let pacer = Pacer::new(&project.store, None);
        let (table, mut staging) = (self.table, Staging::begin(project, &pacer).await?);
        let encoded = match table.base.as_ref().zip(table.root()) {
            Some((base, root)) => self.write_groups(base, root, overlay, &mut staging).await?,
            None => {
                let grid = table.merge(table.read_base(Select::All).await?, &overlay, Select::All);
                Encoded::new(
                    &grid,
                    Destination::Project,
                    table.base.as_ref().map(|base| &base.layout),
                )?
            }
        };
        let all = encoded.layout.root().map_or(&[][..], |root| &root.groups);
        let places = Vec::from_iter(all.iter().filter_map(|group| group.place));
        let groups = all.len() - places.len();
        let (staged, allocation) = staging.finish(encoded).await?;
        Ok(Written { staged, segment: Segment { allocation, groups }, places })
    }

    async fn write_groups(
        &self,
        base: &Stored,
        root: &Root,
        overlay: Arc<Overlay>,
        staging: &mut Staging,
    ) -> Result<Encoded> {
        let (table, columns) = (self.table, Vec::from_iter(self.table.columns()));
        let summaries = table.store.snapshots().summaries(base.place, root, &columns).await?;
        let mut writer = GroupWriter::new(columns, Destination::Project);
        let positions = Vec::from_iter(0..=root.groups.len());
        for run in
            positions.chunk_by(|a, b| self.rewritten.contains(a) && self.rewritten.contains(b))
        {
            let first = run[0];
            if self.rewritten.contains(&first) {
                let mut batches = table.batches_of(overlay.clone(), first..first + run.len());
                while let Some(batch) = batches.next().await? {
                    writer.push(batch)?;
                    staging.put(writer.take_blocks()).await?;
                }
            } else if let Some(group) = root.groups.get(first) {
                let group = Group { place: group.place.or(Some(base.place)), ..*group };
                writer.keep(
                    group,
                    summaries.iter().map(|(name, all)| (name.as_str(), &*all[first])),
                )?;
            }
        }
        writer.finish()
    }
}
