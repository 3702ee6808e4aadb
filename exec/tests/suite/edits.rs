//! A listing is input, so no change to one may end in a panic or a hang.

use cyclewarp_exec::{Call, Device, Fill, Module, Options};
use cyclewarp_isa::Dim3;

use crate::support::{builds, random, steps_of};

const EDITS: u64 = 150;

/// Replaces one word of an instruction, such as a modifier or an operand, with one from elsewhere.
fn edited(listing: &str, seed: u64) -> String {
    let mut words: Vec<_> = listing.split_inclusive([' ', '.', '\n']).collect();
    let pick = |salt: u64, count: usize| random(seed << 8 | salt) as usize % count;
    let code: Vec<_> = (0..words.len())
        .filter(|&at| words[at].contains(|c: char| c.is_uppercase()) || words[at].starts_with("0x"))
        .collect();
    let at = code[pick(0, code.len())];
    let alike: Vec<_> = code
        .iter()
        .filter(|&&other| words[other].chars().last() == words[at].chars().last())
        .collect();
    words[at] = words[*alike[pick(1, alike.len())]];
    words.concat()
}

#[test]
fn an_edited_listing_runs_or_is_refused() {
    let (mut options, mut outcomes) = (Options::default(), [0; 2]);
    options.instruction_limit = 5000;
    for (number, source) in (0..).zip(["integer", "float", "half", "tensor", "together", "warp"]) {
        let listings: Vec<_> =
            builds(source).iter().map(|(_, module)| module.to_string()).collect();
        for seed in number * EDITS..(number + 1) * EDITS {
            let Ok(module) =
                Module::parse(&edited(&listings[seed as usize % listings.len()], seed))
            else {
                continue;
            };
            for kernel in module.kernels() {
                let mut device = Device::default();
                let data = device.allocate("data", 1 << 20, Fill::elements(4, random)).unwrap();
                let pointers = data.address.to_le_bytes().into_iter().cycle();
                let arguments =
                    pointers.take(kernel.argument_bytes().unwrap_or(0) as usize).collect();
                let call = Call::new(
                    &module,
                    &kernel.name,
                    Dim3::new(1, 1, 1),
                    Dim3::new(40, 1, 1),
                    arguments,
                )
                .unwrap();
                let recorded =
                    device.launch(&call, &options).is_ok_and(|kernel| steps_of(kernel).is_ok());
                outcomes[usize::from(recorded & device.run(&call, &options).is_ok())] += 1;
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > EDITS), "{outcomes:?}");
}
