//! The few functions of the C library that test programs need: output, the heap, strings and exit.

use defuse_mir::{Error, Result};

use crate::datum::Datum;
use crate::memory::Memory;

/// What a program has done to the world outside its memory.
#[derive(Default)]
pub(crate) struct Process {
    pub(crate) output: Vec<u8>,
    /// The argument of `exit`, once that has been called.
    pub(crate) status: Option<Datum>,
}

/// The widest field that `printf` pads.
const MAX_WIDTH: usize = 4096;

fn missing() -> Error {
    Error::new("the call lacks an argument")
}

fn byte(memory: &mut Memory, address: u64) -> Result<u8> {
    memory.bytes(address, 1, 1, false)?[0].ok_or_else(|| Error::new("a C library function reads poison"))
}

/// The bytes at `address` before the first zero.
fn string(memory: &mut Memory, address: u64) -> Result<Vec<u8>> {
    (address..).map(|at| byte(memory, at)).take_while(|byte| !matches!(byte, Ok(0))).collect()
}

impl Process {
    /// Calls the function `name`, and gives its result as a number, unless there is no such function.
    pub(crate) fn call(&mut self, memory: &mut Memory, name: &str, args: &[Datum]) -> Result<Option<u64>> {
        let arg = |index: usize| args.get(index).ok_or_else(missing)?.number();
        Ok(Some(match name {
            "abort" => return Err(Error::new("the program called `abort`")),
            "exit" => self.status.insert(args.first().ok_or_else(missing)?.clone()).number()?,
            "putchar" => self.print(&[arg(0)? as u8]) * u64::from(arg(0)? as u8),
            "puts" => self.print(&string(memory, arg(0)?)?) + self.print(b"\n"),
            "printf" => self.print(&format(memory, args)?),
            "malloc" => memory.allocate(arg(0)?, 4)?,
            "calloc" => {
                let size = arg(0)?.saturating_mul(arg(1)?);
                let address = memory.allocate(size, 4)?;
                memory.bytes(address, size, 1, true)?.fill(Some(0));
                address
            }
            "free" if arg(0)? == 0 || memory.objects.remove(&arg(0)?).is_some() => 0,
            "free" => return Err(Error::new("`free` is given what is no live object")),
            "strlen" => string(memory, arg(0)?)?.len() as u64,
            "strcmp" => string(memory, arg(0)?)?.cmp(&string(memory, arg(1)?)?) as u64,
            "memcmp" => {
                let mut read =
                    |start: u64| (0..arg(2)?).map(|at| byte(memory, start + at)).collect::<Result<Vec<u8>>>();
                read(arg(0)?)?.cmp(&read(arg(1)?)?) as u64
            }
            _ => return Ok(None),
        }))
    }

    fn print(&mut self, bytes: &[u8]) -> u64 {
        self.output.extend(bytes);
        bytes.len() as u64
    }
}

/// What `printf` prints. An integer is as wide as its argument.
fn format(memory: &mut Memory, args: &[Datum]) -> Result<Vec<u8>> {
    let mut args = args.iter();
    let template = string(memory, args.next().ok_or_else(missing)?.number()?)?;
    let (mut text, mut bytes) = (Vec::new(), template.into_iter().peekable());
    while let Some(first) = bytes.next() {
        if first != b'%' || bytes.next_if_eq(&b'%').is_some() {
            text.push(first);
            continue;
        }
        let (is_left, is_zero_padded) =
            (bytes.next_if_eq(&b'-').is_some(), bytes.next_if_eq(&b'0').is_some());
        let digits = std::iter::from_fn(|| bytes.next_if(u8::is_ascii_digit));
        let width = digits.fold(0, |width, digit| (10 * width + usize::from(digit - b'0')).min(MAX_WIDTH));
        while bytes.next_if(|letter| b"lz".contains(letter)).is_some() {}
        let arg = args.next().ok_or_else(missing)?;
        let number = arg.number()?;
        let mut field = match bytes.next() {
            Some(b'd' | b'i') if is_zero_padded && !is_left => {
                format!("{:0width$}", arg.ty.sign_extend(number)).into()
            }
            Some(b'd' | b'i') => arg.ty.sign_extend(number).to_string().into(),
            Some(b'u') => number.to_string().into(),
            Some(b'x') => format!("{number:x}").into(),
            Some(b'X') => format!("{number:X}").into(),
            Some(b'c') => vec![number as u8],
            Some(b's') => string(memory, number)?,
            _ => return Err(Error::new("the interpreter's `printf` has only %d, %i, %u, %x, %X, %c and %s")),
        };
        let padding =
            vec![if is_zero_padded && !is_left { b'0' } else { b' ' }; width.saturating_sub(field.len())];
        let at = if is_left { field.len() } else { 0 };
        field.splice(at..at, padding);
        text.extend(field);
    }
    Ok(text)
}
