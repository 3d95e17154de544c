//! One check of a live dataset: claim it, fetch elsewhere, then settle what was delivered.

use datablock_model::time::{DAY, MINUTE, Millis};
use datablock_model::{Grid, Kind, Result, quoted};

use super::handle::DatasetHandle;
use super::screening::Screening;
use crate::source::{Ending, Source};
use crate::state::{
    Check, DatasetState, DatasetStatus, Draft, HeldDraft, Listing, Origin, Outcome, Validator,
};

/// How long other runs leave a claimed check alone. After a crash it is due again by itself.
const CLAIM: Millis = 15 * MINUTE;
const FIRST_RETRY: Millis = 15 * MINUTE;
const LONGEST_RETRY: Millis = DAY;
const MAX_ERROR_CHARS: usize = 400;

/// What a check needs, and its place among the dataset's checks.
#[derive(Debug, Clone)]
pub struct Ticket {
    pub name: String,
    pub source: Source,
    pub(crate) validators: Vec<Validator>,
    number: u64,
    listing: Listing,
}

#[derive(Debug)]
pub enum Delivery {
    /// Every address said that its validator still holds.
    NotModified,
    Rows {
        grid: Grid,
        ending: Ending,
        validators: Vec<Validator>,
    },
    Failed(String),
}

impl Ticket {
    pub(super) fn with_listing(self, listing: &Listing) -> Self {
        Self { listing: listing.clone(), ..self }
    }
}

impl DatasetState {
    /// The next check's ticket. Until it is claimed, it is good only for a trial.
    pub fn ticket(&self) -> Result<Ticket> {
        self.must_exist()?;
        let source = self.active_source().cloned().ok_or_else(|| {
            let why =
                if self.is_retired() { "is retired. Restore it first" } else { "has no source" };
            Kind::BadRequest.because(format!("{} {why}.", quoted(self.name())))
        })?;
        let DatasetStatus { name, validators, claimed, .. } = self.status.clone();
        Ok(Ticket { name, source, validators, number: claimed + 1, listing: Listing::default() })
    }

    fn claim(&mut self) -> Result<Ticket> {
        let ticket = self.ticket()?;
        (self.status.claimed, self.status.next_check_at) = (ticket.number, self.now + CLAIM);
        Ok(ticket)
    }

    fn settle(&mut self, ticket: &Ticket, delivery: &Delivery, screening: Screening) -> Check {
        let (outcome, error) = match delivery {
            Delivery::Failed(error) => {
                (Outcome::Failed, Some(error.chars().take(MAX_ERROR_CHARS).collect()))
            }
            // A slow check must not put its older rows over those of one that started later.
            _ if self.has_passed(ticket) => (self.standing(), None),
            Delivery::NotModified => (self.standing(), None),
            Delivery::Rows { grid, ending, validators } => {
                self.listing = ticket.listing.clone();
                let outcome = self.receive(grid, *ending, screening);
                // A cut reply has the whole file's validators, and that file must still be fetched.
                let may_be_cut = ending.is_open() && self.content() != Some(grid.digest());
                self.status.validators = if may_be_cut { Vec::new() } else { validators.clone() };
                (outcome, None)
            }
        };
        let check = Check { outcome, at: self.now, error };
        if !self.has_passed(ticket) {
            self.record(ticket, &check);
        }
        check
    }

    fn has_passed(&self, ticket: &Ticket) -> bool {
        ticket.number <= self.status.settled || self.is_retired()
    }

    fn record(&mut self, ticket: &Ticket, check: &Check) {
        let (status, every) = (&mut self.status, ticket.source.every.0);
        let wait = if check.outcome == Outcome::Failed {
            status.failures = status.failures.saturating_add(1);
            let growth = 2u64.saturating_pow(status.failures - 1);
            every.min(FIRST_RETRY).saturating_mul(growth).min(LONGEST_RETRY)
        } else {
            (status.failures, status.confirmed_at) = (0, Some(check.at));
            every
        };
        (status.settled, status.next_check_at) = (ticket.number, check.at + wait);
        status.last_check = Some(check.clone());
    }

