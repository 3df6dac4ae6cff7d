//! Ctrl-C and its like end the process at once, except while there is a temporary file to remove.

use signal_hook::{consts, flag, low_level};
use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

#[cfg(unix)]
const SIGNALS: &[c_int] = &[
    consts::SIGINT,
    consts::SIGTERM,
    consts::SIGHUP,
    consts::SIGQUIT,
];
#[cfg(not(unix))]
const SIGNALS: &[c_int] = consts::TERM_SIGNALS;

struct State {
    ends_at_once: Arc<AtomicBool>,
    /// The number of the signal that has come, or 0.
    pending: Arc<AtomicUsize>,
}

static STATE: LazyLock<State> = LazyLock::new(|| {
    let state = State {
        ends_at_once: Arc::new(true.into()),
        pending: Arc::default(),
    };
    for &signal in SIGNALS.iter().filter(|&&signal| !is_ignored(signal)) {
        // A signal that cannot be handled keeps its default, which costs only the tidying.
        _ = flag::register_usize(signal, state.pending.clone(), signal as usize);
        _ = flag::register_conditional_default(signal, state.ends_at_once.clone());
    }
    state
});

/// Returns whether the process was started with the signal ignored, which only Linux tells safe
/// code.
///
/// Under `nohup` a hang-up is ignored, and a handler would undo that.
fn is_ignored(signal: c_int) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let Some(mask) = status.lines().find_map(|line| line.strip_prefix("SigIgn:")) else {
        return false;
    };
    u128::from_str_radix(mask.trim(), 16).is_ok_and(|mask| (mask >> (signal - 1)) & 1 == 1)
}

/// While this lives, a signal waits. When it is dropped, the signal ends the process as it would
/// have.
///
/// Make it before the temporary file, so that the file is dropped first, and [`check`](Self::check)
/// it often.
pub struct Deferred {
    is_outermost: bool,
}

impl Deferred {
    pub fn new() -> Self {
        Self {
            is_outermost: STATE.ends_at_once.swap(false, Ordering::SeqCst),
        }
    }

    /// Returns an error once a signal has come, so that the caller unwinds.
    pub fn check(&self) -> io::Result<()> {
        match STATE.pending.load(Ordering::SeqCst) {
            0 => Ok(()),
            // `ErrorKind::Interrupted` would only make `write_all` try again.
            _ => Err(io::Error::other("interrupted")),
        }
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        if !self.is_outermost {
            return;
        }
        STATE.ends_at_once.store(true, Ordering::SeqCst);
        let signal = STATE.pending.load(Ordering::SeqCst);
        if signal != 0 {
            _ = low_level::emulate_default_handler(signal as c_int);
        }
    }
}
