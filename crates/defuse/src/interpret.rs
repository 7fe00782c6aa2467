//! Running a program in the interpreter, and finding the pass that changes what it does.

use defuse_interp::{Datum, Interpreter};
use defuse_mir::{Definition, Phase, Program, Type};

use crate::error::catch_panic;
use crate::observer::Watch;
use crate::plan::Plan;
use crate::{Compiler, Error, Report};

/// A call with which to start a program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Invocation {
    /// The name of the function.
    pub entry: String,
    /// Its arguments, as decimal numbers.
    pub arguments: Vec<String>,
    /// The most instructions to run.
    pub max_steps: u64,
}

impl Invocation {
    /// A call of `entry` with no arguments, and no limit.
    pub fn new(entry: impl Into<String>) -> Invocation {
        Invocation { entry: entry.into(), arguments: Vec::new(), max_steps: u64::MAX }
    }
}

/// What a program did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Behavior {
    /// What it printed.
    pub output: Vec<u8>,
    /// The results of the entry, or the argument of `exit`, as decimal numbers or `poison`; or why it stopped.
    pub results: Result<Vec<String>, Error>,
}

/// What [`Compiler::check`] has found.
#[derive(Debug)]
#[non_exhaustive]
pub enum Verdict {
    /// Each of this many passes keeps what the program does.
    Kept(usize),
    /// A pass changes it.
    #[non_exhaustive]
    Changed {
        /// The name of the first such pass.
        pass: &'static str,
        /// Its place in the pipeline, from 1.
        position: usize,
        /// What is different.
        difference: String,
    },
}

const POISON: &str = "poison";

fn parse(text: &str, ty: Type) -> Option<Datum> {
    let bits = match ty {
        Type::F32 => text.parse::<f32>().ok()?.to_bits().into(),
        Type::F64 => text.parse::<f64>().ok()?.to_bits().into(),
        _ if ty.is_int() && ty.bits() <= 64 => {
            let range = -(1i128 << (ty.bits() - 1))..1 << ty.bits();
            text.parse::<i128>().ok().filter(|number| range.contains(number))? as u128
        }
        _ => return None,
    };
    Some(Datum::new(ty, bits))
}

fn show(datum: &Datum) -> String {
    match (datum.bits(), datum.ty()) {
        (Some(bits), Type::F32) => format!("{:?}", f32::from_bits(bits as u32)),
        (Some(bits), Type::F64) => format!("{:?}", f64::from_bits(bits as u64)),
        (Some(bits), ty) if ty.is_int() && (2..=64).contains(&ty.bits()) => {
            ty.sign_extend(bits as u64).to_string()
        }
        (Some(bits), _) => bits.to_string(),
        (None, ty) if !ty.is_vector() && ty.bits() <= 128 => POISON.into(),
        (None, _) => format!("{datum:?}"),
    }
}

fn interpret(program: &Program, call: &Invocation) -> Result<Behavior, Error> {
    let (module, name) = (&program.module, call.entry.escape_debug());
    let symbol = module
        .lookup(call.entry.as_bytes())
        .filter(|&symbol| module.symbol(symbol).definition == Definition::Code);
    let func = program.functions.iter().find(|func| Some(func.symbol) == symbol);
    let func = func.ok_or_else(|| Error::Settings(format!("the input defines no function `@{name}`")))?;
    let (wanted, given) = (func.signature.params.len(), call.arguments.len());
    if wanted != given {
        return Err(Error::Settings(format!("`@{name}` takes {wanted} arguments, not {given}")));
    }
    let arguments = call.arguments.iter().zip(&func.signature.params).map(|(text, param)| {
        parse(text, param.ty)
            .ok_or_else(|| Error::Settings(format!("`{}` is no {}", text.escape_debug(), param.ty)))
    });
    let arguments: Vec<Datum> = arguments.collect::<Result<_, _>>()?;
    let mut interpreter = Interpreter::new(program)?;
    interpreter.limit_steps(call.max_steps);
    let results = interpreter.call(func.symbol, &arguments).map(|results| results.iter().map(show).collect());
    Ok(Behavior { output: interpreter.output().to_vec(), results: results.map_err(Error::from) })
}

impl Compiler<'_> {
    /// Interprets `input`, after the optimiser if the settings ask for it.
    ///
    /// # Errors
    /// If the input, the settings or `call` are wrong. What stops the program is part of its behaviour.
    pub fn interpret(&self, input: &[u8], call: &Invocation) -> Result<Behavior, Error> {
        guarded(|| interpret(&self.program_after(input, call, |plan| plan.stage.len())?.0, call))
    }

    /// Interprets `input` before the passes that the settings select, and after each that leaves it generic.
    ///
    /// # Errors
    /// If the input, the settings or `call` are wrong, or the program fails before any pass has run.
    pub fn check(&self, input: &[u8], call: &Invocation) -> Result<Verdict, Error> {
        guarded(|| {
            let (program, passes) = self.program_after(input, call, |_| 0)?;
            let before = interpret(&program, call)?;
            let expected = before.results?;
            for (position, &pass) in (1..).zip(&passes) {
                let program = self.program_after(input, call, |_| position)?.0;
                if program.functions.iter().any(|func| func.phase != Phase::Generic) {
                    return Ok(Verdict::Kept(position - 1));
                }
                let after = interpret(&program, call)?;
                let difference = match after.results {
                    Err(error) => format!("the program stops: {error}"),
                    Ok(found)
                        if expected.iter().zip(&found).any(|(old, new)| old != new && old != POISON) =>
                    {
                        format!("the result is {}, not {}", found.join(" "), expected.join(" "))
                    }
                    Ok(_) if after.output != before.output => "the program prints something else".into(),
                    Ok(_) => continue,
                };
                return Ok(Verdict::Changed { pass, position, difference });
            }
            Ok(Verdict::Kept(passes.len()))
        })
    }

    /// `input` after as many passes as `count` says, and the names of all passes.
    fn program_after(
        &self,
        input: &[u8],
        call: &Invocation,
        count: impl FnOnce(&Plan) -> usize,
    ) -> Result<(Program, Vec<&'static str>), Error> {
        let (source, backend) = self.read(input)?;
        let mut plan = Plan::new(backend.target, &self.settings)?;
        plan.kept = Some(call.entry.clone());
        let (source, products) = self.transform(
            source,
            &backend,
            &plan.first(count(&plan)),
            &Watch::default(),
            &mut Report::default(),
        )?;
        let mut program = Program::new(source.into_module());
        program.functions = products.functions;
        Ok((program, plan.usual_names().collect()))
    }
}

fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_panic(work)
        .unwrap_or_else(|cause| Err(Error::Internal { step: "interpret", function: None, cause }))
}
