//! Data flows one way: each module uses only those before it.

use std::{collections::BTreeSet, fs, path::Path};

use quote::ToTokens;
use syn::visit::Visit;

/// Folders, each with its modules from the first layer to the last.
const LAYERS: [(&str, &[&str]); 2] = [
    (
        "src",
        &[
            "limits",
            "text",
            "words",
            "diagnostic",
            "syntax",
            "model",
            "lower",
            "analysis",
            "rules",
            "api",
            "emit",
            "diff",
            "fixing",
        ],
    ),
    (
        "src/analysis",
        &[
            "commands",
            "skew",
            "held",
            "language",
            "description",
            "proof",
            "lua",
            "matcher",
            "mapping",
            "lookup",
        ],
    ),
];

/// The paths that a file names outside its tests, as lists of names.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn add(&mut self, mut start: Vec<String>, tree: &syn::UseTree) {
        match tree {
            syn::UseTree::Path(path) => {
                start.push(path.ident.to_string());
                self.add(start, &path.tree);
            }
            syn::UseTree::Group(group) => group.items.iter().for_each(|item| self.add(start.clone(), item)),
            last => self.0.push([start, vec![last.to_token_stream().to_string()]].concat()),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if module.ident != "tests" {
            syn::visit::visit_item_mod(self, module);
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

/// The paths that the module at `place` and its children name, from the crate's root. `module` is its own.
fn absolute_paths(place: &Path, module: &[String]) -> Vec<Vec<String>> {
    if place.is_dir() {
        let entries = fs::read_dir(place).unwrap().map(|entry| entry.unwrap().path());
        let of_entry = |entry: std::path::PathBuf| {
            let name = entry.file_stem().unwrap().to_str().unwrap().to_owned();
            absolute_paths(&entry, &[module, Some(name).filter(|name| name != "mod").as_slice()].concat())
        };
        return entries
            .filter(|entry| entry.is_dir() || entry.extension().is_some_and(|end| end == "rs"))
            .flat_map(of_entry)
            .collect();
    }
    let mut paths = Paths::default();
    paths.visit_file(&syn::parse_file(&fs::read_to_string(place.with_extension("rs")).unwrap()).unwrap());
    let absolute = |path: Vec<String>| match path.iter().take_while(|name| *name == "super").count() {
        0 if path[0] == "crate" => path[1..].to_vec(),
        0 => [&["::".to_owned()], &path[..]].concat(),
        up => [&module[..module.len() - up], &path[up..]].concat(),
    };
    paths.0.into_iter().map(absolute).collect()
}

#[test]
fn no_layer_uses_a_later_one() {
    for (folder, layers) in LAYERS {
        let parent: Vec<_> =
            folder.split('/').skip_while(|name| *name != "src").skip(1).map(String::from).collect();
        let names = fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned());
        let modules: BTreeSet<_> = names.filter(|name| name != "mod" && name != "lib").collect();
        assert_eq!(
            modules,
            layers.iter().map(|name| name.to_string()).collect(),
            "give each module of {folder} its place"
        );
        for (place, layer) in layers.iter().enumerate() {
            for path in
                absolute_paths(&Path::new(folder).join(layer), &[&parent[..], &[layer.to_string()]].concat())
            {
                let Some(used) =
                    path.strip_prefix(&parent[..]).and_then(<[_]>::first).filter(|used| *used != "::")
                else {
                    continue;
                };
                // `fixing` stands on top of all, and calls the crate's own functions.
                if *layer == "fixing" {
                    continue;
                }
                // A name that the parent re-exports would hide where it comes from.
                let used = if used == "Description" { "description" } else { used };
                assert!(layers[..=place].contains(&used), "{folder}/{layer} uses {}", path.join("::"));
            }
        }
    }
}

#[test]
fn only_lower_reads_files() {
    for layer in LAYERS[0].1 {
        let paths = absolute_paths(&Path::new("src").join(layer), &[layer.to_string()]);
        let reads = paths.iter().any(|path| {
            path.starts_with(&["::", "std", "fs"].map(String::from))
                || path.ends_with(&["Source", "read"].map(String::from))
        });
        assert_eq!(reads, *layer == "lower", "{layer}");
    }
}
