//! Launches and their expected results, in the format of piglit's OpenCL program tests.

mod values;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use self::values::Values;
use crate::device::Device;
use crate::dispatch::{Argument, Grid};
use crate::kernel::Kernel;
use crate::memory::{Block, junk};

/// The alignment that OpenCL promises for a buffer.
const BUFFER_ALIGNMENT: usize = 128;

/// The settings of a `[test]` section, after those of `[config]`.
#[derive(Clone, Default)]
pub struct Launch {
    settings: Vec<(String, String)>,
}

pub fn parse(text: &str) -> Vec<Launch> {
    let lines: Vec<_> = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()).collect();
    let (mut defaults, mut launches) = (Launch::default(), Vec::new());
    for line in lines.join("\n").replace("\\\n", " ").lines() {
        if line == "[test]" {
            launches.push(defaults.clone());
        } else if let Some((key, value)) = line.split_once(':') {
            launches
                .last_mut()
                .unwrap_or(&mut defaults)
                .settings
                .push((key.trim().into(), value.trim().into()));
        }
    }
    launches
}

impl Launch {
    fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        self.settings.iter().filter(move |setting| setting.0 == key).map(|setting| &*setting.1)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).last()
    }

    fn grid(&self, kernel: &Kernel) -> Result<Grid> {
        let dimensions = self.get("dimensions").unwrap_or("1").parse()?;
        let triple = |key, mut values: [usize; 3]| {
            for (value, word) in
                values.iter_mut().zip(self.get(key).unwrap_or("").split_whitespace()).take(dimensions)
            {
                *value = word.parse().with_context(|| format!("bad {key}"))?;
            }
            anyhow::Ok(values)
        };
        let size = triple("global_size", [1; 3])?;
        // Unless the test says, groups are the largest that divide the grid.
        let mut room = kernel.max_group_size;
        let largest = size.map(|size| {
            let side = (1..=room).rev().find(|&side| size.is_multiple_of(side)).unwrap_or(1);
            room /= side;
            side
        });
        let group = triple("local_size", largest)?;
        ensure!(!group.contains(&0), "an empty work-group");
        Ok(Grid { dimensions, size, group, offset: triple("global_offset", [0; 3])? })
    }

    /// Runs the kernel and checks its results. Returns how many instructions it executed.
    pub fn run(&self, device: &mut Device) -> Result<u64> {
        let name = self.get("kernel_name").context("no kernel_name")?;
        let kernel = device.code.kernels.iter().find(|kernel| kernel.name == name);
        let kernel = kernel.with_context(|| format!("no kernel {name}"))?.clone();
        let values = |key| self.all(key).map(Values::parse).collect::<Result<Vec<_>>>();
        let (inputs, outputs) = (values("arg_in")?, values("arg_out")?);

        let mut initial: BTreeMap<_, _> =
            outputs.iter().map(|values| (values.index, (values, Some(junk(values.size()))))).collect();
        initial.extend(inputs.iter().map(|values| (values.index, (values, values.bytes()))));
        let (mut arguments, mut addresses) = (Vec::new(), BTreeMap::new());
        for (index, (values, bytes)) in initial {
            ensure!(index == arguments.len(), "argument {} is missing", arguments.len());
            arguments.push(match bytes {
                None => Argument::Unallocated(values.size()),
                Some(bytes) if values.is_buffer => {
                    let address = device.memory.allocate(Block::new("a buffer", bytes), BUFFER_ALIGNMENT);
                    addresses.insert(index, address);
                    Argument::Bytes(address.to_le_bytes().into())
                }
                Some(bytes) => Argument::Bytes(bytes),
            });
        }
        let executed = device.launch(&kernel, self.grid(&kernel)?, &arguments)?;
        for expected in &outputs {
            let address = addresses.get(&expected.index).context("an output is not a buffer")?;
            expected.check(device.memory.access(*address, expected.size(), false)?)?;
        }
        Ok(executed)
    }
}
