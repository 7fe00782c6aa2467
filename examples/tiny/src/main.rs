//! `tiny FILE TRIPLE OBJECT` compiles a program of the tiny language.

use std::process::ExitCode;

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let [_, path, triple, object] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: tiny FILE TRIPLE OBJECT".into());
    };
    let source = std::fs::read_to_string(path)?;
    match tiny::compile(&source, triple) {
        Ok(bytes) => return Ok(std::fs::write(object, bytes).map(|()| ExitCode::SUCCESS)?),
        Err(defuse::Error::Input(error)) => {
            let line = source[..error.origin().offset().unwrap_or(0)].matches('\n').count() + 1;
            eprintln!("{path}:{line}: {error}");
        }
        Err(error) => eprintln!("{error}"),
    }
    Ok(ExitCode::FAILURE)
}
