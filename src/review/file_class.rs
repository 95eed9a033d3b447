//! Classifies a file by its path.

const TEST_DIRECTORIES: [&str; 7] = ["test", "tests", "testdata", "spec", "__tests__", "e2e", "testing"];
const TEST_PREFIX: &str = "test_";
const TEST_SUFFIXES: [&str; 5] = ["_test", "_spec", "_tests", "Tests", "Test"];
/// Directories that only separate a project's source from its tests or headers.
const SOURCE_ROOTS: [&str; 4] = ["src", "lib", "main", "include"];
const DATA_DIRECTORIES: [&str; 10] = [
    "testdata",
    "fixtures",
    "__fixtures__",
    "snapshots",
    "__snapshots__",
    "locale",
    "locales",
    "translations",
    "i18n",
    "l10n",
];
const DATA_EXTENSIONS: [&str; 26] = [
    "json",
    "jsonl",
    "ndjson",
    "csv",
    "tsv",
    "xml",
    "svg",
    "snap",
    "golden",
    "lock",
    "sum",
    "map",
    "log",
    "txt",
    "md",
    "rst",
    "adoc",
    "po",
    "pot",
    "xlf",
    "xliff",
    "strings",
    "resx",
    "arb",
    "ftl",
    "properties",
];

/// Ordered by the priority with which a prompt's budget is spent on unchanged lines.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileClass {
    Source,
    Test,
    /// Data, translations and prose.
    Data,
}

pub fn classify_path(path: &str) -> FileClass {
    let (directory, file_name) = split_path(path);
    let is_under = |names: &[&str]| directory.split('/').any(|component| names.contains(&component));
    let extension = file_name.rsplit_once('.').map_or("", |(_, extension)| extension);
    if DATA_EXTENSIONS.contains(&extension) || is_under(&DATA_DIRECTORIES) {
        return FileClass::Data;
    }
    let stem = get_stem(file_name);
    let has_test_name = strip_test_affixes(stem) != stem
        || stem == "tests"
        || file_name.contains(".test.")
        || file_name.contains(".spec.");
    if has_test_name || is_under(&TEST_DIRECTORIES) { FileClass::Test } else { FileClass::Source }
}

/// Returns the same key for a source file, its header and its test, wherever the project keeps each.
pub fn compute_related_file_key(path: &str) -> String {
    let (directory, file_name) = split_path(path);
    let mut components: Vec<&str> = directory
        .split('/')
        .filter(|name| !name.is_empty() && !TEST_DIRECTORIES.contains(name) && !SOURCE_ROOTS.contains(name))
        .collect();
    components.push(strip_test_affixes(get_stem(file_name)));
    components.join("/")
}

/// The name by which other files import `path`.
pub fn get_module_name(path: &str) -> &str {
    get_stem(split_path(path).1)
}

/// Returns the directory, which is empty at the root, and the file name.
pub fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn get_stem(file_name: &str) -> &str {
    file_name.split('.').find(|part| !part.is_empty()).unwrap_or_default()
}

fn strip_test_affixes(stem: &str) -> &str {
    let mut stem = stem.trim_prefix(TEST_PREFIX);
    for suffix in TEST_SUFFIXES {
        stem = stem.trim_suffix(suffix);
    }
    stem
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_classified_by_directory_name_and_extension() {
        let cases = [
            ("src/latest.rs", FileClass::Source),
            ("config/deploy.yaml", FileClass::Source),
            ("pkg/cart_test.go", FileClass::Test),
            ("web/cart.spec.ts", FileClass::Test),
            ("tests/cart.py", FileClass::Test),
            ("config/locales/de.yml", FileClass::Data),
            ("tests/orders.json", FileClass::Data),
        ];
        for (path, expected) in cases {
            assert_eq!(classify_path(path), expected, "{path}");
        }
    }

    #[test]
    fn a_source_file_and_its_test_have_the_same_key() {
        assert_eq!(
            compute_related_file_key("src/main/java/shop/Cart.java"),
            compute_related_file_key("src/test/java/shop/CartTest.java")
        );
    }
}
