//! Response files: `@FILE` stands for the arguments in `FILE`.

use std::ffi::OsString;
use std::path::Path;

use super::{Failure, files};

/// One may name another, or itself.
const MAX_FILES: usize = 1000;

/// `arguments` with each response file replaced. The first is the command's name.
pub(super) fn expand(arguments: impl Iterator<Item = OsString>) -> Result<Vec<OsString>, Failure> {
    let mut pending: Vec<OsString> = arguments.collect();
    pending.reverse();
    let (mut expanded, mut opened) = (Vec::from_iter(pending.pop()), 0);
    while let Some(argument) = pending.pop() {
        let Some(path) = argument.to_str().and_then(|text| text.strip_prefix('@')).map(Path::new) else {
            expanded.push(argument);
            continue;
        };
        let refuse =
            |problem: &str| Failure::refusal(&format!("the response file `{}` {problem}", path.display()));
        opened += 1;
        if opened > MAX_FILES {
            return Err(refuse(&format!(
                "is past the limit of {MAX_FILES} such files; does it name itself?"
            )));
        }
        let bytes = files::read(path).map_err(|error| Failure::io("read the response file", path, &error))?;
        let text = String::from_utf8(bytes).map_err(|_| refuse("is neither UTF-8 nor UTF-16"))?;
        let words = shlex::split(&text.replace("\r\n", "\n").replace('\r', "\n"));
        pending.extend(words.ok_or_else(|| refuse("ends within a quote"))?.into_iter().rev().map(Into::into));
    }
    Ok(expanded)
}
