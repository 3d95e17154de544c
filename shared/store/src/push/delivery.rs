//! One turn at telling a project's subscribers what they have missed.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use datablock_model::{ChannelDigest, Digest, Error, Kind, NameDigest, Result};
use indexmap::IndexSet;

use super::marks::{self, Hint};
use super::progress::{Progress, TERM};
use super::watcher::{Subscription, Topic, Watcher};
use crate::changes::{Changes, Cursor, Feed, Position};
use crate::key_values::KeyValue;
use crate::project::{
    Identity, Intent, Project, ProjectState, Rights, Subject, Verb, check_graphql,
    project_not_found,
};
use crate::schema::key;
use crate::store::Store;
use crate::table::TableLookup;

pub struct Delivery {
    /// Its deadline is the end of the turn.
    pub store: Store,
    pub watchers: Arc<[Watcher]>,
    project: Project,
    progress: Progress,
    hint: Hint,
    /// Nothing once the project is erased.
    state: Option<ProjectState>,
    /// By the names that were subscribed to.
    tables: HashMap<String, TableLookup>,
    feeds: HashMap<(String, Option<Position>), Feed>,
    values: HashMap<String, Option<KeyValue>>,
}

/// What one subscription has missed.
pub enum News {
    Records {
        /// The cursor that they follow.
        after: Option<Cursor>,
        changes: Changes,
    },
    /// A key's value as JSON, and what stands for that write.
    Value(Option<String>, Digest),
    /// Some key may have changed.
    Keys,
}

impl News {
    /// Where the subscription is once it has been told.
    pub fn cursor(&self) -> String {
        match self {
            Self::Records { changes, .. } => changes.cursor.to_string(),
            Self::Value(_, write) => write.to_string(),
            Self::Keys => String::new(),
        }
    }
}

impl Delivery {
    /// Waits for its turn. Whatever happens then, it must be [finished](Self::finish).
    pub async fn begin(store: &Store, project: ChannelDigest, hint: Hint) -> Result<Self> {
        let progress = Progress::take(store, project).await?;
        let store = Store { db: store.db.within(TERM), ..store.clone() };
        Ok(Self {
            project: store.project_as_operator(project),
            store,
            watchers: Arc::default(),
            progress,
            hint,
            state: None,
            tables: HashMap::new(),
            feeds: HashMap::new(),
            values: HashMap::new(),
        })
    }

    /// Reads the subscriptions and the heads, once each of those heads has the mark.
    pub async fn read(&mut self) -> Result<()> {
        let (id, mut hint) = (self.project.id, self.hint.clone());
        self.watchers = Watcher::all(&self.store, id).await?.into();
        let serials = HashSet::<Digest>::from_iter(self.subscriptions().map(|it| it.serial));
        self.progress.cursors.retain(|serial, _| serials.contains(serial));
        self.read_heads().await?;

        let wanted = BTreeSet::from_iter(self.tables.values().map(|it| NameDigest::of(&it.name)));
        hint.tables.extend(std::mem::replace(&mut self.progress.marked, wanted.clone()));
        let mut unmark =
            Vec::from_iter(hint.tables.difference(&wanted).map(|it| key::head(id, *it)));
        // A table can be created by the very transaction that the Project item told of, and not show
        // yet. Trying to mark it waits for that.
        let lacks_mark = |it: &&TableLookup| {
            it.head.as_ref().map_or(hint.project, |head| head.watched.is_none())
        };
        let unmarked =
            BTreeSet::from_iter(self.tables.values().filter(lacks_mark).map(|it| &it.name));
        let mut mark =
            Vec::from_iter(unmarked.into_iter().map(|it| key::head(id, NameDigest::of(it))));
        match (serials.is_empty(), self.state.as_ref().map(|state| state.watched.is_some())) {
            (false, Some(false)) => mark.push(key::project(id)),
            (true, Some(true) | None) => unmark.push(key::project(id)),
            _ => {}
        }
        if marks::set(&self.store, id, mark, unmark).await? {
            self.read_heads().await?;
        }
        Ok(())
    }

