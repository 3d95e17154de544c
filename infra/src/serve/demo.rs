//! A project and a few datasets, so that a first start has something to show.

use std::time::Duration;

use anyhow::Result;
use datablock_files::csv;
use datablock_functions::http::{Role, Secrets};
use datablock_library::Library;
use datablock_model::json::Canonical;
use datablock_model::limits::Limits;
use datablock_model::{Channel, Digest, Grid};
use datablock_store::Store;
use serde_json::{Value, json};

const CHANNEL: &str = "demo";
const LINK_LIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const PETS: &str = include_str!("../../demo/pets.csv");
const MANIFEST: &str = include_str!("../../demo/manifest.json");
const DATASETS: [(&str, &str); 3] = [
    ("Planets", include_str!("../../demo/planets.csv")),
    ("Lakes", include_str!("../../demo/lakes.csv")),
    ("Dice Rolls", include_str!("../../demo/dice-rolls.csv")),
];

/// Does nothing after the first start, and replaces nothing that was published before it.
pub async fn create(store: &Store) -> Result<()> {
    let channel: Channel = CHANNEL.parse()?;
    if store.projects().state(channel.digest()).await?.is_some() {
        return Ok(());
    }
    for (name, text) in DATASETS {
        if store.datasets().get(name).await?.is_none() {
            Library::of(store).dataset(name).publish(&grid(text)?).await?;
        }
    }
    if serde_json::from_str::<Value>(&Library::of(store).manifest().text().await?)?["tables"]
        == json!([])
    {
        Library::of(store).manifest().set(&serde_json::from_str(MANIFEST)?).await?;
    }
    store.projects().register(&channel).await?;
    let project = store.project(&channel);
    project.table("Pets").import(&grid(PETS)?).await?;
    project.keys().set("high score", &Canonical::of(1250)).await?;
    project.keys().set("greeting", &Canonical::of("Hello, class!")).await?;
    // The class poll's. Nobody can change or delete another's vote.
    let rules = json!({"tables": {"votes": {"update": "owner", "delete": "owner"}}});
    project.set_rules(&serde_json::from_value(rules)?).await?;
    Ok(project.table("Planets").add_from_library().await?)
}

/// Those of its datasets and its manifest. A real library may have a `Lakes` of its own.
pub(crate) fn digests() -> Result<Vec<Digest>> {
    let manifest = Digest::of(Canonical::of(serde_json::from_str::<Value>(MANIFEST)?).as_str());
    DATASETS.iter().map(|(_, text)| Ok(grid(text)?.digest().into())).chain([Ok(manifest)]).collect()
}

pub fn links(url: &str, secrets: &Secrets) -> Result<String> {
    let owner = secrets.sign(Role::Owner, Some(&CHANNEL.parse()?), LINK_LIFE)?;
    let librarian = secrets.sign(Role::Librarian, None, LINK_LIFE)?;
    Ok(format!(
        "

Try it:
  curl '{url}/datablock_storage/{CHANNEL}/get_column?table_name=Planets&column_name=name'

Data browser:  {url}/browser/{CHANNEL}#token={owner}
Author pages:  {url}/datasets#token={librarian}
Example app:   {url}/assets/example/poll.html?channel={CHANNEL}
API:           {url}/openapi.json"
    ))
}

fn grid(text: &str) -> Result<Grid> {
    Ok(csv::read(text, &Default::default(), Limits::APP_LAB)?.grid)
}
