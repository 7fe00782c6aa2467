//! A program on `core` and `alloc` alone: formatting, wide integers, collections and trait objects.
//! Where panics unwind, it catches some too. A failed check ends it with a message.

#![no_std]
#![no_main]
#![feature(core_intrinsics, lang_items, rustc_attrs)]
#![allow(internal_features)]

extern crate alloc;

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet, BinaryHeap, LinkedList, VecDeque};
use alloc::rc::Rc;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::alloc::{GlobalAlloc, Layout};
use core::cell::RefCell;
use core::fmt::{self, Debug, Display, Write};
use core::hint::black_box;
use core::sync::atomic::{AtomicIsize, Ordering};
use core::time::Duration;

unsafe extern "C" {
    fn aligned_alloc(align: usize, size: usize) -> *mut u8;
    fn free(address: *mut u8);
    fn write(file: i32, bytes: *const u8, length: usize) -> isize;
    fn _Exit(status: i32) -> !;
}

struct Counting;
static ALLOCATIONS: AtomicIsize = AtomicIsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::SeqCst);
        let align = layout.align().max(8);
        unsafe { aligned_alloc(align, layout.size().next_multiple_of(align)) }
    }

    unsafe fn dealloc(&self, address: *mut u8, _: Layout) {
        ALLOCATIONS.fetch_sub(1, Ordering::SeqCst);
        unsafe { free(address) }
    }
}

// What rustc adds when it links a program itself.
#[rustc_std_internal_symbol]
fn __rust_no_alloc_shim_is_unstable_v2() {}

#[rustc_std_internal_symbol]
fn __rust_alloc_error_handler(_size: usize, _align: usize) -> ! {
    unsafe { _Exit(2) }
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    #[cfg(panic = "unwind")]
    unwinding::throw_if_expected();
    let message = format!("{info}\n");
    unsafe {
        write(2, message.as_ptr(), message.len());
        _Exit(1)
    }
}

/// Panics as C++ exceptions, for which the C++ library has the personality routine.
#[cfg(panic = "unwind")]
mod unwinding {
    use super::*;

    unsafe extern "C-unwind" {
        static _ZTIi: u8;
        fn __cxa_allocate_exception(size: usize) -> *mut u8;
        fn __cxa_throw(object: *mut u8, ty: *const u8, destructor: *const u8) -> !;
        fn __gxx_personality_v0(a: usize, b: usize, c: usize, d: usize, e: usize) -> i32;
    }

    static EXPECTED: AtomicIsize = AtomicIsize::new(0);

    #[lang = "eh_personality"]
    unsafe extern "C" fn personality(a: usize, b: usize, c: usize, d: usize, e: usize) -> i32 {
        unsafe { __gxx_personality_v0(a, b, c, d, e) }
    }

    pub fn throw_if_expected() {
        if EXPECTED.swap(0, Ordering::SeqCst) != 0 {
            unsafe { __cxa_throw(__cxa_allocate_exception(4), &_ZTIi, core::ptr::null()) }
        }
    }

    fn panics(work: fn()) -> bool {
        let call = |work: *mut u8| unsafe { core::mem::transmute::<*mut u8, fn()>(work)() };
        EXPECTED.store(1, Ordering::SeqCst);
        let was_caught = unsafe { core::intrinsics::catch_unwind(call, work as *mut u8, |_, _| {}) };
        EXPECTED.store(0, Ordering::SeqCst);
        was_caught != 0
    }

    /// `main` checks that each panic has freed what was on its way.
    pub fn check() {
        assert!(!panics(|| drop(black_box(vec![1]))));
        assert!(panics(|| {
            let words: Vec<String> = (0..9).map(|number| (100 / black_box(7 - number)).to_string()).collect();
            black_box(words);
        }));
        assert!(panics(|| {
            let mut boxes: Vec<Box<u32>> = (0..300).map(|number| Box::new(number * 7 % 300)).collect();
            boxes.sort_by_key(|number| black_box([0; 299])[**number as usize] + **number);
        }));
    }
}

#[derive(Debug, Clone, PartialEq)]
enum Shape {
    Point,
    Circle { radius: f64 },
    Path(Vec<(i8, u64)>, Option<Box<Shape>>),
}

struct Money(i128);

impl Display for Money {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&format!("{}.{:02}", self.0 / 100, (self.0 % 100).abs()))
    }
}

fn formatting() {
    let (number, real, word) = black_box((-42i32, 1234.5678f64, "grüße"));
    assert_eq!(format!("{number:>6}|{number:<+6}|{:#010x}|{:b}", number as u16, number as i8), "   -42|-42   |0x0000ffd6|11010110");
    assert_eq!(format!("{real} {real:.1} {real:e} {:?} {}", real as f32, 0.1 + black_box(0.2)), "1234.5678 1234.6 1.2345678e3 1234.5677 0.30000000000000004");
    assert_eq!(format!("{:.30}", black_box(0.1f64)), "0.100000000000000005551115123126");
    assert_eq!(format!("{word:*^9} {:?} {}", "a\n\u{301}", word.to_uppercase()), "**grüße** \"a\\n\\u{301}\" GRÜSSE");
    let shape = Shape::Path(vec![(-1, u64::MAX)], Some(Box::new(Shape::Circle { radius: f64::MIN_POSITIVE })));
    assert_eq!(format!("{:?}", black_box(&shape).clone()), "Path([(-1, 18446744073709551615)], Some(Circle { radius: 2.2250738585072014e-308 }))");
    let items: [&dyn Debug; 3] = [&Shape::Point, &Duration::new(3, 500_000), &Ok::<_, ()>('x')];
    let mut text = String::new();
    write!(text, "{:#?} {:>9}", black_box(items), Money(black_box(-123456))).unwrap();
    assert_eq!(text, "[\n    Point,\n    3.0005s,\n    Ok(\n        'x',\n    ),\n]  -1234.56");
    assert_eq!(black_box("2.2250738585072011e-308").parse::<f64>().map(f64::to_bits), Ok(0x000f_ffff_ffff_ffff));
    assert_eq!(String::from_utf8_lossy(black_box(b"a\xffb")), "a\u{fffd}b");
}

