//! What Accel-Sim's keys mean here. Those that say how big the chip is carry over. Those that tune
//! Accel-Sim's own model do not, since its latencies are parts of another pipeline.

use std::fmt::{Display, Write};

use cyclewarp_isa::Arch;

use super::AccelSimOptions;
use crate::{Bytes, ConfigError, GpuConfig, LINE_BYTES, Resolved, default_preset};

const CAPABILITY: [&str; 2] = ["gpgpu_compute_capability_major", "gpgpu_compute_capability_minor"];
const CLOCKS: &str = "gpgpu_clock_domains";
const L2: &str = "gpgpu_cache:dl2";

/// Keys that carry over as they are.
const SAME: [(&str, &str); 6] = [
    ("gpgpu_shader_cta", "sm.blocks"),
    ("gpgpu_shader_registers", "sm.registers"),
    ("gpgpu_num_sched_per_core", "sm.sub_cores"),
    ("gpgpu_shmem_num_banks", "sm.memory.shared_banks"),
    ("gpgpu_n_mem", "dram.channels"),
    ("gpgpu_kernel_launch_latency", "launch.overhead"),
];

/// The other keys that are used. The last three are for the command line.
const USED: &str = "gpgpu_compute_capability_major gpgpu_compute_capability_minor gpgpu_n_clusters \
    gpgpu_n_cores_per_cluster gpgpu_clock_domains gpgpu_shader_core_pipeline gpgpu_unified_l1d_size \
    gpgpu_shmem_option gpgpu_shmem_size gpgpu_n_sub_partition_per_mchannel gpgpu_cache:dl2 gpgpu_dram_buswidth \
    gpgpu_n_mem_per_ctrlr dram_data_command_freq_ratio gpgpu_flush_l2_cache trace gpgpu_max_cycle \
    gpgpu_concurrent_kernel_sm";

/// Parts of the names of ignored keys, and why. The first that matches holds.
const IGNORED: [(&str, &str); 12] = [
    ("ptx occupancy_sm_number", "it is about PTX, and cyclewarp runs SASS"),
    ("power accelwattch hw_perf hybrid dvfs steady_state", "cyclewarp has no power model"),
    (
        "visualizer _stat trace_enabled trace_components trace_sampling deadlock",
        "it is about Accel-Sim's own output",
    ),
    ("gpgpu_max_", "the only limit is on cycles, and up to 128 launches overlap"),
    (
        "operand_collector reg_bank reg_file",
        "the register file is the paper's, with no operand collector; see sm.register_file",
    ),
    (
        "gpgpu_scheduler",
        "the issue policies are cggty, gto, lrr and oldest; the hardware's is kept",
    ),
    (
        "opcode _unit pipeline_widths sub_core dual_issue tensor_core",
        "units and their latencies are the architecture's; see sm.ops",
    ),
    (
        "il1 const_cache inst_fetch tex_cache",
        "instruction, constant and texture fetches are modelled otherwise; see sm.l0i and sm.constant",
    ),
    (
        "icnt network_mode inter_config _buffer_size",
        "the network is a crossbar with the architecture's widths; see network",
    ),
    (
        "dram mem_addr mem_address partition",
        "DRAM timing and address mapping are the product's; see dram",
    ),
    (
        "latency",
        "it is a part of a path in Accel-Sim, while the preset's latencies are fitted to whole measured paths",
    ),
    (
        "l1 L1 l2 shmem smem cache coalesce memcpy",
        "the caches and shared memory follow the architecture's measured behaviour; see l1 and l2",
    ),
];

