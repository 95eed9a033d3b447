//! `CCT_LOG`: diagnostics on stderr.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::context::{Environment, variables};

/// Installs the subscriber if `CCT_LOG` names a level. Only cct's own events are shown, because a
/// library's events could contain request headers.
pub fn init(env: &Environment) {
    let Some(level) = env.get(variables::LOG).and_then(|value| value.parse::<LevelFilter>().ok()) else {
        return;
    };
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_timer(tracing_subscriber::fmt::time::uptime());
    tracing_subscriber::registry().with(layer).with(Targets::new().with_target("cct", level)).init();
}
