//! A launch file at work: its buffers on a device, and its launches one after another.

mod order;
mod results;

use std::sync::{Arc, OnceLock};

use cyclewarp_exec::{self as exec, Call, Device, Module, Options};
use cyclewarp_isa::{Kernel, Order};

pub(crate) use results::Results;

use crate::file::{Buffer, Contents, LaunchFile, Map, PRINT_ALL, Planned};
use crate::signature::POINTER_BYTES;
use crate::{InputError, RunOptions};

/// Elements that are read or written at a time.
const BATCH: u64 = 1 << 16;

pub(crate) struct Session<'a> {
    file: &'a LaunchFile,
    device: Device,
    /// The modules of its launches, each once.
    modules: Vec<&'a Module>,
    /// Where each of the file's buffers lies, and then each of its tensor maps.
    placed: Vec<exec::Buffer>,
    orders: Vec<Order>,
    options: Options,
    /// The launches before this one have had their turn.
    next: usize,
    /// The launches before this one must leave their results in the buffers.
    computed_until: usize,
    /// Host copies and warnings that have not been handed on.
    pub(crate) copies: Vec<(u64, u64)>,
    pub(crate) warnings: Vec<String>,
}

impl<'a> Session<'a> {
    /// `selected` are the positions of the launches whose steps will be asked for, rising.
    pub(crate) fn new(
        file: &'a LaunchFile,
        selected: &[usize],
        results: bool,
        wanted: &RunOptions,
    ) -> Result<Self, InputError> {
        let mut options = Options::default();
        options.instruction_limit = file.instruction_limit;
        options.sms = wanted.sms.unwrap_or(options.sms);
        options.stop.clone_from(&wanted.load.stop);
        let mut session = Self {
            file,
            device: Device::default(),
            modules: Vec::new(),
            placed: Vec::new(),
            orders: order::orders(
                file.launches.iter().map(|launch| launch.stream),
                wanted.default_stream_blocks,
            ),
            options,
            next: 0,
            computed_until: if results { file.launches.len() } else { 0 },
            copies: Vec::new(),
            warnings: Vec::new(),
        };
        for Planned { module, .. } in &file.launches {
            if !session.modules.iter().any(|known| known.is_clone_of(module)) {
                session.modules.push(module);
            }
        }
        for buffer in &file.buffers {
            let placed = session.place(buffer).map_err(|why| session.about(buffer, why))?;
            session.placed.push(placed);
            if buffer.copied_count() > 0 {
                session
                    .copies
                    .push((placed.address, buffer.copied_count() * buffer.scalar.bytes() as u64));
            }
        }
        for map in &file.maps {
            let placed =
                session.place_map(map).map_err(|error| InputError::in_file(&file.path, error))?;
            session.placed.push(placed);
            session.copies.push((placed.address, placed.bytes));
        }
        for &index in selected.iter().rev() {
            if index > session.computed_until
                && session
                    .with_call(index, |device, call, _| device.steps_depend_on_memory(call))?
            {
                session.computed_until = index;
            }
        }
        Ok(session)
    }

    /// The steps of a launch. Those before it take effect first, where that matters. The steps leave
    /// their `warning` there, unless the launch is also run for its results and warns then.
    pub(crate) fn kernel(
        &mut self,
        index: usize,
        warning: &Arc<OnceLock<String>>,
    ) -> Result<Kernel, InputError> {
        self.advance_to(index)?;
        self.options.warning_of_steps = (index >= self.computed_until).then(|| Arc::clone(warning));
        self.with_call(index, Device::launch)
    }

