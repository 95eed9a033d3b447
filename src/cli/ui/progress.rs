//! Live progress of a review, on stderr.

use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};

use crate::review::{ProgressCallback, ProgressEvent};
use crate::text::to_single_line;

const BAR_TEMPLATE: &str = "{spinner:.cyan} {bar:16.cyan/dim} {pos}/{len} {elapsed:>3} {wide_msg}";
const TICK_INTERVAL: Duration = Duration::from_millis(100);
/// Gemini CLI cancels a command that prints nothing for too long.
const HEARTBEAT_INTERVAL: Duration = Duration::from_mins(1);

/// Runs `job` behind a progress bar. Without a terminal, prints one line a minute instead.
pub fn run_with_progress<T>(job: impl FnOnce(ProgressCallback) -> T) -> T {
    let bar = ProgressBar::new(0);
    if bar.is_hidden() {
        let (_running_guard, finished) = mpsc::channel();
        std::thread::spawn(move || print_heartbeats(&finished));
        return job(&|_| {});
    }
    bar.set_style(ProgressStyle::with_template(BAR_TEMPLATE).expect("the template is valid"));
    let received_bytes = AtomicU64::new(0);
    let result = job(&|event| update_bar(&bar, &received_bytes, &event));
    bar.finish_and_clear();
    result
}

/// Returns when the sender of `finished` is dropped.
fn print_heartbeats(finished: &Receiver<()>) {
    let started_at = Instant::now();
    while finished.recv_timeout(HEARTBEAT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        let elapsed_seconds = started_at.elapsed().as_secs();
        let _ = writeln!(std::io::stderr(), "still waiting for the reviewer ({elapsed_seconds} s)");
    }
}

fn update_bar(bar: &ProgressBar, received_bytes: &AtomicU64, event: &ProgressEvent) {
    let message = match *event {
        ProgressEvent::Planned { provider, request_count } => {
            bar.inc_length(request_count as u64);
            bar.enable_steady_tick(TICK_INTERVAL);
            format!("{provider} is reviewing")
        }
        ProgressEvent::RequestFinished => return bar.inc(1),
        ProgressEvent::ProviderSkipped { provider } => format!("{provider} gave no answer"),
        ProgressEvent::ToolCalled { provider, description } => format!("{provider} is {description}"),
        ProgressEvent::Streamed { provider, byte_count } => {
            let byte_count = byte_count as u64;
            let total_bytes = received_bytes.fetch_add(byte_count, Ordering::Relaxed) + byte_count;
            format!("{provider} is replying ({} received)", DecimalBytes(total_bytes))
        }
        ProgressEvent::RateLimited { provider, delay } => {
            format!("{provider} is rate limited; retrying in {:.0} s", delay.as_secs_f64())
        }
    };
    bar.set_message(to_single_line(&message));
}
