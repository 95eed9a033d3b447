//! Groups the files of a split change, so that a definition is in the same bundle as its users.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::code_block::{find_defined_name, split_words};
use super::file_class::{FileClass, compute_related_file_key, get_module_name};
use super::file_diff::{DetailLevel, LineKind};
use super::file_part::FilePart;

/// A shorter name is too often used for something else.
const MIN_NAME_BYTES: usize = 4;

/// Partitions the indices of `parts` into groups of at most `max_bytes`, where `sizes` has the size of
/// each part. A file is joined first with its tests and headers, then with the files with which it
/// shares the most names. Groups and their members are in the order of `parts`.
pub fn group_parts(parts: &[FilePart], sizes: &[usize], max_bytes: usize) -> Vec<Vec<usize>> {
    let mut disjoint_sets =
        DisjointSets { parents: (0..parts.len()).collect(), sizes: sizes.to_vec(), max_bytes };
    let mut first_index_by_key = HashMap::new();
    for (index, part) in parts.iter().enumerate() {
        let first_index =
            *first_index_by_key.entry(compute_related_file_key(&part.file.path)).or_insert(index);
        disjoint_sets.try_union(first_index, index);
    }
    let mut edges: Vec<((usize, usize), usize)> = count_references(parts).into_iter().collect();
    edges.sort_by_key(|&(_, name_count)| Reverse(name_count));
    for ((first_index, second_index), _) in edges {
        disjoint_sets.try_union(first_index, second_index);
    }
    let mut groups = BTreeMap::<usize, Vec<usize>>::new();
    for index in 0..parts.len() {
        groups.entry(disjoint_sets.find_root(index)).or_default().push(index);
    }
    groups.into_values().collect()
}

/// For each pair of indices, counts the names that one part defines and the other's changed lines use.
fn count_references(parts: &[FilePart]) -> BTreeMap<(usize, usize), usize> {
    let definitions = collect_definitions(parts);
    let mut name_counts = BTreeMap::new();
    for (user_index, part) in parts.iter().enumerate().filter(|(_, part)| part.file.class != FileClass::Data)
    {
        let mut counted_names = HashSet::new();
        for (_, line) in part.iter_lines().filter(|(_, line)| line.kind != LineKind::Context) {
            for word in split_words(line.text).filter(|word| word.len() >= MIN_NAME_BYTES) {
                if let Some(&Some(definer_index)) = definitions.get(word)
                    && definer_index != user_index
                    && counted_names.insert(word)
                {
                    let edge = (definer_index.min(user_index), definer_index.max(user_index));
                    *name_counts.entry(edge).or_default() += 1;
                }
            }
        }
    }
    name_counts
}

/// Maps each module name and defined name to its part's index, or to `None` if several parts define it.
fn collect_definitions<'a>(parts: &[FilePart<'a>]) -> HashMap<&'a str, Option<usize>> {
    let mut definitions = HashMap::new();
    for (index, part) in parts.iter().enumerate().filter(|(_, part)| part.file.class != FileClass::Data) {
        let shown_lines = part.iter_lines().filter(|(_, line)| line.min_detail <= DetailLevel::Functions);
        let defined_names = shown_lines.filter_map(|(_, line)| find_defined_name(line.text));
        for name in defined_names.chain([get_module_name(&part.file.path)]) {
            let definer_index = definitions.entry(name).or_insert(Some(index));
            if *definer_index != Some(index) {
                *definer_index = None;
            }
        }
    }
    definitions
}

/// A union-find structure. The root of a set is its lowest index.
struct DisjointSets {
    parents: Vec<usize>,
    /// The total size of each set, valid at its root.
    sizes: Vec<usize>,
    max_bytes: usize,
}

impl DisjointSets {
    fn find_root(&mut self, mut index: usize) -> usize {
        while self.parents[index] != index {
            self.parents[index] = self.parents[self.parents[index]];
            index = self.parents[index];
        }
        index
    }

    /// Does nothing if the union would exceed `max_bytes`.
    fn try_union(&mut self, first_index: usize, second_index: usize) {
        let first_root = self.find_root(first_index);
        let second_root = self.find_root(second_index);
        let size = self.sizes[first_root] + self.sizes[second_root];
        if first_root != second_root && size <= self.max_bytes {
            let root = first_root.min(second_root);
            self.parents[first_root.max(second_root)] = root;
            self.sizes[root] = size;
        }
    }
}