fn wide_integers() {
    let factorial: u128 = (1..=black_box(34)).product();
    assert_eq!(factorial.to_string(), "295232799039604140847618609643520000000");
    assert_eq!(format!("{factorial:x}"), "de1bc4d19efcac82445da75b00000000");
    assert_eq!((1..=black_box(34)).fold(factorial, |rest, factor| rest / factor), 1);
    assert_eq!((factorial.checked_mul(black_box(35)), factorial.saturating_add(factorial)), (None, u128::MAX));
    assert_eq!((factorial.trailing_zeros(), factorial.ilog10(), black_box(u128::MAX).isqrt()), (32, 38, u64::MAX.into()));
    assert_eq!(factorial.rotate_left(black_box(100)).swap_bytes().swap_bytes().rotate_right(100), factorial);
    assert_eq!(black_box("-170141183460469231731687303715884105728").parse(), Ok(i128::MIN));
    assert_eq!(black_box(i128::MIN).overflowing_mul(black_box(-1)), (i128::MIN, true));
    assert_eq!((black_box(-(1i128 << 100) - 1).rem_euclid(black_box(1 << 70)), black_box(-1i128 << 90) >> black_box(89)), ((1 << 70) - 1, -2));
    assert_eq!((factorial as f64, black_box(-1e30f64) as i128), (2.9523279903960416e38, -1000000000000000019884624838656));
    assert_eq!((black_box(f32::INFINITY) as u128, black_box(f64::NAN) as i128, black_box(-3.9f32) as u8), (u128::MAX, 0, 0));
    // Fermat's little theorem, for the prime 2^61 - 1.
    let prime = black_box((1u128 << 61) - 1);
    let power = (0..61).rev().fold(1, |power, bit| power * power % prime * if (prime - 1) >> bit & 1 == 1 { 3 } else { 1 } % prime);
    assert_eq!(power, 1);
}

fn collections() {
    let mut state = black_box(1u64);
    let numbers: Vec<u64> = core::iter::repeat_with(|| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        state >> 54
    })
    .take(2000)
    .collect();
    let mut counts = BTreeMap::new();
    numbers.iter().for_each(|&number| *counts.entry(number).or_insert(0) += 1);
    let (mut stable, mut unstable) = (numbers.clone(), numbers.clone());
    stable.sort();
    unstable.sort_unstable();
    assert!(stable.is_sorted() && stable == unstable);
    assert_eq!(numbers.iter().copied().collect::<BinaryHeap<_>>().into_sorted_vec(), stable);
    assert!(counts.iter().flat_map(|(&number, &count)| core::iter::repeat_n(number, count)).eq(stable.iter().copied()));
    counts.retain(|number, _| number % 3 == 0);
    let upper: BTreeSet<u64> = counts.split_off(&500).into_keys().collect();
    stable.dedup();
    assert!(upper.iter().eq(stable.iter().filter(|&&number| number >= 500 && number % 3 == 0)));

    let mut circle: VecDeque<u32> = (1..=black_box(41)).collect();
    while circle.len() > 1 {
        circle.rotate_left(2 % circle.len());
        circle.pop_front();
    }
    assert_eq!(circle, [31]);
    let words: LinkedList<&str> = black_box("one, two,, three").split(',').map(str::trim).filter(|word| !word.is_empty()).collect();
    assert_eq!(words.into_iter().rev().collect::<Vec<_>>().join("-").replace("two", "2"), "three-2-one");

    let log = Rc::new(RefCell::new(Vec::new()));
    let adders: Vec<Box<dyn Fn(i64)>> = (1..4i64)
        .map(|step| {
            let (log, step) = (log.clone(), Arc::new(step));
            Box::new(move |start| log.borrow_mut().push(start + *step)) as Box<dyn Fn(i64)>
        })
        .collect();
    black_box(&adders).iter().for_each(|add| add(1 << 40));
    assert_eq!((Rc::strong_count(&log), log.borrow().iter().sum()), (4, (3 << 40) + 6i64));
}

#[cfg_attr(target_family = "wasm", unsafe(export_name = "__main_argc_argv"))]
#[cfg_attr(not(target_family = "wasm"), unsafe(no_mangle))]
extern "C" fn main(_: i32, _: *const *const u8) -> i32 {
    formatting();
    wide_integers();
    collections();
    #[cfg(panic = "unwind")]
    unwinding::check();
    assert_eq!(ALLOCATIONS.load(Ordering::SeqCst), 0);
    0
}
