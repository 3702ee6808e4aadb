//! Streams and events. Work takes effect in the order of the calls, which every stream allows.
//! They order only the simulated time. An event's time is the end of the launches that it waits for,
//! and that of all copies before it.

use cyclewarp_isa::{DEFAULT_STREAM, Mark};

use super::Api;
use crate::context::Event;
use crate::status::{INVALID_HANDLE, Outcome, require};

/// The null stream, `cudaStreamLegacy` and `cudaStreamPerThread`.
const LAST_DEFAULT_STREAM: u64 = 2;
/// `cudaStreamNonBlocking`.
const NON_BLOCKING: u64 = 1;
/// Launches that wait to be simulated keep the memory that they read, up to so much.
const MOST_HELD_BYTES: u64 = 2 << 30;

impl Api<'_, '_> {
    /// The number under which results show it.
    pub(super) fn stream(&self, handle: u64) -> Outcome<u64> {
        if handle <= LAST_DEFAULT_STREAM {
            return Ok(DEFAULT_STREAM);
        }
        require(self.context.streams.contains(&handle), INVALID_HANDLE).map(|()| handle)
    }

    pub(super) fn create_stream(&mut self, to: u64, flags: u64) -> Outcome {
        let handle = self.context.new_handle();
        self.context.streams.insert(handle);
        if flags & NON_BLOCKING != 0 {
            self.timing.streams.create_non_blocking(handle);
        }
        self.put_word(to, handle)
    }

    pub(super) fn destroy_stream(&mut self, handle: u64) -> Outcome {
        require(self.context.streams.remove(&handle), INVALID_HANDLE)?;
        self.timing.streams.destroy(handle);
        Ok(())
    }

    /// Puts work that takes no time into a stream, and gives the launches that it waits for.
    pub(super) fn enqueue(&mut self, handle: u64) -> Outcome<Mark> {
        let stream = self.stream(handle)?;
        Ok(self.timing.streams.record(stream))
    }

    pub(super) fn synchronise_stream(&mut self, handle: u64) -> Outcome {
        let work = self.enqueue(handle)?;
        self.wait_for(work)
    }

    pub(super) fn synchronise_device(&mut self) -> Outcome {
        let everything = self.timing.streams.everything();
        self.wait_for(everything)
    }

    /// Launches are simulated once no later one can overlap them.
    fn wait_for(&mut self, launches: Mark) -> Outcome {
        self.timing.streams.synchronise(launches);
        if self.timing.streams.is_idle() {
            self.context.held_bytes = 0;
            self.timing.simulation.synchronise().map_err(anyhow::Error::from)?;
        }
        Ok(())
    }

    /// Notes device memory that has been written. Too much of it ends the overlap of waiting launches.
    pub(super) fn hold(&mut self, bytes: u64) -> Outcome {
        let is_idle = self.timing.streams.is_idle();
        self.context.held_bytes = if is_idle { 0 } else { self.context.held_bytes + bytes };
        if self.context.held_bytes <= MOST_HELD_BYTES {
            return Ok(());
        }
        if self.context.streams.len() > 1 {
            self.timing.warn(format!(
                "after each {} GiB that the program writes without a wait, later launches wait for all \
                 earlier ones, so its streams overlap less than on a GPU",
                MOST_HELD_BYTES >> 30
            ));
        }
        self.synchronise_device()
    }

    pub(super) fn make_stream_wait(&mut self, handle: u64, event: u64) -> Outcome {
        let (stream, event) = (self.stream(handle)?, self.recorded(event)?);
        self.timing.streams.wait(stream, event.unwrap_or_default().launches);
        Ok(())
    }

    pub(super) fn synchronise_event(&mut self, event: u64) -> Outcome {
        self.wait_for(self.recorded(event)?.unwrap_or_default().launches)
    }

    pub(super) fn call_back(&mut self, stream: u64, function: u64, arguments: &[u64]) -> Outcome {
        self.enqueue(stream)?;
        require(function != 0, crate::status::INVALID_VALUE)?;
        Ok(self.link.call(function, arguments).map(drop)?)
    }

    pub(super) fn create_event(&mut self, to: u64) -> Outcome {
        let handle = self.context.new_handle();
        self.context.events.insert(handle, None);
        self.put_word(to, handle)
    }

    pub(super) fn record(&mut self, event: u64, stream: u64) -> Outcome {
        let now = Event { launches: self.enqueue(stream)?, copy_cycles: self.context.copy_cycles };
        *self.context.events.get_mut(&event).ok_or(INVALID_HANDLE)? = Some(now);
        Ok(())
    }

    fn recorded(&self, event: u64) -> Outcome<Option<Event>> {
        Ok(*self.context.events.get(&event).ok_or(INVALID_HANDLE)?)
    }

    pub(super) fn elapsed(&mut self, to: u64, start: u64, end: u64) -> Outcome {
        let (start, end) = self.recorded(start)?.zip(self.recorded(end)?).ok_or(INVALID_HANDLE)?;
        self.synchronise_device()?;
        if start.copy_cycles != end.copy_cycles && !self.context.streams.is_empty() {
            self.timing.warn("the time between events counts each copy in full, though on a GPU it may overlap other streams".into());
        }
        let [start, end] =
            [start, end].map(|event| self.timing.end_of(event.launches) as f64 + event.copy_cycles);
        let milliseconds = 1e3 * (end - start) / self.context.config.clocks.core.hertz();
        self.put(to, &(milliseconds as f32).to_ne_bytes())
    }

    pub(super) fn destroy_event(&mut self, event: u64) -> Outcome {
        require(self.context.events.remove(&event).is_some(), INVALID_HANDLE)
    }
}
