//! Running closures on scoped threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, ScopedJoinHandle};

/// Runs `task` on every item with at most `max_threads` threads. Results are in the order of `items`.
pub fn map<T: Sync, R: Send>(items: &[T], max_threads: usize, task: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next_index = AtomicUsize::new(0);
    let run_worker = || {
        let mut results = Vec::new();
        loop {
            let index = next_index.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return results };
            results.push((index, task(item)));
        }
    };
    let mut results = thread::scope(|scope| {
        let handles: Vec<_> = (1..max_threads.min(items.len())).map(|_| scope.spawn(run_worker)).collect();
        let mut results = run_worker();
        results.extend(handles.into_iter().flat_map(join_thread));
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Runs `first` on a new thread and `second` on this one.
pub fn join<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let handle = scope.spawn(first);
        let second_result = second();
        (join_thread(handle), second_result)
    })
}

fn join_thread<R>(handle: ScopedJoinHandle<R>) -> R {
    handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
