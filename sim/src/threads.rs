//! Spreads a busy chip over the host's threads.
//!
//! A request needs half a [window](crate::engine::window) to reach L2, and its reply the other half.
//! So the memory system can serve the requests of one half while the SMs run the next, and the
//! two only swap their mail in between.

use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::engine::time::Cycle;
use crate::memory::MemorySystem;
use crate::memory::message::Request;
use crate::probe::Probe;
use crate::sm::Sm;

/// One SM's messages that are on their way between the two sides.
#[derive(Default)]
#[repr(align(64))]
struct Mail {
    requests: Vec<(Cycle, Request)>,
    replies: Vec<(Cycle, Request)>,
}

#[derive(Default)]
pub(crate) struct SideBySide {
    at_sms: Vec<Mail>,
    at_memory: Vec<Mail>,
    /// Whether the memory system is behind the SMs.
    lags: bool,
    /// The host's time in all steps, and the memory system's part in that.
    shared: Duration,
    of_memory: Duration,
}

impl SideBySide {
    /// Runs the SMs from `now` to `end`, at most the network's latency on, and meanwhile serves
    /// what they sent before.
    pub(crate) fn step<P: Probe>(
        &mut self,
        (now, end): (Cycle, Cycle),
        sms: &mut [Sm<'_, P>],
        memory: &mut MemorySystem<'_>,
    ) {
        let Self { at_sms, at_memory, of_memory, .. } = self;
        at_sms.resize_with(sms.len(), Mail::default);
        at_memory.resize_with(sms.len(), Mail::default);
        let started = Instant::now();
        rayon::join(
            || {
                sms.par_iter_mut().zip(&mut *at_sms).with_max_len(1).for_each(|(sm, mail)| {
                    mail.deliver(sm);
                    sm.run_until(end);
                    mail.requests.extend(sm.take_requests());
                })
            },
            || {
                let started = Instant::now();
                serve(now, at_memory, memory);
                *of_memory += started.elapsed();
            },
        );
        self.shared += started.elapsed();
        std::mem::swap(&mut self.at_sms, &mut self.at_memory);
        self.lags = true;
    }

    /// Brings the memory system up to the SMs, which have run to `now`, and leaves no mail.
    pub(crate) fn catch_up<P: Probe>(
        &mut self,
        now: Cycle,
        sms: &mut [Sm<'_, P>],
        memory: &mut MemorySystem<'_>,
    ) {
        if std::mem::take(&mut self.lags) {
            serve(now, &mut self.at_memory, memory);
            for side in [&mut self.at_sms, &mut self.at_memory] {
                sms.iter_mut().zip(side).for_each(|(sm, mail)| mail.deliver(sm));
            }
        }
    }
}

impl Drop for SideBySide {
    /// `cyclewarp-bench threads` reads this.
    fn drop(&mut self) {
        if !self.shared.is_zero() {
            let [shared, of_memory] = [self.shared, self.of_memory].map(|time| time.as_secs_f64());
            tracing::debug!(
                "seconds on all threads: {shared:.6}, and of the memory system: {of_memory:.6}"
            );
        }
    }
}

impl Mail {
    fn deliver<P: Probe>(&mut self, sm: &mut Sm<'_, P>) {
        self.replies.drain(..).for_each(|(arrival, reply)| sm.deliver_reply(arrival, reply));
    }
}

fn serve(sent_before: Cycle, mail: &mut [Mail], memory: &mut MemorySystem<'_>) {
    for (sent, request) in mail.iter_mut().flat_map(|mail| mail.requests.drain(..)) {
        memory.send(sent, request);
    }
    memory.run(sent_before, |arrival, reply| {
        mail[reply.requester.sm.index()].replies.push((arrival, reply))
    });
}
