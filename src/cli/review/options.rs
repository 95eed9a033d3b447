//! The flags that `cct review` and `cct review submit` share.

use clap::Args;

use super::format::FormatFlags;
use crate::review::Focus;
use crate::workflow::options::ReviewOptions;

#[derive(Args)]
pub struct ReviewFlags {
    /// Who reviews; repeat it for a panel
    #[arg(long = "provider", value_name = "NAME")]
    providers: Vec<String>,
    /// Review everything since the merge base with this
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// What to look for; all of the change is sent in any case
    #[arg(long)]
    scope: Option<Focus>,
    /// What the change was meant to do
    #[arg(long, value_name = "TEXT")]
    request: Option<String>,
    #[command(flatten)]
    pub output: FormatFlags,
}

impl ReviewFlags {
    pub fn into_options(self) -> ReviewOptions {
        ReviewOptions { providers: self.providers, base: self.base, focus: self.scope, request: self.request }
    }
}
