//! A device with one code object loaded, which runs work-groups one after another.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use crate::decode::decode;
use crate::dispatch::{Argument, Dispatch, Grid};
use crate::execute::{execute, indexed};
use crate::inst::Inst;
use crate::kernel::Kernel;
use crate::loader::CodeObject;
use crate::memory::{Block, Memory, junk, number};
use crate::rules::Rules;
use crate::wave::{Status, Wave, lanes};

/// How many instructions a wave executes before the next has a turn.
const TURN: usize = 101;
/// A launch that executes more instructions than this is taken to loop for ever.
const BUDGET: u64 = 50_000_000;

pub struct Device {
    pub memory: Memory,
    pub code: CodeObject,
    /// Print each instruction and its results to standard error.
    pub traces: bool,
    /// By address in the file, in words.
    decoded: Vec<Option<Rc<Inst>>>,
}

impl Device {
    pub fn new(code_object: &[u8]) -> Result<Self> {
        let mut memory = Memory::default();
        let code = CodeObject::load(code_object, &mut memory)?;
        let words = code.executable.iter().map(|range| range.end.div_ceil(4)).max().unwrap_or(0);
        Ok(Self { memory, code, traces: false, decoded: vec![None; words] })
    }

    /// Runs a kernel, and returns how many instructions its waves executed.
    pub fn launch(&mut self, kernel: &Kernel, grid: Grid, arguments: &[Argument]) -> Result<u64> {
        let dispatch = Dispatch::new(kernel, grid, arguments, &mut self.memory)?;
        let mut executed = 0;
        dispatch.groups().try_for_each(|group| self.run_group(&dispatch, group, &mut executed))?;
        Ok(executed)
    }

    fn run_group(&mut self, dispatch: &Dispatch<'_>, group: [usize; 3], executed: &mut u64) -> Result<()> {
        let mut lds = Block::new("LDS", junk(dispatch.lds_bytes));
        let mut waves = dispatch.waves(group);
        let mut rules: Vec<_> =
            waves.iter().map(|_| Rules::new(dispatch.kernel.registers, self.code.may_replay)).collect();
        while waves.iter().any(|wave| wave.status != Status::Ended) {
            // The last wave goes first, since code that lacks a barrier tends to work in the other order.
            for (index, (wave, rules)) in waves.iter_mut().zip(&mut rules).enumerate().rev() {
                if self.traces && wave.status == Status::Running {
                    eprintln!("{}: group {group:?}, wave {index}", dispatch.kernel.name);
                }
                for _ in 0..TURN {
                    if wave.status != Status::Running {
                        break;
                    }
                    let address = wave.pc.wrapping_sub(self.code.base);
                    *executed += 1;
                    ensure!(
                        *executed <= BUDGET,
                        "no end after {BUDGET} instructions; a wave is at {address:#x}"
                    );
                    self.step(address, wave, rules, &mut lds).map_err(|error| {
                        let chain: Vec<_> = error.chain().rev().map(ToString::to_string).collect();
                        anyhow::anyhow!(
                            "{}; at {address:#x}, in wave {index} of group {group:?}",
                            chain.join("; ")
                        )
                    })?;
                }
            }
            if waves.iter().all(|wave| wave.status != Status::Running) {
                waves
                    .iter_mut()
                    .filter(|wave| wave.status == Status::AtBarrier)
                    .for_each(|wave| wave.status = Status::Running);
            }
        }
        Ok(())
    }

    fn fetch(&mut self, address: u64) -> Result<Rc<Inst>> {
        let at = address as usize;
        let segment = self.code.executable.iter().find(|range| range.contains(&at) && at.is_multiple_of(4));
        let end = segment.context("a jump to where there is no code")?.end;
        if let Some(inst) = &self.decoded[at / 4] {
            return Ok(inst.clone());
        }
        let bits = number(self.memory.access(self.code.base + address, (end - at).min(8), false)?);
        Ok(self.decoded[at / 4].insert(Rc::new(decode([bits as u32, (bits >> 32) as u32])?)).clone())
    }

    fn step(&mut self, address: u64, wave: &mut Wave, rules: &mut Rules, lds: &mut Block) -> Result<()> {
        let inst = self.fetch(address)?;
        let inst = indexed(&inst, wave).with_context(|| inst.to_string())?.map_or(inst, Rc::new);
        wave.pc += 4 * inst.words.len() as u64;
        rules
            .admit(&inst, address)
            .and_then(|()| execute(&inst, wave, &mut self.memory, lds))
            .with_context(|| inst.to_string())?;
        if self.traces {
            eprintln!(
                "{address:6x}  {inst}  exec={:x} scc={}{}",
                wave.exec(),
                u8::from(wave.scc),
                results(&inst, wave)
            );
        }
        Ok(())
    }
}

/// What an instruction wrote, with the first few active lanes of vector registers.
fn results(inst: &Inst, wave: &Wave) -> String {
    let mut text = String::new();
    for operand in &inst.defs {
        let shown = if operand.is_vector() { wave.exec() } else { 1 };
        let value = |lane| {
            operand
                .registers()
                .rev()
                .map(|register| format!("{:08x}", wave.get(register, lane)))
                .collect::<Vec<_>>()
                .join("_")
        };
        text += &format!(" {operand}={}", lanes(shown).take(4).map(value).collect::<Vec<_>>().join(","));
    }
    text
}