    /// The buffers after the last launch.
    pub(crate) fn results(&mut self) -> Result<Results<'_>, InputError> {
        self.advance_to(self.file.launches.len())?;
        Ok(Results::new(self))
    }

    fn advance_to(&mut self, index: usize) -> Result<(), InputError> {
        while self.next < index.min(self.computed_until) {
            let summary = self.with_call(self.next, Device::run)?;
            self.next += 1;
            let place = format!("{}: launch {}", self.file.path.display(), self.next);
            self.warnings
                .extend(summary.warnings.iter().map(|warning| format!("{place}: {warning}")));
        }
        Ok(())
    }

    fn with_call<T>(
        &mut self,
        index: usize,
        act: impl FnOnce(&mut Device, &Call, &Options) -> exec::Result<T>,
    ) -> Result<T, InputError> {
        let Planned {
            module,
            symbol,
            grid,
            block,
            cluster,
            shared,
            carve_out,
            stream,
            registers,
            arguments,
            line,
        } = &self.file.launches[index];
        let mut bytes = arguments.bytes.clone();
        for pointer in &arguments.pointers {
            let address = self.placed[pointer.buffer].address + pointer.offset;
            bytes[pointer.at..][..POINTER_BYTES].copy_from_slice(&address.to_le_bytes());
        }
        let outcome = Call::new(module, symbol, *grid, *block, bytes).and_then(|mut call| {
            (call.cluster, call.dynamic_shared_bytes, call.registers) =
                (*cluster, *shared, *registers);
            call.preferred_carve_out = *carve_out;
            (call.stream, call.order) = ((*stream).into(), Some(self.orders[index]));
            act(&mut self.device, &call, &self.options)
        });
        outcome.map_err(|error| {
            let mut message = format!("launch {}: {error}", index + 1);
            // `cuobjdump -sass` prints 0x0 for a variable's address, which nothing tells from a number.
            if module.is_partial() && matches!(error, exec::Error::Fault { .. }) {
                message +=
                    &format!(". The listing lacks the code's variables and sizes; {PRINT_ALL}");
            }
            InputError::at(&self.file.path, *line, message)
                .unsupported_if(matches!(error, exec::Error::Unsupported { .. }))
        })
    }

    fn place(&mut self, buffer: &Buffer) -> Result<exec::Buffer, String> {
        let (scalar, bytes) = (buffer.scalar, buffer.bytes());
        let mut allocate =
            |fill| self.device.allocate(&buffer.name, bytes, fill).map_err(|e| e.to_string());
        let places = match (&buffer.symbol, &buffer.contents) {
            (Some(symbol), _) => self.variables(symbol, bytes)?,
            (None, Contents::Generated(fill))
                if buffer.copied_count() == buffer.count() && buffer.points_into.is_none() =>
            {
                let fill = fill.clone();
                return allocate(exec::Fill::elements(
                    scalar.bytes(),
                    #[inline(always)]
                    move |at| scalar.encode(fill.at(at)),
                ));
            }
            (None, _) => vec![allocate(exec::Fill::zero())?],
        };
        for (first, count) in batches(buffer.copied_count()) {
            let (offset, mut data) = (first * scalar.bytes() as u64, buffer.initial(first, count)?);
            if let Some(target) = buffer.points_into.map(|position| self.placed[position].address) {
                for pointer in data.as_chunks_mut().0 {
                    *pointer = u64::from_le_bytes(*pointer).wrapping_add(target).to_le_bytes();
                }
            }
            for &place in &places {
                self.device.write(place, offset, &data).map_err(|error| error.to_string())?;
            }
        }
        Ok(places[0])
    }

    fn place_map(&mut self, map: &Map) -> exec::Result<exec::Buffer> {
        let placed = self.device.allocate(&map.name, map.bytes.len() as u64, exec::Fill::zero())?;
        let address = self.placed[map.buffer].address + map.offset;
        self.device.write(placed, 0, &map.bytes)?;
        self.device.write(placed, 0, &address.to_le_bytes()).map(|()| placed)
    }

    /// The variable of this name in each module that has one.
    fn variables(&mut self, symbol: &str, bytes: u64) -> Result<Vec<exec::Buffer>, String> {
        let mut found = Vec::new();
        for module in &self.modules {
            let place = self.device.variable(module, symbol).ok();
            found.extend(place.filter(|place| !found.contains(place)));
        }
        match found.iter().map(|place| place.bytes).min() {
            None => Err(format!(
                "the code has no variable `{symbol}`; one in a namespace needs its mangled name"
            )),
            Some(size) if size < bytes => {
                Err(format!("`{symbol}` has only {size} bytes, not {bytes}; correct `shape`"))
            }
            Some(_) => Ok(found),
        }
    }

    fn about(&self, buffer: &Buffer, why: impl std::fmt::Display) -> InputError {
        InputError::in_file(&self.file.path, format!("buffer `{}`: {why}", buffer.name))
    }
}

/// The first element and the length of each batch.
pub(crate) fn batches(count: u64) -> impl Iterator<Item = (u64, usize)> {
    (0..count)
        .step_by(BATCH as usize)
        .map(move |first| (first, (count - first).min(BATCH) as usize))
}