impl AccelSimOptions {
    /// A config file: the preset of the architecture with the sizes, clocks, issue policy and launch
    /// latency of these options, and a comment for each key that is [ignored](Self::ignored).
    ///
    /// Accel-Sim runs newer code than its config states, so the architecture can be raised to `at_least`.
    pub fn to_toml(&self, at_least: Option<Arch>) -> Result<String, ConfigError> {
        // Its first H100 config states 7.0, and yet has the uniform datapath that came with Turing.
        let has_uniform_unit = self
            .value("specialized_unit_4")
            .is_some_and(|own| own.starts_with('1') && own.ends_with("UDP"));
        let least = at_least.max(has_uniform_unit.then_some(Arch::SM75));
        let preset = default_preset(least.into_iter().fold(self.architecture()?, Arch::max));
        let mut file = File {
            text: format!("extends = \"{preset}\"\ndescription = \"Imported from Accel-Sim\"\n\n"),
            options: self,
        };
        let base = Resolved::load(preset, &[""; 0])?;
        file.add_core()?;
        file.add_l1(base.config())?;
        file.add_memory(base.config())?;
        let mut ignored: Vec<_> = self.ignored().collect();
        ignored.sort_by_key(|&(_, why)| why);
        for group in ignored.chunk_by(|a, b| a.1 == b.1) {
            let _ = writeln!(file.text, "\n# Ignored, because {}:", group[0].1);
            group
                .iter()
                .for_each(|(key, _)| _ = writeln!(file.text, "#   -{}", key.escape_debug()));
        }
        Resolved::parse("the imported config", &file.text, &[""; 0])?;
        Ok(file.text)
    }

    /// The keys that have no effect, each with the reason.
    pub fn ignored(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let is_used = |key: &str| {
            USED.split(' ').chain(SAME.map(|(own, _)| own)).any(|own| own == key)
                || key == "gpgpu_scheduler" && self.policy().is_some()
        };
        let why = |key: &str| {
            let known =
                IGNORED.iter().find(|(parts, _)| parts.split(' ').any(|part| key.contains(part)));
            known.map_or("cyclewarp has nothing like it", |&(_, why)| why)
        };
        self.values.keys().filter(move |key| !is_used(key)).map(move |key| (key.as_str(), why(key)))
    }

    fn policy(&self) -> Option<&'static str> {
        let policies = [("lrr", "lrr"), ("gto", "gto"), ("old", "oldest")];
        policies
            .into_iter()
            .find(|&(theirs, _)| Some(theirs) == self.value("gpgpu_scheduler"))
            .map(|(_, ours)| ours)
    }

    fn count(&self, key: &str) -> Result<Option<u64>, ConfigError> {
        self.read(key, "a whole number below a million", |text| {
            text.parse().ok().filter(|&count| count < 1_000_000)
        })
    }

    fn architecture(&self) -> Result<Arch, ConfigError> {
        let Some(major) = self.count(CAPABILITY[0])? else {
            let why =
                format!("`-{}` is missing; give gpgpusim.config, of Volta or later", CAPABILITY[0]);
            return Err(ConfigError::new("Accel-Sim options", why));
        };
        let minor = self.count(CAPABILITY[1])?.unwrap_or(0);
        let why = || {
            format!(
                "compute capability {major}.{minor} is not modelled; Volta (7.0) to Hopper (9.0) are"
            )
        };
        let arch = format!("sm_{major}{minor}").parse().ok().filter(|_| major >= 7);
        arch.ok_or_else(|| ConfigError::new(&self.values[CAPABILITY[0]].place, why()))
    }
}

struct File<'a> {
    text: String,
    options: &'a AccelSimOptions,
}

