//! Keeps an application running when its checks are slow and nothing can be reused.
//!
//! A kernel that is not proved needs a new check whenever the length of a binding changes. In a
//! renderer that may be every frame, and one check may take a second.

use std::time::{Duration, Instant};

/// The checks of one pipeline that prove nothing may take this long, and then a share of the time.
const AT_ONCE: Duration = Duration::from_secs(3);
const SHARE: u32 = 100;

pub const SKIPPED: &str = "some new launches were passed over, since its checks are slow and prove \
    nothing; refuse or panic on a fault to check them all";

/// The time that one pipeline has spent on checks that proved nothing.
pub struct Ration {
    since: Instant,
    spent: Duration,
}

impl Default for Ration {
    fn default() -> Self {
        Self {
            since: Instant::now(),
            spent: Duration::ZERO,
        }
    }
}

impl Ration {
    pub fn spend(&mut self, time: Duration) {
        self.spent += time;
    }

    pub fn is_used_up(&self, now: Instant) -> bool {
        self.spent > AT_ONCE + now.duration_since(self.since) / SHARE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_stop_after_three_seconds_and_then_get_a_hundredth_of_the_time() {
        let mut ration = Ration::default();
        let start = ration.since;
        let after = |seconds| start + Duration::from_secs(seconds);
        ration.spend(Duration::from_secs(3));
        assert!(!ration.is_used_up(after(3)));
        ration.spend(Duration::from_secs(1));
        assert!(ration.is_used_up(after(99)));
        assert!(!ration.is_used_up(after(100)));
    }
}
