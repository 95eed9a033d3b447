//! An artifact's front matter, which `cct verify` reads from a pull request.

use crate::artifact::FrontMatter;

pub fn check_invariants(bytes: &[u8]) {
    let Ok(source) = str::from_utf8(bytes) else { return };
    if let Ok(front_matter) = FrontMatter::parse(source) {
        let rendered_text = front_matter.render().expect("parsed front matter can be rendered");
        let reparsed_front_matter =
            FrontMatter::parse(&rendered_text).expect("rendered front matter can be parsed");
        assert_eq!(reparsed_front_matter.verdict, front_matter.verdict);
    }
}
