//! Launches: checked as CUDA checks them, executed for their results, and simulated meanwhile.

use cyclewarp_exec::{Call, Fill};
use cyclewarp_isa::{Arch, Dim3, Launch, PreferredCarveOut};

use super::kernels::{info, most_dynamic_shared};
use super::{Api, carve_out};
use crate::execution::execute;
use crate::status::{
    COOPERATIVE_TOO_LARGE, Failure, INVALID_CLUSTER, INVALID_CONFIGURATION, INVALID_VALUE,
    MISSING_CONFIGURATION, OUT_OF_RESOURCES, Outcome, require,
};

/// Values of `cudaLaunchAttributeID`. The others are hints, or order launches less strictly than we do.
const COOPERATIVE: u32 = 2;
const CLUSTER_SIZE: u32 = 4;
const CARVE_OUT: u32 = 14;
/// A `cudaLaunchAttribute` has so many words of 32 bits, and its value starts at the third.
const ATTRIBUTE_INTS: u64 = 18;
const MOST_ATTRIBUTES: u64 = 64;
const DEEPEST_BLOCK: u32 = 64;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    grid: Dim3,
    pub(super) block: Dim3,
    pub(super) cluster: Option<Dim3>,
    pub(super) shared: u64,
    pub(super) carve_out: Option<PreferredCarveOut>,
    stream: u64,
    is_cooperative: bool,
}

impl Shape {
    /// A `dim3` is passed in two words.
    pub(super) fn of([a, b, c, d, shared, stream]: [u64; 6], is_cooperative: bool) -> Self {
        let size = |xy: u64, z: u64| Dim3::new(xy as u32, (xy >> 32) as u32, z as u32);
        Self {
            grid: size(a, b),
            block: size(c, d),
            cluster: None,
            shared,
            carve_out: None,
            stream,
            is_cooperative,
        }
    }
}

impl Api<'_, '_> {
    pub(super) fn pop_configuration(&mut self, [grid, block, shared, stream]: [u64; 4]) -> Outcome {
        let words =
            self.context.thread(self.link).configurations.pop().ok_or(MISSING_CONFIGURATION)?;
        let bytes = words.map(u64::to_ne_bytes);
        self.put(grid, &bytes[0..2].as_flattened()[..12])?;
        self.put(block, &bytes[2..4].as_flattened()[..12])?;
        self.put_word(shared, words[4])?;
        self.put_word(stream, words[5])
    }

    /// Reads a `cudaLaunchConfig_t`.
    pub(super) fn shape_at(&mut self, address: u64) -> Outcome<Shape> {
        require(address != 0, INVALID_VALUE)?;
        let (sizes, rest) = (self.link.ints(address, 6)?, self.link.words(address + 24, 4)?);
        let (size, count) =
            (|own: &[u32]| Dim3::new(own[0], own[1], own[2]), u64::from(rest[3] as u32));
        require(count <= MOST_ATTRIBUTES, INVALID_VALUE)?;
        let attributes = self.link.ints(rest[2], count * ATTRIBUTE_INTS)?;
        let value = |id| {
            attributes.chunks(ATTRIBUTE_INTS as usize).find(|own| own[0] == id).map(|own| &own[2..])
        };
        let (cluster, is_cooperative) =
            (value(CLUSTER_SIZE).map(size), value(COOPERATIVE).is_some_and(|own| own[0] != 0));
        Ok(Shape {
            grid: size(&sizes),
            block: size(&sizes[3..]),
            cluster,
            shared: rest[0],
            carve_out: value(CARVE_OUT)
                .map_or(Ok(None), |words| carve_out::preference(words[0]))?,
            stream: rest[1],
            is_cooperative,
        })
    }

    pub(super) fn launch(&mut self, function: u64, shape: Shape, arguments: u64) -> Outcome {
        let call = self.call(function, shape, arguments);
        if let (Err(Failure::Refused(status)), Some(symbol)) =
            (&call, self.context.symbols.get(&function))
        {
            let warning = format!(
                "a launch of `{}` fails with {}, as it would on the GPU",
                symbol.name, status.1
            );
            self.timing.warn(warning);
        }
        let mut call = call?;
        let workspace = shape
            .is_cooperative
            .then(|| self.context.device.allocate("the grid's barrier", 8, Fill::zero()));
        call.grid_workspace = workspace.transpose()?.map(|buffer| buffer.address);
        self.send_mirrored()?;

        let earlier = self.timing.streams.everything();
        call.order = Some(self.timing.streams.launch(call.stream));
        let before = self.context.device.clone();
        let summary = execute(self.context, &call, earlier, self.timing)?;

        call.grid_workspace.into_iter().for_each(|address| _ = self.context.device.free(address));
        summary.warnings.into_iter().for_each(|warning| self.timing.warn(warning));
        summary.printed.iter().try_for_each(|piece| self.link.print(piece))?;
        self.return_mirrored(&before)?;
        self.hold(self.context.device.bytes_written_since(&before))
    }

    /// `arguments` points at a pointer to each.
    fn call(&mut self, function: u64, shape: Shape, arguments: u64) -> Outcome<Call> {
        let (kernel, Shape { grid, block, shared, .. }) = (self.kernel(function)?, shape);
        let (own, config) = (info(&kernel), self.context.config);
        let mut launch = Launch::new(&own.name, grid, block).map_err(|_| INVALID_CONFIGURATION)?;
        require(block.z <= DEEPEST_BLOCK, INVALID_CONFIGURATION)?;
        own.check_bounds(block, None).map_err(|_| INVALID_VALUE)?;
        require(shared <= most_dynamic_shared(&kernel).into(), INVALID_VALUE)?;
        let carve_out = shape.carve_out.or(self.preferred_carve_out(&kernel.1));
        let resident =
            self.occupancy(&kernel, block.volume() as u32, shared, carve_out) * config.sm.count;
        require(resident > 0, OUT_OF_RESOURCES)?;
        require(!shape.is_cooperative || grid.volume() <= resident.into(), COOPERATIVE_TOO_LARGE)?;
        if let Some(size) = shape.cluster.or(own.cluster) {
            let most =
                if config.architecture >= Arch::SM90 { self.largest_cluster(function)? } else { 1 };
            let is_allowed =
                size.volume() <= most.into() && own.cluster.is_none_or(|compiled| compiled == size);
            require(is_allowed && launch.set_cluster(size).is_ok(), INVALID_CLUSTER)?;
        }

        let (parameters, mut bytes) = (own.parameters.as_deref().unwrap_or_default(), Vec::new());
        for (parameter, pointer) in
            parameters.iter().zip(self.link.words(arguments, parameters.len() as u64)?)
        {
            bytes.resize(parameter.offset as usize, 0);
            bytes.extend(self.link.read(pointer, parameter.size.into())?);
        }
        let mut call = Call::new(&kernel.0, &own.name, grid, block, bytes)?;
        (call.dynamic_shared_bytes, call.cluster, call.stream) =
            (shared as u32, shape.cluster, self.stream(shape.stream)?);
        (call.preferred_carve_out, call.host_memory) = (carve_out, self.host_memory());
        Ok(call)
    }
}
