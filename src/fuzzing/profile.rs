//! An entry that is added to any valid profile can be removed again.

use std::path::Path;

use crate::config::Profile;
use crate::config::toml_editor::TomlEditor;

pub fn check_invariants(bytes: &[u8]) {
    let Ok(source) = str::from_utf8(bytes) else { return };
    let path = Path::new("providers.toml");
    let Ok(profile) = Profile::parse(path, source) else { return };
    for name in profile.list_names() {
        let _ = profile.get_provider(name);
    }
    if source.contains("added") {
        return;
    }
    let mut editor = TomlEditor::new(source.into());
    editor.set(&["providers", "added", "command"], &"x".into(), 2).unwrap();
    // An edit that does not parse is never written.
    if Profile::parse(path, editor.as_str()).is_ok() {
        editor.remove(&["providers", "added"]).unwrap();
        assert_eq!(editor.as_str(), source);
    }
}
