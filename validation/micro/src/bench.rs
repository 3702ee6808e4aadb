//! A simulated GPU with its memory, on which a method launches its kernels.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cyclewarp_configs::{GpuConfig, Resolved};
use cyclewarp_exec::{Axis, Buffer, Call, Device, Element, Fill, Options, TensorMap};
use cyclewarp_isa::{Dim3, Instruction, Kernel};
use cyclewarp_sim::{Gpu, HostOptions, SimError};
use cyclewarp_traces::{Input, LoadOptions};

use crate::run::{Run, Watch, reads_clock};
use crate::{NoResult, kernels};

pub(crate) type Measured<T = f64> = Result<T, NoResult>;

/// Room for what the kernels report.
const OUTPUT_BYTES: u64 = 64 << 10;

pub(crate) struct Bench {
    config: Resolved,
    settings: Vec<String>,
    gpu: Gpu,
    device: Device,
    output: u64,
    stop: Option<Arc<AtomicBool>>,
}

/// How a kernel is launched.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) blocks: u64,
    pub(crate) threads: u64,
    pub(crate) shared: u64,
    pub(crate) cluster: u64,
    /// The instructions whose issue is noted.
    pub(crate) watched: fn(&Instruction) -> bool,
}

impl Shape {
    pub(crate) fn of(blocks: u64, threads: u64) -> Self {
        Self { blocks, threads, shared: 0, cluster: 1, watched: reads_clock }
    }

    pub(crate) fn with_shared(self, shared: u64) -> Self {
        Self { shared, ..self }
    }
}

fn failed(error: impl ToString) -> NoResult {
    NoResult::Failed(error.to_string())
}

impl Bench {
    pub(crate) fn new(
        config: Resolved,
        settings: Vec<String>,
        stop: Option<Arc<AtomicBool>>,
    ) -> Self {
        let mut device = Device::default();
        let output = device
            .allocate("out", OUTPUT_BYTES, Fill::zero())
            .expect("the device is empty")
            .address;
        Self {
            gpu: Gpu::new(&config, HostOptions::default()),
            config,
            settings,
            device,
            output,
            stop,
        }
    }

    pub(crate) fn config(&self) -> &GpuConfig {
        self.config.config()
    }

    pub(crate) fn sms(&self) -> u64 {
        self.config().sm.count.into()
    }

    pub(crate) fn seconds(&self, cycles: f64) -> f64 {
        cycles / self.config().clocks.core.hertz()
    }

    /// Bytes or operations, in billions per second.
    pub(crate) fn rate(&self, amount: u64, cycles: f64) -> f64 {
        amount as f64 / self.seconds(cycles) / 1e9
    }

    /// Changes the GPU, which empties its caches.
    pub(crate) fn set(&mut self, setting: String) -> Measured<()> {
        self.settings.push(setting);
        self.config = Resolved::load(self.config.name(), &self.settings).map_err(failed)?;
        self.gpu = Gpu::new(&self.config, HostOptions::default());
        Ok(())
    }

    /// A stream that never reads a line twice is steady once L2 is full, and a smaller one fills sooner.
    pub(crate) fn shrink_l2(&mut self) -> Measured<()> {
        const PER_SLICE: u64 = 32 << 10;
        self.set(format!("l2.size={}B", PER_SLICE * u64::from(self.config().l2.slices)))
    }

    /// The address of a new buffer, which is not in L2.
    pub(crate) fn buffer(&mut self, bytes: u64, fill: Fill) -> Measured<u64> {
        Ok(self.device.allocate("data", bytes, fill).map_err(failed)?.address)
    }

    pub(crate) fn zeros(&mut self, bytes: u64) -> Measured<u64> {
        self.buffer(bytes, Fill::zero())
    }

    /// Leaves these bytes in their home slices of L2.
    pub(crate) fn preload(&mut self, address: u64, bytes: u64) {
        self.gpu.copy_from_host(address, bytes);
    }

    /// The address of a map of floats. Each axis has its size, its stride in bytes, and the box's size.
    pub(crate) fn tensor_map(&mut self, address: u64, axes: &[(u64, u64, u64)]) -> Measured<u64> {
        let axis = |&(size, stride, box_size): &(u64, u64, u64)| Axis {
            size,
            stride,
            box_size: box_size as u32,
            step: 1,
        };
        let bytes = TensorMap::new(address, Element::F32, axes.iter().map(axis).collect())
            .encode()
            .map_err(failed)?;
        let buffer: Buffer =
            self.device.allocate("map", bytes.len() as u64, Fill::zero()).map_err(failed)?;
        self.device.write(buffer, 0, &bytes).map_err(failed)?;
        Ok(buffer.address)
    }

    /// Launches `file/kernel`. The last argument, which takes the kernel's report, is added here.
    pub(crate) fn run(&mut self, name: &str, shape: Shape, arguments: &[u64]) -> Measured<Run> {
        let (file, kernel) = name.split_once('/').expect("it names a file and a kernel");
        let module = kernels::module(file, self.config().architecture);
        let module =
            module.ok_or(NoResult::Unreproducible("we have no kernel for its generation"))?;
        let parameters = module.kernel(kernel).and_then(|info| info.parameters.as_ref());
        let parameters =
            parameters.ok_or_else(|| failed(format!("there is no kernel `{name}`")))?;
        let mut bytes = Vec::new();
        for (parameter, value) in parameters.iter().zip(arguments.iter().chain([&self.output])) {
            bytes.resize(parameter.offset as usize, 0);
            bytes.extend(&value.to_le_bytes()[..parameter.size as usize]);
        }
        let size = |count: u64| Dim3::new(count as u32, 1, 1);
        let mut call = Call::new(module, kernel, size(shape.blocks), size(shape.threads), bytes)
            .map_err(failed)?;
        (call.dynamic_shared_bytes, call.cluster) =
            (shape.shared as u32, Some(size(shape.cluster)));
        let mut options = Options::default();
        options.sms = self.config().sm.count;
        let kernel = self.device.launch(&call, &options).map_err(failed)?;
        self.simulate(kernel, shape.watched)
    }

    /// For a method whose original was assembled by hand.
    pub(crate) fn run_script(&mut self, script: &str) -> Measured<Run> {
        let input = Input::from_script("microbenchmark".as_ref(), script).map_err(failed)?;
        let launch = input.launches().next().expect("a script has a launch");
        self.simulate(launch.load(&LoadOptions::default()).map_err(failed)?.kernel, reads_clock)
    }

    /// The cycles of each repeat, from launches of two lengths, after one that warms L2.
    pub(crate) fn slope(
        &mut self,
        [short, long]: [u64; 2],
        launch: impl Fn(&mut Self, u64) -> Measured<Run>,
    ) -> Measured {
        launch(self, short)?;
        let first = launch(self, short)?.cycles();
        Ok((launch(self, long)?.cycles() - first) / (long - short) as f64)
    }

    fn simulate(&mut self, kernel: Kernel, watched: fn(&Instruction) -> bool) -> Measured<Run> {
        let is_watched: Arc<[bool]> = kernel.program.instructions.iter().map(watched).collect();
        let is_stopped = || self.stop.as_ref().is_some_and(|stop| stop.load(Ordering::Relaxed));
        let progress =
            &mut |_| if is_stopped() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        match self.gpu.run_probed(kernel, &mut |_| Watch::new(Arc::clone(&is_watched)), progress) {
            Ok((result, watches)) => Ok(Run::new(result.stats, watches)),
            Err(SimError::Interrupted) => Err(NoResult::Interrupted),
            Err(error) => Err(failed(error)),
        }
    }
}
