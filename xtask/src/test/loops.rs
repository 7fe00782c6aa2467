//! The loops suite: random counted loops, on targets with a software pipeliner.
//!
//! Each loop runs for every trip count up to well past twice its stages, with its pointers up to four elements
//! apart either way, and with its arrays against a guard page at each end in turn. The program must print what it
//! prints on the host, and the pipeliner must have expanded some of its loops.

use std::fmt::Write;
use std::fs;

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::suites::{Check, check};
use crate::cache::cached;
use crate::frontend;
use crate::job::{Failure, Job, Workload};
use crate::process::Cmd;

const LOOPS: usize = 40;
const ELEMENTS: [&str; 6] = ["uint8_t", "int16_t", "uint32_t", "uint32_t", "uint32_t", "uint64_t"];

/// `n` iterations touch the elements from 0 to `n + REACH - 1`.
const DRIVER: &str = r#"
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
enum { PAGE = 65536, REACH = 4, TRIPS = 22 };
static unsigned char *pages[2];
#define RUN(name, type, may_overlap, fixed) { \
  uint64_t hash = 0; \
  for (int n = fixed; n <= (fixed ? fixed : TRIPS); n++) \
    for (int apart = may_overlap ? -4 : 5; apart <= 5; apart++) \
      for (int at_end = 0; at_end < 2; at_end++) { \
        int gap = apart == 5 ? 0 : apart, length = n + REACH + (gap < 0 ? -gap : gap); \
        type *first = (type *)pages[0], *second = (type *)pages[1]; \
        if (at_end) first += PAGE / sizeof(type) - length, second += PAGE / sizeof(type) - length; \
        for (volatile int i = 0; i < length; i++) first[i] = (i + n) * 2654435761u >> 7, second[i] = i * 40503u + 11; \
        type *a = first + (gap < 0 ? -gap : 0), *b = apart == 5 ? second : a + gap; \
        hash = hash * 33 + name(a, b, n, 12345 + n); \
        for (volatile int i = 0; i < length; i++) hash = (hash * 33 + first[i]) * 33 + second[i]; \
      } \
  printf(#name " %llx\n", (unsigned long long)hash); \
}
static void map(void) {
  for (int i = 0; i < 2; i++) {
    pages[i] = (unsigned char *)mmap(0, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
    mprotect(pages[i], PAGE, PROT_READ | PROT_WRITE);
  }
}
"#;

/// The cases for the seeds from 1 to `seeds`.
pub(super) fn checks(seeds: u64) -> Vec<(String, Check)> {
    (1..=seeds).map(|seed| (format!("seed-{seed}"), check(move |job| run(job, seed)))).collect()
}

fn run(job: &mut Job, seed: u64) -> Result<()> {
    let text = generate(seed);
    let source = cached("loops", "loops.c", &text, |out| Ok(fs::write(out, &text)?))?;
    let expected = cached("loops", "expected.txt", &text, |out| {
        let program = out.with_file_name("program");
        Cmd::new("cc").args(["-w", "-o"]).args([&program, &source]).run()?;
        Ok(fs::write(out, Cmd::new(program).run()?)?)
    })?;
    let ir = frontend::ir(
        job.target,
        &source,
        &["-w", "-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize"],
    )?;
    // Where the pipeliner is not the default, this level turns it on.
    job.level = 3;
    let counters = job.compile_counting(&ir, "loops.o")?;
    for counter in ["modulo-schedule.pipelined", "modulo-schedule.kernels-repeated"] {
        ensure!(counters.contains(counter), Failure::wrong(format!("`--stats` has no {counter}")));
    }
    job.link(&["loops.o".into()])?;
    job.check(&Workload { stdout: Some(fs::read_to_string(expected)?), ..Workload::SELF_CHECKING }, false)
}

fn generate(seed: u64) -> String {
    let (mut rng, mut text, mut main) = (Rng::with_seed(seed), DRIVER.to_owned(), String::new());
    for index in 0..LOOPS {
        let (element, may_overlap) = (ELEMENTS[rng.usize(..ELEMENTS.len())], rng.u8(..3) == 0);
        let fixed = if rng.u8(..4) == 0 { rng.u8(8..20) } else { 0 };
        let qualifier = if may_overlap { "" } else { "restrict" };
        let is_volatile = if rng.u8(..12) == 0 { "volatile" } else { "" };
        let trips = if fixed == 0 { "n".to_owned() } else { fixed.to_string() };
        // The place of the iteration's first element, and how the loop gets there.
        let (place, header) = match rng.u8(..4) {
            0 => ("", format!("for (int left = {trips}; left; left--, a++, b++)")),
            1 => ("i + ", format!("for (int i = {trips} - 1; i >= 0; i--)")),
            _ => ("i + ", format!("for (int i = 0; i < {trips}; i++)")),
        };
        let body = Body { rng: &mut rng, place, temporaries: 0 }.statements();
        let _ = write!(
            text,
            "__attribute__((noinline)) uint64_t loop{index}({element} *{qualifier} a, {is_volatile} {element} *{qualifier} b, int n, uint32_t k) {{\n\
             \x20 uint32_t c0 = k, c1 = 7, c2 = n, last = 0; uint64_t wide = 1;\n  {header} {{\n{body}  }}\n\
             \x20 return wide + c0 + 3 * c1 + 5 * c2 + 7 * last;\n}}\n"
        );
        let _ = writeln!(main, "  RUN(loop{index}, {element}, {}, {fixed})", u8::from(may_overlap));
    }
    format!("{text}int main(void) {{\n  map();\n{main}}}\n")
}

struct Body<'a> {
    rng: &'a mut Rng,
    place: &'static str,
    temporaries: usize,
}

impl Body<'_> {
    fn element(&mut self) -> String {
        format!("{}[{}{}]", if self.rng.bool() { "a" } else { "b" }, self.place, self.rng.u8(..=4))
    }

    fn operand(&mut self) -> String {
        match self.rng.u8(..10) {
            0 => format!("c{}", self.rng.u8(..3)),
            1 => "k".into(),
            2 if !self.place.is_empty() => "(uint32_t)i".into(),
            3..7 if self.temporaries != 0 => format!("t{}", self.rng.usize(..self.temporaries)),
            _ => format!("(uint32_t){}", self.element()),
        }
    }

    fn expression(&mut self) -> String {
        let (x, y) = (self.operand(), self.operand());
        match self.rng.u8(..8) {
            0 => format!("{x} * {y}"),
            1 => format!("{x} * {y} + {}", self.operand()),
            2 => format!("({x} ^ {y}) >> {}", self.rng.u8(1..9)),
            3 => format!("{x} < {y} ? k : 9"),
            4 => format!("{x} - {y}"),
            _ => format!("{x} + {y} * {}u", self.rng.u32(..) >> self.rng.u8(..32)),
        }
    }

    fn statements(mut self) -> String {
        let mut text = String::new();
        for _ in 0..self.rng.u8(1..5) {
            let expression = self.expression();
            let _ = writeln!(text, "    uint32_t t{} = {expression};", self.temporaries);
            self.temporaries += 1;
            let value = format!("t{}", self.temporaries - 1);
            let statement = match self.rng.u8(..9) {
                0 => format!("c2 = c1, c1 = c0, c0 = {value};"),
                1 => format!("c{} += {value};", self.rng.u8(..3)),
                2 => format!("wide += (uint64_t){value} * k;"),
                3 => format!("last = c0, c0 = c1, c1 = last, c2 ^= {value};"),
                4 => format!("last = {value};"),
                _ => format!("{} = {value};", self.element()),
            };
            let _ = writeln!(text, "    {statement}");
        }
        text
    }
}
