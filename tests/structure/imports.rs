//! Which of a crate's files imports from which. A re-export counts as the file that defines the item.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

type Segments = Vec<String>;

pub struct Imports(BTreeSet<(String, String)>);

#[derive(Default)]
struct File {
    /// The module that is being read, which may lie inside the file's own.
    scope: Segments,
    /// What each name from a `use` stands for.
    aliases: BTreeMap<String, Segments>,
    /// Every path that it names, but for its re-exports. Each starts at the crate's root.
    paths: Vec<Segments>,
}

impl Imports {
    pub fn of_directory(sources: &Path) -> Self {
        let files = walkdir::WalkDir::new(sources).into_iter().map(|entry| entry.unwrap().into_path());
        Self::of_sources(
            files.filter(|path| path.extension().is_some_and(|it| it == "rs") && !path.ends_with("tests.rs")).map(
                |path| {
                    let stem = path.strip_prefix(sources).unwrap().with_extension("");
                    let parts = stem
                        .iter()
                        .map(|part| part.to_str().unwrap())
                        .filter(|it| !["mod", "lib", "main"].contains(it));
                    (Vec::from_iter(parts).join("::"), fs::read_to_string(&path).unwrap())
                },
            ),
        )
    }

    pub fn of_sources<S: AsRef<str>>(sources: impl IntoIterator<Item = (S, S)>) -> Self {
        let read = |(module, text): (S, S)| {
            let scope = module.as_ref().split_terminator("::").map(String::from).collect();
            let mut file = File { scope, ..File::default() };
            file.visit_file(&syn::parse_file(text.as_ref()).unwrap());
            (module.as_ref().to_owned(), file)
        };
        let files: BTreeMap<String, File> = sources.into_iter().map(read).collect();
        let named = files.iter().flat_map(|(from, file)| file.paths.iter().map(move |path| (from, path)));
        let pairs = named.filter_map(|(from, path)| Some((from.clone(), definer(&files, path)?)));
        Self(pairs.filter(|(from, to)| from != to).collect())
    }

    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(from, to)| (from.as_str(), to.as_str()))
    }

    pub fn cycle(&self) -> Option<String> {
        // What remains when dead ends are taken away is in a cycle, or leads to one.
        let mut pairs = Vec::from_iter(self.all());
        while let Some(dead) = pairs.iter().position(|(_, to)| pairs.iter().all(|(from, _)| from != to)) {
            pairs.remove(dead);
        }
        let mut trail = vec![pairs.first()?.0];
        loop {
            let next = pairs.iter().find(|(from, _)| Some(from) == trail.last())?.1;
            let start = trail.iter().position(|&module| module == next);
            trail.push(next);
            if let Some(start) = start {
                return Some(trail[start..].join(" > "));
            }
        }
    }
}

/// Returns the file that defines what `path` names, or nothing for a module as such.
fn definer(files: &BTreeMap<String, File>, path: &[String]) -> Option<String> {
    let length = (0..=path.len()).rfind(|&length| files.contains_key(&path[..length].join("::")))?;
    let (module, (name, rest)) = (path[..length].join("::"), path[length..].split_first()?);
    // A path from another crate seems to lie in the module that imports it, and yet in none of that module's files.
    let is_foreign = |target: &Segments| {
        target.starts_with(&path[..length]) && !files.contains_key(&target[..target.len().min(length + 1)].join("::"))
    };
    match files[&module].aliases.get(name) {
        Some(target) if is_foreign(target) => None,
        Some(target) => definer(files, &[target, rest].concat()),
        None => Some(module),
    }
}

impl File {
    fn rooted(&self, path: &[String]) -> Segments {
        let supers = path.iter().take_while(|&segment| segment == "super").count();
        match path[0].as_str() {
            "crate" => path[1..].to_vec(),
            "self" => [&self.scope, &path[1..]].concat(),
            _ => [&self.scope[..self.scope.len() - supers], &path[supers..]].concat(),
        }
    }

    fn add_use(&mut self, tree: &syn::UseTree, prefix: &[String], is_export: bool) {
        let (name, alias) = match tree {
            syn::UseTree::Path(it) => {
                return self.add_use(&it.tree, &[prefix, &[it.ident.to_string()]].concat(), is_export);
            }
            syn::UseTree::Group(group) => return group.items.iter().for_each(|it| self.add_use(it, prefix, is_export)),
            syn::UseTree::Name(it) => (it.ident.to_string(), None),
            syn::UseTree::Rename(it) => (it.ident.to_string(), Some(it.rename.to_string())),
            syn::UseTree::Glob(_) => ("*".into(), None),
        };
        let path = if name == "self" { prefix.to_vec() } else { [prefix, &[name]].concat() };
        let rooted = self.rooted(&path);
        if !prefix.is_empty() && path.last().unwrap() != "*" {
            self.aliases.insert(alias.unwrap_or_else(|| path.last().unwrap().clone()), rooted.clone());
        }
        self.paths.extend((!is_export).then_some(rooted));
    }
}

impl Visit<'_> for File {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&item.tree, &[], !matches!(item.vis, syn::Visibility::Inherited));
    }

    /// A unit test may use any layer.
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            self.scope.push(item.ident.to_string());
            visit::visit_item_mod(self, item);
            self.scope.pop();
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = Vec::from_iter(path.segments.iter().map(|segment| segment.ident.to_string()));
        self.paths.push(self.rooted(&segments));
        visit::visit_path(self, path);
    }
}