    /// Publishes a source's rows, or holds them.
    pub(super) fn receive(&mut self, grid: &Grid, ending: Ending, screening: Screening) -> Outcome {
        let (content, rows, as_of) = (grid.digest(), grid.rows(), self.now);
        let (is_current, ends_open) = (self.content() == Some(content), ending.is_open());
        if is_current {
            self.status.ends_open = ends_open;
        }
        if self.status.seen.replace(content) == Some(content) {
            return self.standing();
        }
        self.status.draft.take_if(|held| held.origin == Origin::Source);
        if is_current {
            return Outcome::Unchanged;
        }
        let Some(reason) = screening.reason_to_wait else {
            self.make_current(content, rows, as_of, Origin::Source, None);
            (self.status.baseline, self.status.ends_open) = (screening.baseline, ends_open);
            return Outcome::Updated;
        };
        let draft = Draft { content, rows, as_of, reason };
        self.status.draft = Some(HeldDraft {
            note: None,
            draft,
            origin: Origin::Source,
            listing: Listing::default(),
            ends_open,
        });
        Outcome::Available
    }

    /// The outcome of a check that brought nothing new.
    fn standing(&self) -> Outcome {
        match &self.status.draft {
            Some(held) if held.origin == Origin::Source => Outcome::Available,
            _ => Outcome::Unchanged,
        }
    }

    fn set_source(&mut self, source: Option<&Source>) {
        let status = &mut self.status;
        if status.source.as_ref() == source {
            return;
        }
        if status.source.is_none() || source.is_none() {
            (status.live_since, status.confirmed_at) = (self.now, None);
            (status.seen, status.last_check) = (None, None);
        }
        (status.source, status.next_check_at) = (source.cloned(), self.now);
        (status.validators, status.failures, status.ends_open) = (Vec::new(), 0, false);
        // Checks that are under way are of the old source.
        status.settled = status.claimed;
    }
}

impl DatasetHandle<'_> {
    /// Gives a dataset a source, which is due at once, or takes its source away.
    pub async fn set_source(self, source: Option<&Source>) -> Result<DatasetState> {
        let set = |state: &mut DatasetState| {
            source.map_or_else(|| state.must_exist(), Source::check)?;
            state.set_source(source);
            Ok(())
        };
        Ok(self.change(set).await?.0)
    }

    /// Starts a check, whether or not one is due.
    pub(crate) async fn claim_check(self) -> Result<Ticket> {
        Ok(self.change(DatasetState::claim).await?.1)
    }

    /// Starts a check if one is due. Of runs that overlap, one gets it.
    pub async fn claim_due_check(self) -> Result<Option<Ticket>> {
        let claim = |state: &mut DatasetState| state.is_due().then(|| state.claim()).transpose();
        Ok(self.change(claim).await?.1)
    }

    /// Acts on what a check brought, and records how it ended.
    pub async fn settle(
        self,
        ticket: &Ticket,
        delivery: &Delivery,
    ) -> Result<(DatasetState, Check)> {
        let mut attempts = self.store().db.attempts();
        loop {
            let (before, mut after, check) = self.plan_check(ticket, delivery).await?;
            if let Delivery::Rows { grid, .. } = delivery
                && after.status.seen != before.status.seen
            {
                self.store().snapshots().store_content(grid, before.content()).await?;
            }
            if self.commit(&before, &mut after).await? {
                return Ok((after, check));
            }
            attempts.back_off().await?;
        }
    }

    /// Records that the operators have heard of the troubles of this state.
    pub async fn mark_told(self, told: &DatasetState) -> Result<()> {
        let mark = |state: &mut DatasetState| {
            (state.status.told, state.status.told_at) = (told.troubles(), told.now);
            Ok(())
        };
        self.change(mark).await.map(drop)
    }

    /// Says whether a check brought an update, and writes nothing.
    pub(crate) async fn try_out(self, ticket: &Ticket, delivery: &Delivery) -> Result<Check> {
        let (.., mut check) = self.plan_check(ticket, delivery).await?;
        if check.outcome == Outcome::Updated {
            check.outcome = Outcome::Available;
        }
        Ok(check)
    }

    async fn plan_check(
        self,
        ticket: &Ticket,
        delivery: &Delivery,
    ) -> Result<(DatasetState, DatasetState, Check)> {
        let before = self.state().await?;
        let mut after = before.clone();
        let screening = match delivery {
            Delivery::Rows { grid, ending, .. } => self.screen(&before, grid, *ending).await?,
            Delivery::NotModified | Delivery::Failed(_) => Screening::default(),
        };
        let check = after.settle(ticket, delivery, screening);
        Ok((before, after, check))
    }
}
