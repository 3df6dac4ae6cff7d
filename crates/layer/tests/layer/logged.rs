//! What the layer has logged.

use std::sync::Mutex;

struct Logger(Mutex<Vec<(log::Level, String)>>);

static LOGGER: Logger = Logger(Mutex::new(Vec::new()));

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target() == "wgsure_layer"
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) {
            self.0
                .lock()
                .unwrap()
                .push((record.level(), record.args().to_string()));
        }
    }

    fn flush(&self) {}
}

pub fn start() {
    _ = log::set_logger(&LOGGER);
    log::set_max_level(log::LevelFilter::Warn);
}

/// Returns the errors so far that hold `words`.
pub fn errors_with(words: &str) -> Vec<String> {
    let messages = LOGGER.0.lock().unwrap();
    let wanted = messages
        .iter()
        .filter(|(level, text)| *level == log::Level::Error && text.contains(words));
    wanted.map(|(_, text)| text.clone()).collect()
}
