//! Derives a file's syntax, and the likelihood of a live secret in it, from its path.

const CREDENTIAL_FILE_NAMES: &[&str] = &[
    ".boto",
    ".dev.vars",
    ".dockercfg",
    ".envrc",
    ".flaskenv",
    ".git-credentials",
    ".htpasswd",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".secrets",
    ".vault-token",
    "_netrc",
    "credentials",
    "credentials.json",
    "credentials.toml",
    "master.key",
    "secrets.json",
    "secrets.tfvars",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
];

/// Formats in which an unquoted value is a string, not an identifier.
const CONFIGURATION_EXTENSIONS: &[&str] = &[
    "bash",
    "bat",
    "cfg",
    "cmd",
    "cnf",
    "conf",
    "config",
    "dockerfile",
    "env",
    "fish",
    "http",
    "ini",
    "log",
    "mk",
    "properties",
    "service",
    "sh",
    "xml",
    "yaml",
    "yml",
    "zsh",
];

const DOCUMENTATION_EXTENSIONS: &[&str] = &["adoc", "markdown", "md", "mdx", "rst"];

const SOURCE_EXTENSIONS: &[&str] = &["cjs", "go", "js", "mjs", "py", "rb", "rs", "ts"];

const SAMPLE_WORDS: &[&str] = &["example", "examples", "sample", "samples", "template", "tpl"];

const TEST_WORDS: &[&str] = &[
    "bench",
    "benches",
    "conftest",
    "e2e",
    "fixture",
    "fixtures",
    "fuzz",
    "mock",
    "mocks",
    "snap",
    "snapshots",
    "spec",
    "test",
    "testcase",
    "testdata",
    "testing",
    "tests",
    "testsuite",
    "testutil",
    "testutils",
    "vectors",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// Source code or JSON, where an unquoted word is an identifier.
    Code,
    /// Configuration or a shell script, where an unquoted word is a string.
    Configuration,
    /// A file that exists to hold credentials, such as `.env`.
    Credentials,
    /// Prose, a prompt or a message, which can quote any of the others.
    Text,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FilePurpose {
    Production,
    /// Documentation, examples and templates.
    Documentation,
    Test,
}

#[derive(Debug, Clone, Copy)]
pub struct FileType {
    pub syntax: Syntax,
    pub purpose: FilePurpose,
}

impl FileType {
    /// An empty `path` denotes text that is not a file.
    pub fn from_path(path: &str) -> Self {
        let name = get_file_name(path).to_ascii_lowercase();
        let unsuffixed_name = name.trim_suffix(".example").trim_suffix(".sample").trim_suffix(".template");
        let extension = unsuffixed_name.rsplit_once('.').map_or("", |(_, extension)| extension);
        let is_documentation = DOCUMENTATION_EXTENSIONS.contains(&extension);
        let is_named_by_convention = extension.is_empty()
            || name.starts_with("dockerfile")
            || (name.starts_with('.') && !SOURCE_EXTENSIONS.contains(&extension));
        let syntax = if is_credential_file(path) {
            Syntax::Credentials
        } else if path.is_empty() || is_documentation || extension == "txt" {
            Syntax::Text
        } else if CONFIGURATION_EXTENSIONS.contains(&extension) || is_named_by_convention {
            Syntax::Configuration
        } else {
            Syntax::Code
        };
        Self { syntax, purpose: classify_purpose(path, is_documentation) }
    }
}

fn classify_purpose(path: &str, is_documentation: bool) -> FilePurpose {
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    let lowercase = path.to_ascii_lowercase();
    let words: Vec<&str> = lowercase.split(['/', '.', '_', '-']).collect();
    // `spec.md` is a specification, not a test.
    let is_test_word = |word: &&str| TEST_WORDS.contains(word) && !(is_documentation && *word == "spec");
    if words.iter().any(is_test_word) || stem.ends_with("Test") || stem.ends_with("Tests") {
        return FilePurpose::Test;
    }
    // In `com/example/App.java`, `example` is part of a package name.
    let is_sample =
        words.iter().any(|word| SAMPLE_WORDS.contains(word)) && !lowercase.contains("com/example/");
    let is_in_docs = words.iter().any(|word| ["doc", "docs", "readme"].contains(word));
    if is_documentation || is_sample || is_in_docs {
        FilePurpose::Documentation
    } else {
        FilePurpose::Production
    }
}

fn get_file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether the file exists to hold credentials. Backups count; samples such as `.env.example` do not.
pub fn is_credential_file(path: &str) -> bool {
    let name = get_file_name(path).trim_suffix("~").trim_suffix(".bak");
    if CREDENTIAL_FILE_NAMES.contains(&name) {
        return true;
    }
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let has_env_prefix = name.strip_prefix(".env").is_some_and(|suffix| suffix.starts_with(['.', '-', '_']));
    if extension != "env" && !has_env_prefix {
        return false;
    }
    let is_sample = name.split(['.', '-', '_']).any(|word| word == "dist" || SAMPLE_WORDS.contains(&word));
    !is_sample && !SOURCE_EXTENSIONS.contains(&extension)
}
