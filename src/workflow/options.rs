//! The options that `cct review` and `cct review submit` share, and the review input that both build.

use std::path::Path;

use anyhow::Result;

use super::caller::Caller;
use crate::changeset::{Changeset, Target};
use crate::config::{Profile, Subject};
use crate::context::Context;
use crate::error::Exit;
use crate::review::{Focus, ReviewRequest};
use crate::secrets::Redactor;

#[derive(Debug, Clone, Default)]
pub struct ReviewOptions {
    pub providers: Vec<String>,
    pub base: Option<String>,
    pub focus: Option<Focus>,
    pub request: Option<String>,
}

/// The caller's profile, and a redactor for its project.
pub struct ReviewSetup {
    pub profile: Profile,
    pub redactor: Redactor,
}

impl ReviewSetup {
    /// Call it before or beside the capture: the redactor searches the project for secrets in the background.
    pub fn load(context: &Context, caller: &Caller, root: &Path) -> Result<Self> {
        let profile = Profile::load_from(context, &caller.settings.profile_path)?;
        let mut redactor = profile.build_redactor(context);
        redactor.register_project_secrets(context, root);
        Ok(Self { profile, redactor })
    }

    /// A request with the reviewers and the focus. Callers add the rest.
    pub fn build_request(
        self,
        context: &Context,
        caller: &Caller,
        options: &ReviewOptions,
        changeset: Changeset,
    ) -> Result<ReviewRequest> {
        let provider_names =
            if options.providers.is_empty() { &caller.settings.providers } else { &options.providers };
        let subject = Subject { host: caller.host, model: caller.subject_model() };
        let panel = crate::providers::select_panel(context, &self.profile, provider_names, &subject)?;
        Ok(ReviewRequest {
            focus: options.focus.unwrap_or(caller.settings.focus),
            subject_model: subject.model,
            ..ReviewRequest::new(changeset, panel, self.redactor)
        })
    }
}

pub fn require_change(changeset: &Changeset) -> Result<()> {
    if !changeset.is_empty() {
        return Ok(());
    }
    let hint = match changeset.captured.target {
        _ if !changeset.captured.paths.is_empty() => "no changed file matches the paths after `--`",
        Target::Index => "stage a file with `git add`, or review the working tree without `--staged`",
        Target::Commit(_) => "name an earlier base with `--base REF`",
        Target::WorkingTree => {
            "edit a file first; for work that is already in the base, name the commit before it with `--base REF`"
        }
    };
    Err(Exit::NoInput.error(format!("there is no change against {}", changeset.base.label), hint))
}
