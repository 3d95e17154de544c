//! The library as plain files: `manifest.json`, `datasets.json`, and the rows under `datasets/`.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use datablock_files::text::decode;
use datablock_files::{ColumnTypes, File, FileOptions, csv};
use datablock_library::refresh::Guard;
use datablock_library::{Library, Manifest, Source, read_upload};
use datablock_model::limits::Limits;
use datablock_model::time::Millis;
use datablock_model::{Deadline, Digest, Grid, GridBuilder, ID, Record, limits};
use datablock_store::Store;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::upstream;

const MANIFEST: &str = "manifest.json";
/// When the manifest was last edited. It is apart, since the manifest is served as it is.
const MANIFEST_AS_OF: &str = "manifest.as_of";
const INDEX: &str = "datasets.json";
const ROWS: &str = "datasets";
const MAX_STEM_CHARS: usize = 60;

pub(super) struct Folder {
    pub manifest: Manifest,
    pub(crate) manifest_as_of: Option<Millis>,
    pub datasets: Vec<Filed>,
}

pub(super) struct Filed {
    pub name: String,
    /// A live dataset may have a source and no rows yet.
    pub grid: Option<Grid>,
    pub as_of: Option<Millis>,
    pub retired: bool,
    pub source: Option<Source>,
}

/// An item of `datasets.json`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    as_of: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    retired: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
}

/// The rows of a dataset that CSV would alter: with gaps in its ids, or missing or nested cells.
#[derive(Deserialize)]
struct ExactRows {
    columns: Vec<String>,
    records: Vec<Map<String, Value>>,
}

/// Writes the current versions, and says how many datasets there are. Drafts stay behind.
pub(super) async fn export(store: &Store, dir: &Path) -> Result<usize> {
    let earlier: Vec<Entry> =
        if dir.join(INDEX).exists() { read_json(&dir.join(INDEX))? } else { Vec::new() };
    let (library, limits) =
        futures::try_join!(Library::of(store).states(), Library::of(store).limits())?;
    // Such a source cannot be set, but the store may hold one from an earlier release.
    for state in &library {
        let check = state.status.source.iter().try_for_each(Source::check_no_keys);
        check.with_context(|| format!("Cannot export the source of {:?}", state.name()))?;
    }
    fs::create_dir_all(dir.join(ROWS))
        .with_context(|| format!("Cannot write to {}", dir.display()))?;
    let mut entries = Vec::new();
    for state in library {
        let (name, source) = (state.name().to_owned(), state.status.source.clone());
        let mut entry =
            Entry { name, file: None, as_of: None, retired: state.is_retired(), source };
        if let Some(dataset) = &state.dataset {
            let (extension, text) =
                render(&Library::of(store).read_content(Some(dataset.content)).await?, limits)?;
            let file = format!("{}.{extension}", stem(&dataset.name));
            write(&dir.join(ROWS).join(&file), text)?;
            (entry.file, entry.as_of) = (Some(file), Some(write_time(dataset.as_of)));
        }
        entries.extend((entry.file.is_some() || entry.source.is_some()).then_some(entry));
    }
    // Before the manifest is read, so that an edit in between makes it seem older, never newer.
    let as_of = Library::of(store).manifest().as_of().await?.map(write_time).unwrap_or_default();
    write(&dir.join(MANIFEST_AS_OF), as_of + "\n")?;
    write(
        &dir.join(MANIFEST),
        serde_json::to_string_pretty(&Library::of(store).manifest().read().await?)? + "\n",
    )?;
    write(&dir.join(INDEX), serde_json::to_string_pretty(&entries)? + "\n")?;

    // Only files that an export named are removed, never one that an author added.
    let is_left_over = |old: &&Entry| {
        old.file.as_ref().is_some_and(|file| {
            file.starts_with(&format!("{}.", stem(&old.name))) && is_plain(file)
        }) && entries.iter().all(|new| new.file != old.file)
    };
    for file in earlier.iter().filter(is_left_over).flat_map(|old| &old.file) {
        let path = dir.join(ROWS).join(file);
        if path.exists() {
            fs::remove_file(&path).with_context(|| format!("Cannot remove {}", path.display()))?;
        }
    }
    Ok(entries.len())
}

/// Reads and checks everything, so that a bad file stops a seed before its first write.
pub(super) fn read(dir: &Path, limits: Limits) -> Result<Folder> {
    let manifest = || Manifest::new(read_json(&dir.join(MANIFEST))?).context(MANIFEST);
    if dir.is_dir() && !dir.join(INDEX).exists() {
        let datasets = read_upstream(dir, limits)?;
        return Ok(Folder { manifest: manifest()?, manifest_as_of: None, datasets });
    }
    let (entries, manifest): (Vec<Entry>, _) = (read_json(&dir.join(INDEX))?, manifest()?);
    let (mut names, mut datasets) = (HashSet::new(), Vec::new());
    for entry in entries {
        let name = entry.name.clone();
        ensure!(names.insert(name.clone()), "{INDEX} lists {name:?} twice.");
        datasets.push(
            entry.read(dir, limits).with_context(|| format!("Cannot read the dataset {name:?}"))?,
        );
    }
    let path = dir.join(MANIFEST_AS_OF);
    let as_of =
        path.exists().then(|| fs::read_to_string(&path)).transpose().context(MANIFEST_AS_OF)?;
    let as_of = as_of.as_deref().map(str::trim).filter(|text| !text.is_empty());
    let manifest_as_of = as_of.map(read_time).transpose().context(MANIFEST_AS_OF)?;
    Ok(Folder { manifest, manifest_as_of, datasets })
}

