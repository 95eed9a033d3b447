//! Git's raw diff and status output, and stored digests.

use crate::changeset::Digest;
use crate::git;

pub fn check_invariants(bytes: &[u8]) {
    // Both parsers may reject the input, but must not panic.
    let _ = git::parse_raw_diff(bytes);
    let _ = git::parse_status(bytes);
    if let Ok(digest) = Digest::try_from(String::from_utf8_lossy(bytes).into_owned()) {
        let reparsed_digest =
            Digest::try_from(String::from(digest.clone())).expect("a formatted digest is valid");
        assert_eq!(reparsed_digest, digest);
    }
}
