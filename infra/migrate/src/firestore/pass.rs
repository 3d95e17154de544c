//! One pass: bringing the mirror up to date, and the project into line with it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use datablock_downloads::Rewriter;
use datablock_model::Channel;
use datablock_model::time::rfc3339;
use datablock_store::Store;
use datablock_store::loading::LastLoad;
use datablock_store::project::{Origin, Party, Rules};

use super::database::Database;
use super::mirror::Mirror;
use super::read::{Listener, Source};
use super::selection::Selection;
use super::summary::{self, Pass};
use super::write::{Confirmed, Followed, NoteKind, Superseded, Writer, Written};
use crate::google::Client;
use crate::loader::{Load, Loaded, Loader, Then};
use crate::prices;
use crate::report::Report;
use crate::status::{Kind, Outcome, Tracker};

/// How often a pass reads on and tries again, when another has written something newer.
const TRIES: usize = 4;

pub struct Migration {
    pub client: Client,
    pub database: Database,
    pub selection: Selection,
    /// The new home of each bucket whose download links are to be rewritten, from now on.
    pub links: BTreeMap<String, String>,
    pub loader: Loader,
    pub channel: Channel,
    pub is_dry_run: bool,
    /// Where the mirror is kept, until a pass has written all of it.
    pub folder: PathBuf,
    pub report: Option<PathBuf>,
    /// How many of the report's notes a summary holds.
    pub notes_kept: usize,
}

/// What the passes of one run share.
pub(super) struct Run<'a> {
    migration: &'a Migration,
    pub source: &'a Source<'a>,
    pub mirror: &'a Mirror,
    pub writer: Writer<'a>,
    pub tracker: &'a Tracker,
    resumed_from: Option<String>,
    paid: f64,
}

impl Migration {
    pub async fn pass(&self, confirmed: Confirmed) -> Result<Pass> {
        let (mirror, tracker) = (self.begin(confirmed).await?, self.tracker());
        let source = Source::new(&self.client, &self.database);
        let pass = async {
            let mut run = Run::new(self, &source, &mirror, &tracker, confirmed)?;
            drop(run.pass(false).await?);
            let pass = run.summary().await?;
            run.record(&pass, false).await.map(|()| pass)
        };
        let pass = if self.is_dry_run { pass.await? } else { tracker.watch(pass.await).await? };
        mirror.remove().map(|()| pass)
    }

    /// Checks what can be checked before Firestore is called.
    pub(super) async fn begin(&self, confirmed: Confirmed) -> Result<Mirror> {
        self.claim_project().await?;
        self.followed(confirmed).await?;
        let folder = (!self.is_dry_run).then_some(&*self.folder);
        Mirror::open(folder, &self.channel, &self.database, &self.selection)
    }

    pub(super) fn tracker(&self) -> Tracker {
        let (source, destination) = (self.database.to_string(), self.channel.to_string());
        Tracker::new(self.store(), Kind::Firestore, source, destination)
            .of_project(self.channel.digest())
    }

    /// Marks the project as Firestore's, which lifts its limits. It must be new or empty.
    async fn claim_project(&self) -> Result<()> {
        let (project, state) = (
            self.store().project(&self.channel),
            self.store().projects().state(self.channel.digest()).await?,
        );
        // A copy has its original's origin, and not its ledger.
        let was_loaded = LastLoad::read(self.store(), project.id).await?.is_some();
        match state.as_ref().and_then(|state| state.origin).filter(|_| was_loaded) {
            Some(Origin::Firestore) => {}
            Some(_) => {
                bail!("This project came from a Realtime Database or MySQL. Give another channel.")
            }
            None if self.is_dry_run => {
                ensure!(
                    state.is_none() || !project.has_data().await?,
                    "This project has data that was written here. Give another channel."
                );
                return Ok(());
            }
            None => {
                let empty = Load::empty(self.channel.clone(), Origin::Firestore);
                if let Loaded::Refused(refusal) = self.loader.load(&empty, Then::Switch).await? {
                    bail!("{refusal} Give another channel.");
                }
            }
        }
        Ok(project.state().await.map(drop)?)
    }

    async fn followed(&self, confirmed: Confirmed) -> Result<Option<Followed>> {
        match Followed::read(self.store(), self.channel.digest()).await? {
            Some(other) if !other.is(&self.database) && !confirmed.source => bail!(
                "This project follows {other}. To follow this database instead, give --confirm-source."
            ),
            followed => Ok(followed),
        }
    }

    fn store(&self) -> &Store {
        self.loader.store()
    }
}

impl<'a> Run<'a> {
    pub(super) fn new(
        migration: &'a Migration,
        source: &'a Source<'a>,
        mirror: &'a Mirror,
        tracker: &'a Tracker,
        confirmed: Confirmed,
    ) -> Result<Self> {
        let project = migration.store().project(&migration.channel);
        let mut writer =
            Writer::new(&migration.loader.pacer, project, mirror, migration.is_dry_run)?;
        writer.confirmed = confirmed;
        let resumed_from = mirror.progress()?.scanned_at.map(|time| rfc3339(time.millis()));
        Ok(Self { migration, source, mirror, writer, tracker, resumed_from, paid: 0.0 })
    }