fn read_upstream(dir: &Path, limits: Limits) -> Result<Vec<Filed>> {
    let (mut names, mut datasets) = (HashSet::new(), Vec::new());
    for (name, path, csv) in upstream::datasets(dir)? {
        limits::check_table_name(&name)?;
        ensure!(names.insert(name.clone()), "Two files hold the dataset {name:?}.");
        let grid = Some(rows_of(&path, &csv, limits)?);
        datasets.push(Filed { name, grid, as_of: None, retired: false, source: None });
    }
    ensure!(
        !datasets.is_empty(),
        "{} has neither {INDEX}, nor datasets as Code.org keeps them.",
        dir.display()
    );
    Ok(datasets)
}

impl Entry {
    fn read(self, dir: &Path, limits: Limits) -> Result<Filed> {
        let Self { name, file, as_of, retired, source } = self;
        limits::check_table_name(&name)?;
        ensure!(file.is_some() || source.is_some(), "It needs a file or a source.");
        ensure!(file.as_deref().is_none_or(is_plain), "Its file must be a plain name in {ROWS}/.");
        source.iter().try_for_each(|source| Guard::new(true).check_source(source))?;
        let as_of = as_of.as_deref().map(read_time).transpose()?;
        let grid = file.map(|file| read_rows(&dir.join(ROWS).join(file), limits)).transpose()?;
        Ok(Filed { name, grid, as_of, retired, source })
    }
}

/// CSV if it reads back the same, and otherwise JSON. Either way a row is a line, for diffs.
fn render(grid: &Grid, limits: Limits) -> Result<(&'static str, Vec<u8>)> {
    let text = csv::write(grid, limits, Deadline::NONE)?;
    if parse_rows(&text, limits).is_ok_and(|(back, _)| back.digest() == grid.digest()) {
        return Ok(("csv", text));
    }
    let columns = serde_json::to_string(&grid.columns.keys().collect::<Vec<_>>())?;
    let records: Vec<_> = grid.records().map(|(id, record)| record.to_json(id)).collect();
    let text = format!("{{\"columns\":{columns},\"records\":[\n{}\n]}}\n", records.join(",\n"));
    Ok(("json", text.into()))
}

fn read_rows(path: &Path, limits: Limits) -> Result<Grid> {
    rows_of(path, &upstream::read(path)?, limits)
}

fn rows_of(path: &Path, file: &[u8], limits: Limits) -> Result<Grid> {
    let (grid, warnings) = parse_rows(file, limits).with_context(|| path.display().to_string())?;
    for warning in &warnings {
        eprintln!("warning: {}: {warning}", path.display());
    }
    Ok(grid)
}

/// Reads what an export wrote, or any file that `library publish` takes.
fn parse_rows(bytes: &[u8], limits: Limits) -> Result<(Grid, Vec<String>)> {
    let (file, options) = (File::of(bytes), FileOptions::default());
    let opened = file.open(&options)?;
    // Git's markers are good CSV, so they would be published as rows.
    let is_marker = |line: &str| line.starts_with("<<<<<<< ");
    let mut lines = opened.delimited().or(opened.json()).unwrap_or_default().lines();
    ensure!(!lines.any(is_marker), "It holds a merge conflict. Resolve that first.");
    let exact = opened.json().and_then(|text| serde_json::from_str::<ExactRows>(text).ok());
    let import = match (exact, opened.delimited()) {
        (Some(rows), _) => return Ok((rows.into_grid()?, Vec::new())),
        // An export relies on each cell being cast by itself, as `import_csv` does.
        (None, Some(text)) => {
            let mut import = csv::read(text, &ColumnTypes::new(), limits)?;
            import.report.warnings.splice(..0, opened.report().warnings.clone());
            import
        }
        (None, None) => read_upload(file, &options, limits)?,
    };
    Ok((import.grid, import.report.warnings))
}

impl ExactRows {
    fn into_grid(self) -> Result<Grid> {
        let (mut grid, mut last) = (GridBuilder::new(self.columns), None);
        for (number, record) in (1..).zip(&self.records) {
            let id = record
                .get(ID)
                .and_then(Value::as_u64)
                .filter(|&id| Some(id) > last && id < 1 << 53);
            grid.push(
                id.with_context(|| format!("Record {number} needs an id above the last one."))?,
                &Record::from_object(record),
            );
            last = id;
        }
        limits::check_columns(grid.columns())?;
        Ok(grid.finish())
    }
}

/// Safe on any file system. Part of the name's digest keeps apart names that differ only in signs.
fn stem(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug: String =
        words.flat_map(|word| word.chars().chain(['-'])).take(MAX_STEM_CHARS).collect();
    format!("{}{:08x}", slug.to_lowercase(), Digest::of(name).number() as u32)
}

fn write_time(at: Millis) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(at)).to_string()
}

fn read_time(text: &str) -> Result<Millis> {
    let time = humantime::parse_rfc3339_weak(text)
        .context("as_of is a time in UTC, like 2026-01-31T12:00:00Z")?;
    Ok(time.duration_since(UNIX_EPOCH)?.as_millis() as Millis)
}

fn is_plain(file: &str) -> bool {
    Path::new(file).file_name().is_some_and(|name| name == file)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let cannot_read = || format!("Cannot read {}", path.display());
    let file = upstream::read(path)?;
    serde_json::from_str(&decode(&file).with_context(cannot_read)?).with_context(cannot_read)
}

fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, contents).with_context(|| format!("Cannot write {}", path.display()))
}