impl File<'_> {
    fn set(&mut self, key: &str, value: Option<impl Display>, from: &str) {
        value
            .iter()
            .for_each(|value| _ = writeln!(self.text, "{key} = {value}  # Accel-Sim: -{from}"));
    }

    fn set_text(&mut self, key: &str, value: Option<impl Display>, from: &str) {
        self.set(key, value.map(|value| format!("\"{value}\"")), from);
    }

    fn add_core(&mut self) -> Result<(), ConfigError> {
        let options = self.options;
        let per_cluster = options.count("gpgpu_n_cores_per_cluster")?.unwrap_or(1);
        self.set(
            "sm.count",
            options.count("gpgpu_n_clusters")?.map(|count| count * per_cluster),
            "gpgpu_n_clusters",
        );
        let threads = |text: &str| text.strip_suffix(":32")?.parse::<u32>().ok();
        let threads = options.read("gpgpu_shader_core_pipeline", "THREADS:32", threads)?;
        self.set("sm.warps", threads.map(|threads| threads / 32), "gpgpu_shader_core_pipeline");
        for (theirs, ours) in SAME {
            self.set(ours, options.number(theirs)?, theirs);
        }
        self.set_text("sm.issue.policy", options.policy(), "gpgpu_scheduler");
        let is_flushed = options.count("gpgpu_flush_l2_cache")?;
        self.set_text(
            "launch.start",
            is_flushed.map(|on| if on > 0 { "cold" } else { "warm" }),
            "gpgpu_flush_l2_cache",
        );
        Ok(())
    }

    fn add_l1(&mut self, base: &GpuConfig) -> Result<(), ConfigError> {
        let options = self.options;
        let sizes = |text: &str| {
            text.split(',')
                .map(|size| Some(Bytes(u64::from(size.trim().parse::<u32>().ok()?) << 10)))
                .collect()
        };
        let listed: Option<Vec<_>> =
            options.read("gpgpu_shmem_option", "sizes in KiB with commas between them", sizes)?;
        let only = options.number("gpgpu_shmem_size")?.map(|size| vec![Bytes(size)]);
        let from = if listed.is_some() { "gpgpu_shmem_option" } else { "gpgpu_shmem_size" };
        let carve_outs = listed.or(only);
        // Without a unified size, L1 keeps the room that it has beside the preset's largest carve-out.
        let largest = carve_outs.iter().flatten().max();
        let fitting = largest
            .map(|own| Bytes(own.0.saturating_add(base.l1.size.0 - base.l1.largest_carve_out().0)));
        let unified = options.count("gpgpu_unified_l1d_size")?.filter(|&size| size > 0);
        match unified {
            Some(size) => {
                self.set_text("l1.size", Some(Bytes(size << 10)), "gpgpu_unified_l1d_size")
            }
            None => self.set_text("l1.size", fitting, from),
        }
        let list = |sizes: Vec<Bytes>| {
            format!("{:?}", sizes.iter().map(Bytes::to_string).collect::<Vec<_>>())
        };
        self.set("l1.carve_outs", carve_outs.map(list), from);
        Ok(())
    }

    fn add_memory(&mut self, base: &GpuConfig) -> Result<(), ConfigError> {
        let options = self.options;
        let clocks = |text: &str| {
            text.split(':')
                .map(|clock| clock.parse().ok())
                .collect::<Option<Vec<f64>>>()?
                .try_into()
                .ok()
        };
        if let Some([core, _, l2, dram]) = options.read::<[f64; 4]>(
            CLOCKS,
            "four clocks in MHz with colons between them",
            clocks,
        )? {
            // Our DRAM clock is half the data rate.
            let transfers = options.count("dram_data_command_freq_ratio")?.unwrap_or(2);
            for (key, megahertz) in [
                ("clocks.core", core),
                ("clocks.l2", l2),
                ("clocks.dram", dram * transfers as f64 / 2.0),
            ] {
                self.set_text(key, Some(format!("{megahertz}MHz")), CLOCKS);
            }
        }
        let chips = options.count("gpgpu_n_mem_per_ctrlr")?.unwrap_or(1);
        self.set(
            "dram.channel_bits",
            options.count("gpgpu_dram_buswidth")?.map(|bytes| 8 * bytes * chips),
            "gpgpu_dram_buswidth",
        );

        let channels = options.count("gpgpu_n_mem")?.unwrap_or(base.dram.channels.into());
        let slices =
            options.count("gpgpu_n_sub_partition_per_mchannel")?.map(|each| each * channels);
        self.set("l2.slices", slices, "gpgpu_n_sub_partition_per_mchannel");
        let shape = |text: &str| {
            let numbers = text
                .split(',')
                .next()?
                .split(':')
                .skip(1)
                .map(|part| part.parse::<u16>().ok().map(u64::from));
            numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
        };
        if let Some([sets, line, ways]) =
            options.read::<[u64; 3]>(L2, "KIND:SETS:LINE:WAYS,... (a GPU needs an L2)", shape)?
        {
            let size = (sets * line * ways).saturating_mul(slices.unwrap_or(base.l2.slices.into()));
            self.set_text("l2.size", Some(Bytes(size)), L2);
            self.set("l2.ways", Some((ways * line).div_ceil(LINE_BYTES)), L2);
        }
        Ok(())
    }
}
