//! Progress on standard error: one line that is rewritten on a terminal, an occasional one in a log.

use std::io::{IsTerminal, stderr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const LOG_INTERVAL: Duration = Duration::from_secs(15);

pub(crate) struct Progress {
    total: usize,
    /// The number of finished steps, and when that was last logged.
    state: Mutex<(usize, Instant)>,
}

impl Progress {
    pub(crate) fn new(total: usize) -> Self {
        Self { total, state: Mutex::new((0, Instant::now())) }
    }

    /// Records that the step `name` is finished.
    pub(crate) fn step(&self, name: &str) {
        let (done, logged) = &mut *self.state.lock().expect("printing does not panic");
        *done += 1;
        if stderr().is_terminal() {
            eprint!("\r\x1b[K[{done}/{}] {name:.60}", self.total);
        } else if logged.elapsed() > LOG_INTERVAL {
            *logged = Instant::now();
            eprintln!("[{done}/{}] {name}", self.total);
        }
    }

    /// Makes way for other output.
    pub(crate) fn clear(&self) {
        if stderr().is_terminal() {
            eprint!("\r\x1b[K");
        }
    }
}
