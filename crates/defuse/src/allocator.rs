//! The command's allocator: small blocks come from a free list for each thread and size, and never go
//! back to the system. That suits a process which ends soon, and spares most of the time in `malloc`.

#![expect(unsafe_code, reason = "an allocator has no safe form; docs/performance.md has the gain")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

/// Small blocks are aligned to this, and their sizes are multiples of it.
const GRAIN: usize = 16;
const MAX_SMALL: usize = 512;
const CHUNK: Layout = match Layout::from_size_align(32 << 10, GRAIN) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

struct Lists {
    /// For each size, a free block, which starts with the address of the next.
    free: [Cell<*mut u8>; MAX_SMALL / GRAIN],
    /// The start and the length of what is left of the latest chunk.
    rest: Cell<(*mut u8, usize)>,
}

thread_local! {
    // With a constant start and no destructor, this allocates nothing and lasts as long as its thread.
    static LISTS: Lists = const {
        Lists { free: [const { Cell::new(null_mut()) }; _], rest: Cell::new((null_mut(), 0)) }
    };
}

pub(crate) struct Pooled;

/// The list for blocks of `layout`, whose size is not 0, if they are small.
#[inline]
fn class_of(layout: Layout) -> Option<usize> {
    (layout.size() <= MAX_SMALL && layout.align() <= GRAIN).then(|| (layout.size() - 1) / GRAIN)
}

impl Lists {
    fn carve(&self, bytes: usize) -> *mut u8 {
        let (mut start, mut length) = self.rest.get();
        if length < bytes {
            // SAFETY: the size is not 0.
            (start, length) = (unsafe { System.alloc(CHUNK) }, CHUNK.size());
        }
        if !start.is_null() {
            self.rest.set((start.wrapping_add(bytes), length - bytes));
        }
        start
    }
}

// SAFETY: a small block is a part of a chunk that is never freed, has the size and alignment of its class, and is
// either in use or in one thread's list. Every other block is the system's. The layout tells the two apart.
unsafe impl GlobalAlloc for Pooled {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        let Some(class) = class_of(layout) else { return unsafe { System.alloc(layout) } };
        LISTS.with(|lists| {
            let block = lists.free[class].get();
            if block.is_null() {
                return lists.carve((class + 1) * GRAIN);
            }
            // SAFETY: `dealloc` wrote an address there, and nothing has used the block since.
            lists.free[class].set(unsafe { block.cast::<*mut u8>().read() });
            block
        })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: a block that is not small came from the system, with this layout.
        let Some(class) = class_of(layout) else { return unsafe { System.dealloc(block, layout) } };
        // SAFETY: the block is ours again, and is large and aligned enough for an address.
        LISTS.with(|lists| unsafe { block.cast::<*mut u8>().write(lists.free[class].replace(block)) });
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, and a block that is not null has room for its size.
        unsafe {
            if class_of(layout).is_none() {
                return System.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that `size` makes a valid layout, and that `block` is in use with `old`.
        // The copy stays within both blocks, which are distinct.
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            if class_of(old).or(class_of(new)).is_none() {
                return System.realloc(block, old, size);
            }
            let moved = self.alloc(new);
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(old.size()));
                self.dealloc(block, old);
            }
            moved
        }
    }
}