    /// With `listens`, it gives the listener that goes on from there, or why there can be none.
    pub(super) async fn pass(&mut self, listens: bool) -> Result<Result<Listener<'a>, String>> {
        for _ in 0..TRIES {
            let listener = self.read(listens).await?;
            match self.write_all().await {
                Err(error) if error.is::<Superseded>() => {}
                written => return written.map(|()| listener),
            }
        }
        bail!(Superseded)
    }

    pub(super) async fn write_all(&mut self) -> Result<()> {
        let (migration, confirmed) = (self.migration, self.writer.confirmed);
        let (stored, followed) = self.refresh_links().await?;
        self.writer.prepare().await?;
        let has_documents = !self.mirror.collections()?.is_empty();
        if (has_documents || confirmed.source)
            && stored != Some(followed.clone())
            && !migration.is_dry_run
        {
            followed.write(migration.store(), migration.channel.digest()).await?;
        }
        self.writer.write_all().await?;
        self.writer.confirmed = Confirmed::default();
        Ok(())
    }

    /// Another run may have changed what the project follows, or where its links lead. Gives that
    /// as it is stored, and as it should be.
    pub(super) async fn refresh_links(&mut self) -> Result<(Option<Followed>, Followed)> {
        let stored = self.migration.followed(self.writer.confirmed).await?;
        let mut links = stored.as_ref().map(|it| it.links.clone()).unwrap_or_default();
        links.extend(self.migration.links.clone());
        self.writer.links = Rewriter::new(links.clone());
        Ok((stored, Followed::new(&self.migration.database, links)))
    }

    /// Brings the mirror to one moment, which is now.
    async fn read(&self, listens: bool) -> Result<Result<Listener<'a>, String>> {
        let (source, mirror, progress) = (self.source, self.mirror, self.mirror.progress()?);
        let is_snapshot = match progress.scanned_at {
            Some(_) => source.finish_scan(mirror).await.map(|()| false)?,
            None => self.scan().await?,
        };
        if is_snapshot && !listens {
            return Ok(Err("It was not asked to listen.".to_owned()));
        }
        let cause = match Listener::start(source, mirror, false).await? {
            Ok(listener) => return Ok(Ok(listener)),
            Err(cause) => cause,
        };
        // Only another scan can then find the collections that are new.
        let is_resumable = listens && progress.listens_by_collection && !progress.token.is_empty();
        ensure!(
            is_snapshot || is_resumable || self.scan().await?,
            "Reading the database takes over an hour, and the changes made meanwhile cannot be fetched. {cause}"
        );
        if listens { Listener::start(source, mirror, true).await } else { Ok(Err(cause)) }
    }

    async fn scan(&self) -> Result<bool> {
        let began =
            async { if self.migration.is_dry_run { Ok(()) } else { self.tracker.began().await } };
        self.source.scan(self.mirror, began).await
    }

    /// What has happened since the last summary. It also writes the report.
    pub(super) async fn summary(&mut self) -> Result<Pass> {
        let (migration, collections) = (self.migration, self.mirror.collections()?);
        let Written { created, updated, deleted, write_units } =
            std::mem::take(&mut self.writer.written);
        let (billed_reads, bytes) = self.source.take_bill();
        let paid = prices::of(migration.store().cost()) + prices::of(migration.loader.pacer.cost());
        let dollars = billed_reads as f64 * prices::FIRESTORE_READ
            + bytes as f64 * prices::EGRESS_BYTE
            + write_units as f64 * prices::WRITE_UNIT
            + (paid - std::mem::replace(&mut self.paid, paid));
        let (report, mut notes) = (Report::create(migration.report.as_deref())?, Vec::new());
        self.writer.each_note(|note| {
            report.add(migration.channel.as_str(), &note)?;
            notes.extend(Some(note).filter(|_| report.entries() <= migration.notes_kept as u64));
            Ok(())
        })?;
        let state = migration.store().projects().state(migration.channel.digest()).await?;
        let rules = match state.filter(|state| state.origin.is_some() || state.rules.is_some()) {
            Some(state) => state.rules().into_owned(),
            None => Rules::all(Party::Owner),
        };
        Ok(Pass {
            dry_run: migration.is_dry_run,
            documents: collections.iter().map(|(_, count)| count).sum(),
            tables: collections.len(),
            created,
            updated,
            deleted,
            changed_here: self.writer.count_notes(NoteKind::ChangedHere)?,
            left_out: self.writer.count_notes(NoteKind::LeftOut)?,
            old_links: self.writer.count_notes(NoteKind::OldLink)?,
            billed_reads,
            dollars,
            as_of: rfc3339(self.mirror.progress()?.as_of.millis()),
            resumed_from: self.resumed_from.take(),
            readers: summary::readers(&rules),
            is_update: false,
            reported: report.entries(),
            notes,
        })
    }

    /// Tells `migrate status`.
    pub(super) async fn record(&self, pass: &Pass, is_listening: bool) -> Result<()> {
        let (progress, selection) = (self.mirror.progress()?, &self.mirror.selection);
        let is_partly_deaf = is_listening && progress.listens_by_collection;
        let remarks = [
            (
                pass.changed_here > 0,
                format!(
                    "{} records were changed here, and no longer follow Firestore.",
                    pass.changed_here
                ),
            ),
            (
                pass.old_links > 0,
                format!("{} documents still link to Firebase Storage.", pass.old_links),
            ),
            (!selection.only.is_empty(), format!("It moves only {:?}.", selection.only)),
            (!selection.skip.is_empty(), format!("It skips {:?}.", selection.skip)),
            (
                is_partly_deaf,
                "It listens only to the collections that it knows. A pass finds new ones."
                    .to_owned(),
            ),
        ];
        let outcome = Outcome {
            as_of: progress
                .scanned_at
                .filter(|_| is_partly_deaf)
                .unwrap_or(progress.as_of)
                .millis(),
            is_listening,
            contents: format!("{} documents in {} tables", pass.documents, pass.tables),
            left_out: pass.left_out,
            remarks: remarks
                .into_iter()
                .filter_map(|(holds, remark)| holds.then_some(remark))
                .collect(),
        };
        if self.migration.is_dry_run { Ok(()) } else { self.tracker.ended(outcome).await }
    }
}
