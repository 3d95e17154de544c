//! Code.org's own seed folder, `dashboard/config/datablock_storage`: a manifest, and either
//! `NAME.csv` beside it or `datasets/SLUG.json`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use datablock_files::text::decode;
use serde_json::{Map, Value};

/// Gives each dataset's name, its file, and its CSV.
pub(super) fn datasets(dir: &Path) -> Result<Vec<(String, PathBuf, Vec<u8>)>> {
    let mut datasets = Vec::new();
    for path in files(dir, "csv")? {
        let name = path.file_stem().and_then(|stem| stem.to_str());
        let name = name.with_context(|| format!("The name of {} is not UTF-8.", path.display()))?;
        datasets.push((name.to_owned(), path.clone(), read(&path)?));
    }
    for path in files(&dir.join("datasets"), "json")? {
        let (name, csv) =
            unwrap(&read(&path)?).with_context(|| format!("Cannot read {}", path.display()))?;
        datasets.push((name, path, csv.into()));
    }
    Ok(datasets)
}

/// A clone without Git LFS has a stub for each file, which would pass for a CSV of two rows.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let file = fs::read(path).with_context(|| format!("Cannot read {}", path.display()))?;
    ensure!(
        !file.starts_with(b"version https://git-lfs"),
        "{} is a Git LFS stub. Run `git lfs pull` first.",
        path.display()
    );
    Ok(file)
}

/// Hidden files are left out, such as those that macOS adds to an archive.
fn files(dir: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = dir.is_dir().then(|| fs::read_dir(dir)).transpose()?.into_iter().flatten();
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
            && path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
    });
    paths.sort();
    Ok(paths)
}

/// Upstream does not document these fields, so the CSV is known by being the one text of several lines.
fn unwrap(file: &[u8]) -> Result<(String, String)> {
    let fields: Map<String, Value> = serde_json::from_str(&decode(file)?)?;
    let name = ["table_name", "name"].into_iter().find_map(|field| fields.get(field)?.as_str());
    let texts = fields.values().filter_map(Value::as_str).filter(|text| text.contains('\n'));
    match (name, &Vec::from_iter(texts)[..]) {
        (Some(name), [csv]) => Ok((name.to_owned(), (*csv).to_owned())),
        _ => bail!(
            "it must have a table_name or a name, and one text of CSV. If `library export` wrote \
             this folder, its datasets.json is missing"
        ),
    }
}
