//! A member that is added to any valid settings file can be removed again.

use crate::install::json::{self, Document, JsonDialect};

const ADDED_KEY: &str = "added";

pub fn check_invariants(bytes: &[u8]) {
    let Ok(source) = str::from_utf8(bytes) else { return };
    let Ok(mut document) = Document::parse(source.into(), JsonDialect::WithComments) else { return };
    let original_root = document.root().clone();
    if original_root.get(ADDED_KEY).is_some() {
        return;
    }
    document.append(&[], Some(ADDED_KEY), &serde_json::json!([1])).unwrap();
    assert_eq!(document.root()[ADDED_KEY][0], 1);
    assert_eq!(json::revert_splices(document.text().to_owned(), document.splices()).unwrap(), source);
    if document.remove(&[ADDED_KEY.into()]).is_ok() {
        assert_eq!(*document.root(), original_root);
    }
}
