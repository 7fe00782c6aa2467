//! The kernels of `tests/amdgpu`, and random ones. Built for the host, each file prints the launches that
//! the emulator makes, with results that plain sequential code has computed.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use super::{NAME, Route, Subject, clang, finish, generate};
use crate::backend::Backend;
use crate::cache::{cached, file_name, files_in, llvm_version, workspace};
use crate::process::Cmd;
use crate::test::Case;

const C_FLAGS: [&str; 5] = ["-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-math-errno", "-w"];

/// The name and text of each file, and of `random` generated ones.
pub(super) fn sources(random: u64) -> Result<Vec<(String, String)>> {
    let mut sources = Vec::new();
    for path in files_in(&workspace("tests/amdgpu"), &["c"])? {
        sources.push((file_name(&path), fs::read_to_string(path)?));
    }
    sources.extend((0..random).map(|seed| (format!("random-{seed}.c"), generate::program(seed))));
    Ok(sources)
}

pub(super) fn subject(name: &str, text: &str, clang_level: u8) -> Result<Subject> {
    let text = fs::read_to_string(workspace("tests/amdgpu/harness.h"))? + text;
    let source = cached("amdgpu", name, (name, &text), |out| Ok(fs::write(out, &text)?))?;
    let ir = cached("amdgpu", "kernels.ll", (llvm_version(), &source, clang_level), |out| {
        let clang = clang().args(C_FLAGS).args(["-nogpulib", "-fconvergent-functions"]);
        clang.arg(format!("-O{clang_level}")).arg(&source).arg("-o").arg(out).run().map(drop)
    })?;
    let launches = cached("amdgpu", "launches", &source, |out: &Path| {
        let host = out.with_extension("host");
        Cmd::new("gcc").args(C_FLAGS).args(["-DHOST", "-o"]).args([&host, &source]).arg("-lm").run()?;
        Ok(fs::write(out, Cmd::new(host).run()?)?)
    })?;
    Ok(Subject { name: name.into(), ir, launches: Some(launches) })
}

fn check(subject: &Subject, backend: &Backend, level: u8, route: Route) -> Result<bool> {
    let failure = |why| anyhow!("{why}\nin {}", subject.place());
    let report = subject.run(backend, level, route)?.map_err(failure)?;
    ensure!(!report.launches.is_empty(), "there are no launches");
    report.launches.into_iter().try_for_each(|(_, result)| result.map(drop)).map_err(failure)?;
    Ok(true)
}

/// The emulator must accept llc's code, and find the `fault` once each line with `mnemonic` is gone.
fn check_emulator(subject: &Subject, mnemonic: &str, fault: &str) -> Result<bool> {
    let (dir, llc) = (tempfile::tempdir()?, Backend::llc());
    check(subject, &llc, 2, Route::Object)?;
    let (out, assembly) = (dir.path().join("out.hsaco"), dir.path().join("out.s"));
    subject.build(&llc, 2, Route::Assembly, &out)?;
    let text = fs::read_to_string(&assembly)?;
    fs::write(
        &assembly,
        text.split_inclusive('\n').filter(|line| !line.contains(mnemonic)).collect::<String>(),
    )?;
    finish(Route::Assembly, &out)?;
    let mut failures = subject.emulate(&out)?.launches.into_iter().filter_map(|launch| launch.1.err());
    ensure!(failures.any(|why| why.contains(fault)), "the emulator misses the lack of `{mnemonic}`");
    Ok(true)
}

pub(crate) fn cases<'a>(backend: &'a Backend, levels: &[u8], is_full: bool) -> Result<Vec<Case<'a>>> {
    let mut cases: Vec<Case<'a>> = Vec::new();
    for (name, text) in sources(if is_full { 300 } else { 4 })? {
        let faults = [("groups.c", "s_waitcnt", "missing wait"), ("matrices.c", "s_nop", "hazard")];
        if let Some((_, mnemonic, fault)) = faults.into_iter().find(|row| row.0 == name) {
            let (name, text) = (name.clone(), text.clone());
            let run = move || check_emulator(&subject(&name, &text, 2)?, mnemonic, fault);
            cases.push((format!("kernels emulator without {mnemonic} {NAME}"), Box::new(run)));
        }
        for &level in levels {
            let mut ways = vec![(2, Route::Object), (0, Route::Object)];
            if level > 0 && !name.starts_with("random") {
                ways.push((2, Route::Assembly));
                ways.extend(backend.is_defuse.then_some((2, Route::Module)));
            }
            for (clang_level, route) in ways {
                let title = format!("kernels {name} ir{clang_level} {route:?} {NAME} -O{level}");
                let (name, text) = (name.clone(), text.clone());
                let run = move || check(&subject(&name, &text, clang_level)?, backend, level, route);
                cases.push((title, Box::new(run)));
            }
        }
    }
    Ok(cases)
}
