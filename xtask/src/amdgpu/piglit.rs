//! piglit's OpenCL program tests, from Debian's package, with ROCm's device libraries from conda-forge.
//!
//! A launch counts if it passes with llc's code: some expect more precision than those libraries have.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use super::{NAME, Report, Route, Subject, clang};
use crate::backend::Backend;
use crate::cache::{cached, files_in, llvm_version};
use crate::packages;
use crate::progress::Progress;
use crate::test::Case;

const GROUPS: [&str; 2] = ["tests/cl/program/execute", "generated_tests/cl"];
/// The quick check takes every file at a multiple of this.
const QUICK_STRIDE: usize = 25;
/// The share of each group's files that must pass. The rest must be refused.
const MIN_SHARE: f64 = 0.95;

/// Where the packages are unpacked.
pub(super) struct Corpus {
    piglit: PathBuf,
    /// clang's flag for the device libraries.
    pub(super) libraries: String,
}

/// What became of one file.
pub(super) struct Outcome {
    pub(super) subject: Subject,
    pub(super) ours: Result<Report, String>,
    pub(super) llc: Report,
}

fn tests_under(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut tests = files_in(dir, &["cl", "program_test"])?;
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        if path.is_dir() {
            tests.extend(tests_under(&path)?);
        }
    }
    tests.sort();
    Ok(tests)
}

impl Corpus {
    pub(super) fn get() -> Result<Corpus> {
        let libraries = packages::conda("rocm-device-libs=6.4.3")?.join("lib/amdgcn/bitcode");
        Ok(Corpus {
            piglit: packages::unpacked("piglit")?.join("usr/lib/x86_64-linux-gnu/piglit"),
            libraries: format!("--rocm-device-lib-path={}", libraries.display()),
        })
    }

    /// Nothing for a test that needs images, which this GPU lacks.
    fn subject(&self, test: &Path) -> Result<Option<Subject>> {
        let text = String::from_utf8_lossy(&fs::read(test)?).into_owned();
        let comment = text.split_once("/*!").and_then(|(_, rest)| rest.split_once("!*/"));
        let settings = comment.map_or(&*text, |(settings, _)| settings);
        let setting = |key: &str| {
            let mut pairs = settings.lines().filter_map(|line| line.split('#').next()?.split_once(':'));
            pairs.find(|pair| pair.0.trim() == key).map(|pair| pair.1.trim())
        };
        if setting("need_image_support").is_some() {
            return Ok(None);
        }
        let name = test.strip_prefix(&self.piglit)?.display().to_string();
        let made = cached("amdgpu", "piglit", (llvm_version(), test, &self.libraries), |out| {
            fs::create_dir(out)?;
            fs::write(out.join("launches"), settings)?;
            let standard = if setting("clc_version_min") == Some("20") { "CL2.0" } else { "CL1.2" };
            clang()
                .args(["-x", "cl", "-O2", "-Wno-incompatible-pointer-types", &self.libraries])
                .arg(format!("-cl-std={standard}"))
                .args(setting("build_options").and_then(shlex::split).unwrap_or_default())
                .arg(setting("program_source_file").map_or(test, Path::new))
                .arg("-o")
                .arg(out.join("kernels.ll"))
                .dir(test.parent().expect("it is in a folder"))
                .run()
                .map(drop)
        })?;
        Ok(Some(Subject { name, ir: made.join("kernels.ll"), launches: Some(made.join("launches")) }))
    }

    /// The outcome of every file at a multiple of `stride`, in each group.
    pub(super) fn outcomes(&self, backend: &Backend, level: u8, stride: usize) -> Result<Vec<Outcome>> {
        let mut tests = Vec::new();
        for group in GROUPS {
            tests.extend(tests_under(&self.piglit.join(group))?.into_iter().step_by(stride));
        }
        let progress = Progress::new(tests.len());
        let outcome = |test: &PathBuf| {
            let Some(subject) = self.subject(test)? else { return Ok(None) };
            let llc = subject.emulate(&subject.reference()?)?;
            let ours = subject.run(backend, level, Route::Object)?;
            progress.step(&subject.name);
            Ok(Some(Outcome { subject, ours, llc }))
        };
        let outcomes: Vec<Result<_>> =
            tests.par_iter().filter_map(|test| outcome(test).transpose()).collect();
        progress.clear();
        // Only the first is returned.
        outcomes
            .iter()
            .filter_map(|outcome| outcome.as_ref().err())
            .skip(1)
            .for_each(|error| println!("{error:#}"));
        outcomes.into_iter().collect()
    }
}

impl Outcome {
    /// The first launch that passes only with llc's code.
    pub(super) fn wrong(&self) -> Option<&String> {
        let mut pairs = self.ours.as_ref().ok()?.launches.iter().zip(&self.llc.launches);
        pairs.find_map(|(ours, llc)| ours.1.as_ref().err().filter(|_| llc.1.is_ok()))
    }
}

/// Prints what does not pass and the totals. Fails on a wrong result, and if `is_whole` on too many refusals.
pub(super) fn report(outcomes: &[Outcome], is_whole: bool) -> Result<()> {
    let mut wrong = 0;
    let mut least_share = 1.0_f64;
    for group in GROUPS {
        let files: Vec<_> =
            outcomes.iter().filter(|outcome| outcome.subject.name.starts_with(group)).collect();
        let mut passed = 0;
        for outcome in &files {
            let name = &outcome.subject.name;
            let uncounted = outcome.llc.launches.iter().find_map(|launch| launch.1.as_ref().err());
            uncounted.inspect(|why| println!("    with llc too, {name}: {why}"));
            match (&outcome.ours, outcome.wrong()) {
                (Err(refusal), _) => println!("    refused, {name}: {refusal}"),
                (_, Some(why)) => {
                    wrong += 1;
                    println!("    WRONG, {name}: {why}\n        in {}", outcome.subject.place());
                }
                _ => passed += 1,
            }
        }
        let launches = || files.iter().flat_map(|outcome| &outcome.llc.launches);
        let counted = launches().filter(|launch| launch.1.is_ok()).count();
        println!(
            "{group}: {passed} of {} files pass; {counted} of {} launches pass with llc's code",
            files.len(),
            launches().count()
        );
        ensure!(passed > 0 && counted * 10 >= launches().count() * 8, "too little of {group} runs");
        least_share = least_share.min(f64::from(passed) / files.len() as f64);
    }
    if wrong > 0 {
        bail!("{wrong} files give wrong results");
    }
    ensure!(least_share >= MIN_SHARE || !is_whole, "a share is below {MIN_SHARE}");
    Ok(())
}

pub(crate) fn cases<'a>(backend: &'a Backend, levels: &[u8], is_full: bool) -> Result<Vec<Case<'a>>> {
    if packages::find("micromamba").is_none() {
        println!("not run: `piglit`, since there is no micromamba with which to fetch the device libraries");
        return Ok(Vec::new());
    }
    let levels = levels.to_vec();
    let run = move || {
        let (corpus, stride) = (Corpus::get()?, if is_full { 1 } else { QUICK_STRIDE });
        levels.iter().try_for_each(|&level| report(&corpus.outcomes(backend, level, stride)?, is_full))?;
        Ok(true)
    };
    Ok(vec![(format!("piglit {NAME}"), Box::new(run))])
}
