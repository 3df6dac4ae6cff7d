//! What a layer does with its verdicts.

use crate::postponing::tell;
use std::path::PathBuf;

/// What happens to a dispatch that is a fault. Each fault is logged once in any case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnFault {
    /// It runs, as it would without the layer.
    #[default]
    Log,
    /// It is left out, and the rest of its submission runs.
    Refuse,
    /// `Queue::submit` panics with the diagnostic, and submits nothing.
    Panic,
}

/// The options of a [`Layer`](crate::Layer).
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) is_off: bool,
    pub(crate) on_fault: OnFault,
    pub(crate) speeds_up: bool,
    pub(crate) file: Option<PathBuf>,
}

impl Options {
    /// Logs faults, and changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads two variables. `WGSURE_LAYER` is a list with commas, out of `log`, `refuse`, `panic`,
    /// `speed-up` and `off`. `WGSURE_LAUNCHES` is a file for [`save_to`](Self::save_to).
    pub fn from_env() -> Self {
        let mut options = Self::new();
        let file = std::env::var_os("WGSURE_LAUNCHES");
        options.file = file.filter(|file| !file.is_empty()).map(PathBuf::from);
        let words = std::env::var_os("WGSURE_LAYER").unwrap_or_default();
        for word in words.to_string_lossy().split(',').map(str::trim) {
            match word {
                "" => {}
                "log" => options.on_fault = OnFault::Log,
                "refuse" => options.on_fault = OnFault::Refuse,
                "panic" => options.on_fault = OnFault::Panic,
                "speed-up" => options.speeds_up = true,
                "off" => options.is_off = true,
                _ => tell(
                    log::Level::Error,
                    format!(
                        "WGSURE_LAYER has {word:?}, which is ignored; the words are log, refuse, \
                         panic, speed-up and off"
                    ),
                ),
            }
        }
        options
    }

    /// Chooses what happens to a dispatch that is a fault.
    #[must_use]
    pub fn on_fault(mut self, action: OnFault) -> Self {
        self.on_fault = action;
        self
    }

    /// Runs each launch whose loops are proved to end on a second pipeline, which is built without
    /// wgpu's loop counter. Every other check stays as the application chose it.
    #[must_use]
    pub fn speed_up(mut self, speeds_up: bool) -> Self {
        self.speeds_up = speeds_up;
        self
    }

    /// Keeps the launches in this file, as [`Layer::save`](crate::Layer::save) writes it. It is
    /// written at each new fault, within a second of other new launches if more work is submitted,
    /// and when the layer and all that it wraps are dropped.
    #[must_use]
    pub fn save_to(mut self, path: impl Into<PathBuf>) -> Self {
        self.file = Some(path.into());
        self
    }

    /// Tells whether a verdict can change what runs, so that a compute pass is encoded only when it is
    /// submitted.
    pub(crate) fn holds_passes(&self) -> bool {
        self.speeds_up || self.on_fault == OnFault::Refuse
    }
}
