//! Finding modules that import each other in a circle. Cargo already forbids that between crates.
//!
//! A folder counts as one module to those outside it, so two folders may not use each other either,
//! even through different files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// The names from a crate's root down.
type ModulePath = Vec<String>;
/// The paths that each module mentions, as they are written.
type Mentions = BTreeMap<ModulePath, Vec<Vec<String>>>;

pub(crate) fn check() -> Result<()> {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--format-version=1"])
        .output()?;
    let metadata: Value =
        serde_json::from_slice(&output.stdout).context("Cannot read `cargo metadata`")?;
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut found = Vec::new();
    for target in list(&metadata["packages"]).iter().flat_map(|package| list(&package["targets"])) {
        let (root, mut mentions) =
            (target["src_path"].as_str().unwrap_or_default(), Mentions::new());
        read_module(Path::new(root), Vec::new(), &mut mentions)?;
        found.extend(
            circles(&mentions).iter().map(|(from, to)| format!("{root}: {from} uses {to}")),
        );
    }
    ensure!(found.is_empty(), "These imports go in a circle:\n{}", found.join("\n"));
    Ok(())
}

fn read_module(file: &Path, module: ModulePath, all: &mut Mentions) -> Result<()> {
    let text = std::fs::read_to_string(file).with_context(|| file.display().to_string())?;
    let syntax = syn::parse_file(&text)?;
    let is_folder = module.is_empty() || file.ends_with("mod.rs");
    let folder: PathBuf = if is_folder { file.with_file_name("") } else { file.with_extension("") };
    for item in &syntax.items {
        if let Item::Mod(child) = item
            && child.content.is_none()
        {
            let name = child.ident.to_string();
            let file = Some(folder.join(format!("{name}.rs"))).filter(|file| file.exists());
            let file = file.unwrap_or_else(|| folder.join(&name).join("mod.rs"));
            read_module(&file, [&module[..], &[name]].concat(), all)?;
        }
    }
    all.insert(module, mentions(&syntax));
    Ok(())
}

fn mentions(file: &syn::File) -> Vec<Vec<String>> {
    let mut paths = Paths::default();
    paths.visit_file(file);
    paths.0
}

#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn add_use(&mut self, mut path: Vec<String>, tree: &UseTree) {
        match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                self.add_use(path, &step.tree);
            }
            UseTree::Group(group) => {
                group.items.iter().for_each(|tree| self.add_use(path.clone(), tree))
            }
            UseTree::Name(syn::UseName { ident })
            | UseTree::Rename(syn::UseRename { ident, .. }) => {
                self.0.push([path, vec![ident.to_string()]].concat());
            }
            UseTree::Glob(_) => self.0.push(path),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_use_tree(&mut self, tree: &UseTree) {
        self.add_use(Vec::new(), tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.0.push(path.segments.iter().map(|step| step.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    /// In a module written inline, such as a file's tests, `super` is the file itself.
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        let mut inner = Self::default();
        visit::visit_item_mod(&mut inner, module);
        self.0.extend(inner.0.into_iter().filter(|path| path[0] == "crate"));
    }
}

/// The imports that lie on a circle, or between two.
fn circles(mentions: &Mentions) -> BTreeSet<(String, String)> {
    let mut edges = BTreeSet::new();
    for (from, paths) in mentions {
        let targets = paths.iter().filter_map(|path| resolve(from, path, mentions));
        edges.extend(targets.filter(|to| to != from).map(|to| siblings(from, &to)));
    }
    loop {
        let (users, used): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
        let count = edges.len();
        edges.retain(|(from, to)| used.contains(from) && users.contains(to));
        if edges.len() == count {
            return edges;
        }
    }
}

/// The module of this crate that a path leads into, if any.
fn resolve(from: &ModulePath, path: &[String], modules: &Mentions) -> Option<ModulePath> {
    let mut at = from.clone();
    for (position, name) in path.iter().enumerate() {
        let child = [&at[..], std::slice::from_ref(name)].concat();
        match name.as_str() {
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            "self" => {}
            _ if modules.contains_key(&child) => at = child,
            _ => return (position > 0).then_some(at),
        }
    }
    Some(at)
}

/// Names both ends at the level where their paths part. A folder's own file is `self` in it.
fn siblings(from: &ModulePath, to: &ModulePath) -> (String, String) {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let name = |path: &ModulePath| {
        let own = path.get(shared).cloned().unwrap_or("self".to_owned());
        [&path[..shared], &[own]].concat().join("::")
    };
    (name(from), name(to))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn circles_in(files: &[(&str, &str)]) -> Vec<String> {
        let file = |(module, text): &(&str, &str)| {
            let module = module.split_terminator("::").map(str::to_owned).collect();
            (module, mentions(&syn::parse_file(text).unwrap()))
        };
        let found = circles(&files.iter().map(file).collect());
        found.iter().map(|(from, to)| format!("{from} > {to}")).collect()
    }

    #[test]
    fn a_circle_is_found_through_uses_and_written_out_paths() {
        let files = [
            ("", ""),
            ("a", "use crate::{b::B, d};"),
            ("b", "fn f() { super::c::f() }"),
            ("c", "use super::a::*;"),
            ("d", ""),
        ];
        assert_eq!(circles_in(&files), ["a > b", "b > c", "c > a"]);
        assert_eq!(circles_in(&[files[0], files[1], files[2], ("c", ""), files[4]]), [""; 0]);
    }

    #[test]
    fn two_folders_may_not_use_each_other_through_different_files() {
        let files = [
            ("", ""),
            ("a", ""),
            ("a::x", "use crate::b::x::X;"),
            ("a::y", ""),
            ("b", ""),
            ("b::x", ""),
            ("b::y", "use crate::a::y::Y;"),
        ];
        assert_eq!(circles_in(&files), ["a > b", "b > a"]);
    }

    #[test]
    fn a_file_may_not_use_what_its_folder_exports() {
        let files = [("", "pub use a::A;"), ("a", "use crate::B;")];
        assert_eq!(circles_in(&files), ["a > self", "self > a"]);
    }
}