    /// Gives nothing if the subscription has not moved. An error that is not transient ends it.
    pub async fn news(
        &mut self,
        caller: &Identity,
        subscription: &Subscription,
    ) -> Result<Option<News>> {
        let (state, now) = (self.state.as_ref().ok_or_else(project_not_found)?, self.store.now());
        state.check_live()?;
        if subscription.graphql.is_some() {
            check_graphql(caller, state, now)?;
        }
        let subject = match &subscription.topic {
            Topic::Table(name) => Subject::Table(&self.tables[name].name),
            Topic::Key(_) | Topic::Keys => Subject::Keys,
        };
        let rights = Rights::of(caller, state, subject, now);
        let filter = rights.check(Verb::Read)?;
        let cursor =
            self.progress.cursors.get(&subscription.serial).or(subscription.cursor.as_ref());
        let news = match &subscription.topic {
            Topic::Table(name) => {
                let after: Option<Cursor> = cursor.map(|it| it.parse()).transpose()?;
                let position = after.map(|after| after.position);
                let feed = match self.feeds.entry((name.clone(), position)) {
                    Entry::Occupied(feed) => feed.into_mut(),
                    Entry::Vacant(none) => none.insert(
                        Feed::read(&self.store, state, &self.tables[name], position).await?,
                    ),
                };
                News::Records { after, changes: feed.seen(filter, after).await? }
            }
            Topic::Key(name) => {
                let pair = match self.values.entry(name.clone()) {
                    Entry::Occupied(pair) => pair.into_mut(),
                    Entry::Vacant(none) => none.insert(self.project.keys().get_item(name).await?),
                };
                let write = pair.as_ref().map(|pair| pair.write_id).unwrap_or_default();
                News::Value(pair.as_ref().map(|pair| pair.json.clone()), write)
            }
            Topic::Keys if self.hint.keys => return Ok(Some(News::Keys)),
            Topic::Keys => News::Keys,
        };
        Ok((cursor != Some(&news.cursor())).then_some(news))
    }

    /// The project, as a subscriber may use it.
    pub fn project_of(&self, caller: &Identity) -> Project {
        self.project.clone().used_by(caller.clone(), Intent::Graphql)
    }

    pub fn advance(&mut self, serial: Digest, cursor: String) {
        self.progress.cursors.insert(serial, cursor);
    }

    pub async fn end(&self, watcher: &Watcher, ends: impl Fn(&Subscription) -> bool) -> Result<()> {
        Watcher::end(&self.store, self.project.id, &watcher.connection, ends).await.map(drop)
    }

    /// Saves the cursors. It is busy if a change could not be read yet, since no later record may come.
    pub async fn finish(self) -> Result<()> {
        self.progress.release(&Store { db: self.store.db.ending_late(TERM), ..self.store }).await?;
        if self.feeds.values().all(|feed| feed.is_current) { Ok(()) } else { Err(Error::busy()) }
    }

    fn subscriptions(&self) -> impl Iterator<Item = &Subscription> {
        self.watchers.iter().flat_map(|watcher| &watcher.subscriptions)
    }

    async fn read_heads(&mut self) -> Result<()> {
        let table = |it: &Subscription| {
            if let Topic::Table(name) = &it.topic { Some(name.clone()) } else { None }
        };
        let names = IndexSet::<String>::from_iter(self.subscriptions().filter_map(table));
        match TableLookup::many(&self.project, &Vec::from_iter(names.iter().map(String::as_str)))
            .await
        {
            Ok((state, lookups)) => {
                (self.state, self.tables) = (Some(state), names.into_iter().zip(lookups).collect())
            }
            Err(Error { kind: Kind::ProjectNotFound, .. }) => {
                (self.state, self.tables) = (None, HashMap::new())
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
