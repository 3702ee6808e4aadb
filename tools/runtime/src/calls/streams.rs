//! Streams and events. Work takes effect in the order of the calls, which every stream allows.
//! An event's time is the simulated time of all launches before it.

use super::Api;
use crate::status::{INVALID_HANDLE, Outcome, require};

/// The null stream, `cudaStreamLegacy` and `cudaStreamPerThread`.
const LAST_DEFAULT_STREAM: u64 = 2;

impl Api<'_, '_> {
    /// The number under which results show it.
    pub(super) fn stream(&self, handle: u64) -> Outcome<u64> {
        if handle <= LAST_DEFAULT_STREAM {
            return Ok(0);
        }
        require(self.context.streams.contains(&handle), INVALID_HANDLE).map(|()| handle)
    }

    pub(super) fn create_stream(&mut self, to: u64) -> Outcome {
        let handle = self.context.new_handle();
        self.context.streams.insert(handle);
        self.put_word(to, handle)
    }

    pub(super) fn destroy_stream(&mut self, handle: u64) -> Outcome {
        require(self.context.streams.remove(&handle), INVALID_HANDLE)
    }

    /// Waiting for one stream waits for all. Gives the cycles so far.
    pub(super) fn synchronise(&mut self, stream: u64) -> Outcome<u64> {
        self.stream(stream)?;
        Ok(self.timing.synchronise()?)
    }

    pub(super) fn call_back(&mut self, stream: u64, function: u64, arguments: &[u64]) -> Outcome {
        self.synchronise(stream)?;
        require(function != 0, crate::status::INVALID_VALUE)?;
        Ok(self.link.call(function, arguments).map(drop)?)
    }

    pub(super) fn create_event(&mut self, to: u64) -> Outcome {
        let handle = self.context.new_handle();
        self.context.events.insert(handle, None);
        self.put_word(to, handle)
    }

    pub(super) fn record(&mut self, event: u64, stream: u64) -> Outcome {
        let now = self.synchronise(stream)?;
        *self.context.events.get_mut(&event).ok_or(INVALID_HANDLE)? = Some(now);
        Ok(())
    }

    pub(super) fn recorded(&self, event: u64) -> Outcome<Option<u64>> {
        Ok(*self.context.events.get(&event).ok_or(INVALID_HANDLE)?)
    }

    pub(super) fn elapsed(&mut self, to: u64, start: u64, end: u64) -> Outcome {
        let (start, end) = self.recorded(start)?.zip(self.recorded(end)?).ok_or(INVALID_HANDLE)?;
        let milliseconds =
            1e3 * (end as f64 - start as f64) / self.context.config.clocks.core.hertz();
        self.put(to, &(milliseconds as f32).to_ne_bytes())
    }

    pub(super) fn destroy_event(&mut self, event: u64) -> Outcome {
        require(self.context.events.remove(&event).is_some(), INVALID_HANDLE)
    }
}
