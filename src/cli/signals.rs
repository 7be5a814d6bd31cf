//! The signals that ask a search to save and stop.

use std::sync::{Arc, atomic::AtomicUsize};

use signal_hook::{consts, flag};

use crate::{Error, Result, engine::Options};

/// The first signal asks the search to save and stop, and is noted in the result. A second Ctrl-C ends
/// the program at once, which the run also survives.
pub(super) fn catch_signals(options: &Options) -> Result<Arc<AtomicUsize>> {
    let caught = Arc::new(AtomicUsize::new(0));
    let register = || {
        flag::register_conditional_shutdown(consts::SIGINT, 128 + consts::SIGINT, options.cancel.clone())?;
        for signal in [consts::SIGINT, consts::SIGTERM].into_iter().chain(hangup()) {
            flag::register_usize(signal, caught.clone(), signal as usize)?;
            flag::register(signal, options.cancel.clone())?;
        }
        std::io::Result::Ok(())
    };
    register().map_err(|error| Error::failure(format!("cannot catch Ctrl-C: {error}"), "Try again."))?;
    Ok(caught)
}

/// The signal of a closed terminal, unless `nohup` has asked that the program go on without one.
#[cfg(unix)]
fn hangup() -> Option<i32> {
    // Safe Rust cannot ask whether a signal is ignored, but a child inherits that, and then survives this.
    let probe = std::process::Command::new("/bin/sh").args(["-c", "kill -s HUP $$"]).output();
    let is_ignored = probe.is_ok_and(|probe| probe.status.success());
    (!is_ignored).then_some(consts::SIGHUP)
}

#[cfg(not(unix))]
fn hangup() -> Option<i32> {
    None
}
