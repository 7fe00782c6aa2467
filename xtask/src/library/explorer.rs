//! The page of `--explore`, in headless Chromium.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::backend::Backend;
use crate::cache::workspace;
use crate::packages::{self, Package};
use crate::process::Cmd;
use crate::targets::TARGETS;

/// The function of `tests/explorer/hostile.ll`.
const NAME: &str = "</title></style><script>document.title='pwned'</script>";
const QUIET: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom";

pub(super) fn check() -> Result<()> {
    packages::install(&[Package::new("chromium", "chromium")])?;
    let (backend, folder) = (Backend::build("checked")?, tempfile::tempdir()?);
    let (inspector, page) = (folder.path().join("inspect.html"), folder.path().join("page.html"));
    fs::copy(workspace("tests/explorer/inspect.html"), &inspector)?;
    let is_root = Cmd::new("id").arg("-u").run()?.trim() == "0";
    let triples = TARGETS.iter().filter(|target| !target.is_variant).map(|target| target.triple);
    let mut triples: Vec<_> = triples.chain(["bpfel", "amdgcn-amd-amdhsa"]).collect();
    triples.dedup();
    for triple in triples {
        let explore =
            backend.command.clone().args(["-mtriple", triple, "-filetype=null", "--function", NAME]);
        explore.arg("--explore").arg(&page).arg(workspace("tests/explorer/hostile.ll")).run()?;
        let browser = Cmd::new("chromium").args(QUIET.split(' ')).args(is_root.then_some("--no-sandbox"));
        let profile = format!("--user-data-dir={}", folder.path().join("profile").display());
        let shown = browser.arg(profile).arg(&inspector).run()?;
        let verdict = shown.split(['<', '>']).find(|text| text.starts_with("Verdict"));
        let verdict = verdict.with_context(|| format!("no verdict on {triple}"))?;
        ensure!(verdict == "Verdict: all is well", "{triple}: {verdict}");
    }
    Ok(())
}
